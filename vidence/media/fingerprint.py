"""Small descriptions of a picture that survive rescaling, recompression and black bars."""

from typing import NamedTuple

import cv2
import numpy as np

from vidence.media.pictures import Image, fitted, grey, resized


class Fingerprint(NamedTuple):
    """Both are hexadecimal."""

    image_hash: str
    """256 bits: which of the lowest spatial frequencies are above their median."""
    colours: str
    """The mean colour of each ninth of the picture."""


def fingerprint(image: Image) -> Fingerprint:
    content = without_bars(fitted(image, 320))
    frequencies = cv2.dct(resized(grey(content), 64, 64).astype(np.float32))[:16, :16]
    bits = np.packbits(frequencies > np.median(frequencies))
    return Fingerprint(bits.tobytes().hex(), resized(content, 3, 3).tobytes().hex())


def without_bars(image: Image) -> Image:
    left, top, width, height = cv2.boundingRect((grey(image) > 24).astype(np.uint8))
    only_bars = width * height > 0.3 * image.shape[0] * image.shape[1]
    return image[top : top + height, left : left + width] if only_bars else image
