"""Ingest speed and accuracy on a video from make_lecture.py, beside the usual pipeline.

    python lecture.py VIDEO [--baselines-only]

The usual pipeline: faster-whisper base tuned for speed (int8, greedy, voice detection; not
its batched mode, which drops speech), then Tesseract on one frame every ten seconds.
Needs tesseract-ocr and tesseract-ocr-chi-sim. Run it on an otherwise idle machine.
"""

import asyncio
import json
import os
import re
import sys
import tempfile
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import cv2
import jiwer
import opencc
import product
import pytesseract
from faster_whisper import WhisperModel
from whisper_normalizer.english import EnglishTextNormalizer
from whisper_weights import converted

HAN = r"[\u4e00-\u9fff]"
TO_SIMPLIFIED = opencc.OpenCC("t2s")
TARGET_RATIO = 2.0
TARGET_FOUND = 0.9
TIMING_ALLOWANCE = 0.02
ERROR_ALLOWANCE = 0.005
TARGET_RECALL = 0.97
OVERSTAY_ALLOWANCE = 0.03

Record = tuple[float, float, str]


class Run(NamedTuple):
    seconds: float
    heard: list[Record]
    read: list[Record]
    slides_found: float = 0.0
    embedded: bool = False


def error_rate(truth: dict, heard: list[Record]) -> float:
    """Word error rate for English; character error rate, in either script, for Chinese."""
    pair = " ".join(row["text"] for row in truth["said"]), " ".join(text for *_, text in sorted(heard))
    if truth["language"] == "en":
        return jiwer.wer(*map(EnglishTextNormalizer(), pair))
    return jiwer.cer(*(re.sub(r"[\W_]", "", TO_SIMPLIFIED.convert(text)) for text in pair))


def terms(text: str) -> set[str]:
    text = re.sub(f"(?<={HAN}) +(?={HAN})", "", unicodedata.normalize("NFKC", text).lower())
    return set(re.findall("[a-z]{3,}", text)) | set(re.findall(f"(?=({HAN}{{2}}))", text))


def on_time(truth: dict, heard: list[Record]) -> float:
    """The share of each utterance's terms in cues whose midpoint is within two seconds of it."""
    found = total = 0
    for said in truth["said"]:
        wanted = terms(said["text"])
        near = (text for start, end, text in heard if said["start"] - 2 <= (start + end) / 2 <= said["end"] + 2)
        found += len(wanted & terms(TO_SIMPLIFIED.convert(" ".join(near))))
        total += len(wanted)
    return found / total


def screen_recall(truth: dict, read: list[Record], midway: bool = False) -> float:
    """The share of each slide's words, and Chinese character pairs, read while it was up.

    With `midway` the record must span the slide's middle; the baseline's instants are spared that.
    """
    found = total = 0
    for slide in truth["shown"]:
        wanted = terms(slide["text"])
        first, last = [(slide["start"] + slide["end"]) / 2] * 2 if midway else (slide["start"], slide["end"])
        during = (text for start, end, text in read if start < last and end > first)
        found += len(wanted & terms("\n".join(during)))
        total += len(wanted)
    return found / total


def overstay(truth: dict, read: list[Record]) -> float:
    """The share of read terms whose record claims over a second of a slide that lacks them."""
    wrong = total = 0
    for start, end, text in read:
        slides = [terms(s["text"]) for s in truth["shown"] if min(end, s["end"]) - max(start, s["start"]) > 1]
        known = terms(text) & set().union(*slides)
        wrong += sum(len(known - slide) for slide in slides)
        total += len(known) * len(slides)
    return wrong / max(1, total)


def usual_speech(video: Path, weights: Path) -> list[Record]:
    model = WhisperModel(str(weights), device="cpu", compute_type="int8", cpu_threads=os.cpu_count())
    segments, _ = model.transcribe(str(video), beam_size=1, vad_filter=True)
    return [(segment.start, segment.end, segment.text) for segment in segments]


