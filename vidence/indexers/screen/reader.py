"""Reading cut-out lines on every core, never the same line twice, with Tesseract for other scripts."""

import re
import shutil
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Self

import cv2
import numpy as np

from vidence.indexers.screen.changes import CHANGED, differing
from vidence.indexers.screen.ocr import Ocr, Text
from vidence.media.pictures import Image, grey, resized

_REMEMBERED_LINES = 300
_WAITING_LINES = 200
_TESSERACT_LANGUAGES = ("rus", "ukr", "bul", "srp", "kor", "ara", "fas", "heb", "ell", "tha", "hin")
_OTHER_SCRIPT = re.compile("[\u0370-\u052f\u0590-\u06ff\u0900-\u097f\u0e00-\u0e7f\uac00-\ud7a3]")
_FIRST_TESSERACT_TRIES = 6
_LINES_FOR_ANOTHER_TRY = 200


class LineReader:
    """Lines are read in other threads, and by the caller when too many wait and when its block ends.

    That leaves a core for decoding, which cannot be split, and keeps lines in hand for whenever a core is free.
    """

    def __init__(self, ocr: Ocr, workers: int) -> None:
        self._ocr, self._pool = ocr, ThreadPoolExecutor(max(1, workers - 1), "screen")
        self._remembered: deque[tuple[Image, Future[Text]]] = deque(maxlen=_REMEMBERED_LINES)
        self._waiting: deque[tuple[Image, Future[Text]]] = deque()
        # Tesseract is slow, and most illegible lines are just blurred. It earns more tries by succeeding.
        self._tesseract_tries = float(_FIRST_TESSERACT_TRIES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        while self._waiting and not error:
            self._read_next()
        self._pool.shutdown(cancel_futures=True)

    def read(self, line: Image) -> Future[Text]:
        ink = _ink(line)
        for known, text in reversed(self._remembered):
            if known.shape == ink.shape and cv2.absdiff(known, ink).max() <= CHANGED:
                return text
        if len(self._waiting) >= _WAITING_LINES:
            self._read_next()
        text = Future()
        self._remembered.append((ink, text))
        self._waiting.append((line, text))
        self._pool.submit(self._read_next)
        return text

    def _read_next(self) -> None:
        try:
            line, text = self._waiting.popleft()
        except IndexError:  # the caller has read it
            return
        try:
            text.set_result(self._read(line))
        except BaseException as error:
            text.set_exception(error)
            raise

    def _read(self, line: Image) -> Text:
        text = self._ocr.read(line)
        self._tesseract_tries += 1 / _LINES_FOR_ANOTHER_TRY
        if is_legible(text) or line.shape[1] < 4 * line.shape[0] or self._tesseract_tries < 1:
            return text
        other = _read_other_script(line)
        self._tesseract_tries += 3 if other else -1
        return other or text


def is_legible(text: Text) -> bool:
    return text.by_tesseract or (text.confidence >= 0.8 and text.unread_share < 0.25)


def _ink(line: Image) -> Image:
    """The line trimmed to its letters, so that it compares equal wherever it was cut out."""
    pixels = grey(line)
    left, top, width, height = cv2.boundingRect(differing(pixels, np.full_like(pixels, np.median(pixels)), 64))
    return np.asarray(cv2.blur(pixels[top : top + height, left : left + width], (2, 2)), np.uint8) if width else pixels


@cache
def tesseract_languages() -> str:
    """Its installed languages whose scripts RapidOCR lacks, as Tesseract takes them."""
    if not shutil.which("tesseract"):
        return ""
    import pytesseract

    installed = pytesseract.get_languages()
    return "+".join(language for language in _TESSERACT_LANGUAGES if language in installed)


def _read_other_script(line: Image) -> Text | None:
    if not (languages := tesseract_languages()):
        return None
    import pytesseract

    pixels = grey(resized(line, round(line.shape[1] * 64 / line.shape[0]), 64))
    dark_on_light = pixels if np.median(pixels) > pixels.mean() else ~pixels
    try:
        table = pytesseract.image_to_data(dark_on_light, languages, "--psm 7", output_type="dict", timeout=20)
    except RuntimeError:  # its own errors and its timeout; the line is then reported as unread
        return None
    words = [(word, float(score)) for word, score in zip(table["text"], table["conf"], strict=True) if word.strip()]
    text = " ".join(word for word, _ in words)
    confidence = sum(len(word) * score for word, score in words) / max(1, sum(len(word) for word, _ in words)) / 100
    letters = len(_OTHER_SCRIPT.findall(text))
    return Text(text, confidence, by_tesseract=True) if confidence > 0.7 and letters >= max(3, len(text) / 2) else None
