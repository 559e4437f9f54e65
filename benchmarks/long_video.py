"""Time to the first searchable words, time per minute and peak memory, for videos of different lengths. Linux only.

ffmpeg -stream_loop -1 -i lecture-en.mp4 -t 3:00:00 -c copy long.mp4
python long_video.py VIDEO...
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import product


def has_words(home: Path) -> bool:
    return any(b'"kind":"asr"' in file.read_bytes() for file in home.glob("videos/*/manifest.json"))


for video in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as name:
        home, began = Path(name), time.perf_counter()
        command = [product.EXECUTABLE, "ingest", video, "--model", "base"]
        process = subprocess.Popen(command, env=product.environment(home), stdout=subprocess.DEVNULL)
        while not (
            has_words(home) and product.cli(home, "search", "the", "--method", "keyword", "--kind", "asr")["moments"]
        ):
            if time.perf_counter() - began > 120:
                raise SystemExit(f"{video}: no words after two minutes")
            time.sleep(0.1)
        first = time.perf_counter() - began
        _, status, usage = os.wait4(process.pid, 0)
        seconds, minutes = time.perf_counter() - began, product.cli(home, "context", video)["duration_seconds"] / 60
        print(
            f"{minutes:.0f} min, exit {status}: first words {first:.1f} s, "
            f"{seconds / minutes:.2f} s a minute, peak {usage.ru_maxrss >> 10} MiB"
        )
