"""Render a lecture video whose spoken and on-screen text are both known.

    python make_lecture.py DATA LANG OUT.mp4

DATA is laid out as docs/benchmarks.md describes. The picture is real slides, each shown for 2 to 30
seconds, with a moving camera inset; the sound is real read speech, unrelated to the slides.
Writes OUT.mp4 (720p30 H.264) and OUT.truth.json. Needs ffmpeg and poppler-utils.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

SLIDE_SECONDS = (2, 3, 5, 8, 12, 18, 24, 30)
SAMPLE_RATE = 16_000
FFMPEG = ("ffmpeg", "-v", "error", "-y")


def run(*command: object) -> bytes:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True).stdout


def join_speech(folder: Path, pcm: Path) -> list[dict]:
    """Write the folder's clips end to end as raw audio and return their timed references."""
    said, position = [], 0.0
    with pcm.open("wb") as out:
        for row in (folder / "refs.tsv").read_text(encoding="utf-8").splitlines():
            name, text = row.split("\t")
            audio = run(*FFMPEG, "-i", folder / name, "-f", "s16le", "-ac", 1, "-ar", SAMPLE_RATE, "-")
            out.write(audio)
            end = position + len(audio) / 2 / SAMPLE_RATE
            said.append({"start": position, "end": end, "text": text})
            position = end
    return said


def render_slides(decks: list[Path], seconds: float, scratch: Path) -> list[dict]:
    """Rasterise pages until they fill `seconds` and return each one's interval and text."""
    pages = [
        (deck, number, text)
        for deck in decks
        for number, text in enumerate(run("pdftotext", deck, "-").decode().split("\f")[:-1], 1)
    ]
    lengths, shown, position = random.Random(len(pages)), [], 0
    for deck, number, text in pages:
        if position >= seconds:
            break
        stem = scratch / str(len(shown))
        run("pdftoppm", "-f", number, "-singlefile", "-png", "-scale-to", 1600, deck, stem)
        run(
            *FFMPEG,
            "-i",
            f"{stem}.png",
            "-pix_fmt",
            "rgb24",
            "-vf",
            "scale=1120:720:force_original_aspect_ratio=decrease,pad=1280:720:0:-1",
            f"{stem}.bmp",
        )
        end = position + lengths.choice(SLIDE_SECONDS)
        shown.append({"start": position, "end": min(end, seconds), "text": text})
        position = end
    if position < seconds:
        raise SystemExit("the decks have too few pages for this much speech")
    return shown


def make_lecture(data: Path, language: str, video: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        said = join_speech(data / "speech" / language, scratch / "speech.pcm")
        seconds = said[-1]["end"]
        shown = render_slides(sorted((data / "slides").glob(f"{language}-*.pdf")), seconds, scratch)
        entries = [f"file {i}.bmp\nduration {s['end'] - s['start']}" for i, s in enumerate(shown)]
        (scratch / "slides.txt").write_text("\n".join([*entries, f"file {len(shown) - 1}.bmp"]))
        run(
            *FFMPEG,
            "-f",
            "concat",
            "-i",
            scratch / "slides.txt",
            "-stream_loop",
            -1,
            "-i",
            data / "video" / "street-bangkok.mp4",
            "-f",
            "s16le",
            "-ar",
            SAMPLE_RATE,
            "-i",
            scratch / "speech.pcm",
            "-filter_complex",
            "[0]format=yuv420p,fps=30[s];[1:v]scale=160:90[c];[s][c]overlay=1120:630[v]",
            "-map",
            "[v]",
            "-map",
            "2:a",
            "-t",
            seconds,
            "-c:v",
            "libx264",
            "-preset",
            "veryfast",
            "-g",
            150,
            "-sc_threshold",
            0,
            "-c:a",
            "aac",
            video,
        )
    truth = {"language": language, "seconds": seconds, "said": said, "shown": shown}
    video.with_suffix(".truth.json").write_text(json.dumps(truth, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    make_lecture(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