def usual_screen(video: Path, truth: dict) -> list[Record]:
    capture, read = cv2.VideoCapture(str(video)), []
    scripts = {"en": "eng", "zh": "eng+chi_sim"}[truth["language"]]
    os.environ["OMP_THREAD_LIMIT"] = "1"  # Tesseract's own threads doubled its time on Chinese
    for second in range(0, int(truth["seconds"]), 10):
        capture.set(cv2.CAP_PROP_POS_MSEC, second * 1000)
        text = pytesseract.image_to_string(capture.read()[1], lang=scripts, config="--psm 6")
        read.append((second, second + 0.01, text))
    del os.environ["OMP_THREAD_LIMIT"]
    return read


def timed(work: Callable, *arguments: object) -> tuple[float, object]:
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


async def slides_found(home: Path, truth: dict) -> float:
    """Search for a term particular to each slide; the share of slides in the top three."""
    slides = [terms(slide["text"]) for slide in truth["shown"]]
    found = []
    async with product.server(home) as client:
        for i, slide in enumerate(truth["shown"]):
            if own := sorted(slides[i].difference(*slides[:i], *slides[i + 1 :])):
                moments = (await product.search(client, max(own, key=len)))["moments"][:3]
                found.append(
                    any(m["start_seconds"] < slide["end"] and m["end_seconds"] > slide["start"] for m in moments)
                )
    return mean(found)


def ingest(video: Path, truth: dict, *flags: str) -> Run:
    """Time one whole process on an empty library, then read back what it stored."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        seconds, reply = timed(product.cli, home, "ingest", video, "--model", "base", *flags)
        video_id = reply["videos"][0]["video"]
        records = product.cli(home, "evidence", video_id)["records"]
        heard, read = (
            [(r["start_seconds"], r["end_seconds"], r["text"]) for r in records if r["kind"] == kind]
            for kind in ("asr", "ocr")
        )
        if flags:
            return Run(seconds, heard, read)
        embedded = product.cli(home, "context", video_id)["capabilities"]["embeddings"]["state"] == "available"
        return Run(seconds, heard, read, asyncio.run(slides_found(home, truth)), embedded)


def main(video: Path, baselines_only: bool) -> bool:
    truth = json.loads(video.with_suffix(".truth.json").read_text("utf-8"))
    speech_seconds, heard = timed(usual_speech, video, converted("openai/whisper-base"))
    screen_seconds, read = timed(usual_screen, video, truth)
    their_error, their_timing = error_rate(truth, heard), on_time(truth, heard)
    print(
        f"usual, on {truth['seconds']:.0f} s: speech {speech_seconds:.1f} s, error {their_error:.3f}, "
        f"on time {their_timing:.3f}; screen {screen_seconds:.1f} s, recall {screen_recall(truth, read):.3f}"
    )
    if baselines_only:
        return True

    speech = ingest(video, truth, "--no-screen", "--no-embed")
    screen = ingest(video, truth, "--no-speech", "--no-embed")
    whole = ingest(video, truth)
    at_least = {
        "speech ratio": (speech_seconds / speech.seconds, TARGET_RATIO),
        "screen ratio": (screen_seconds / screen.seconds, TARGET_RATIO),
        "whole ratio": ((speech_seconds + screen_seconds) / whole.seconds, TARGET_RATIO),
        "on time": (min(on_time(truth, run.heard) for run in (speech, whole)), their_timing - TIMING_ALLOWANCE),
        "recall": (min(screen_recall(truth, run.read, midway=True) for run in (screen, whole)), TARGET_RECALL),
        "slides found": (whole.slides_found, TARGET_FOUND),
        "embedded": (whole.embedded, 1),
    }
    at_most = {
        "error": (max(error_rate(truth, run.heard) for run in (speech, whole)), their_error + ERROR_ALLOWANCE),
        "overstay": (max(overstay(truth, run.read) for run in (screen, whole)), OVERSTAY_ALLOWANCE),
    }
    print("; ".join(f"{name} {got:.3f} ({goal:.3g})" for name, (got, goal) in (at_least | at_most).items()))
    return all(got >= goal for got, goal in at_least.values()) and all(got <= goal for got, goal in at_most.values())


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), "--baselines-only" in sys.argv))
