"""Pictures made ready for a reply: cropped, laid out on contact sheets, and small enough to send."""

import math

import cv2
import numpy as np

from vidence.media.pictures import Image, fitted, resized, to_jpeg

TILES_ON_A_SHEET = 16
_SHEET_SIDE = 1560
_LABEL_HEIGHT = 26
_GUTTER = 4


def cropped(image: Image, box: tuple[float, float, float, float]) -> Image:
    height, width = image.shape[:2]
    left, top = min(width - 1, int(box[0] * width)), min(height - 1, int(box[1] * height))
    return image[top : max(top + 1, math.ceil(box[3] * height)), left : max(left + 1, math.ceil(box[2] * width))]


def contact_sheet(tiles: list[tuple[str, Image]]) -> Image:
    """Each label stands under its picture, where it hides nothing."""
    height, width = tiles[0][1].shape[:2]
    columns = min(len(tiles), max(1, round(math.sqrt(len(tiles) * height / width * 16 / 9))))
    rows = math.ceil(len(tiles) / columns)
    scale = min(1.0, (_SHEET_SIDE / columns - _GUTTER) / width, (_SHEET_SIDE / rows - _LABEL_HEIGHT) / height)
    width, height = max(1, int(width * scale)), max(1, int(height * scale))
    across, down = max(width, 110) + _GUTTER, height + _LABEL_HEIGHT
    sheet = np.full((rows * down, columns * across, 3), 32, np.uint8)
    for number, (label, image) in enumerate(tiles):
        top, left = number // columns * down, number % columns * across
        sheet[top : top + height, left : left + width] = resized(image, width, height)
        _write(sheet, label, left, top + height)
    return sheet


def labelled(image: Image, label: str) -> Image:
    """In the bottom left corner, over the picture."""
    marked = image.copy()
    (width, _), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
    marked[-_LABEL_HEIGHT:, : width + 8] = 32
    _write(marked, label, 0, len(marked) - _LABEL_HEIGHT)
    return marked


def _write(image: Image, label: str, left: int, top: int) -> None:
    cv2.putText(image, label, (left + 4, top + 19), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 1, cv2.LINE_AA)


def jpeg_within(image: Image, longest_side: int, most_bytes: int) -> bytes:
    image = fitted(image, longest_side)
    jpeg = to_jpeg(image)
    while len(jpeg) > most_bytes:
        image = fitted(image, int(max(image.shape[:2]) * min(0.9, 1.15 * math.sqrt(most_bytes / len(jpeg)))))
        jpeg = to_jpeg(image, 75)
    return jpeg
