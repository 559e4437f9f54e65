"""Screen text of real videos, against RapidOCR's own pipeline run on one frame every few seconds.

    python real_screens.py VIDEO...

The reference is a model's reading, not a person's: this measures what skipping unchanged lines loses.
"""

import sys
import tempfile
from pathlib import Path

import av
import product
from lecture import terms
from rapidocr import RapidOCR

MOST_FRAMES = 25
reader = RapidOCR(params={"Global.log_level": "error"})

for video in map(Path, sys.argv[1:]):
    with tempfile.TemporaryDirectory() as home:
        product.cli(Path(home), "ingest", video, "--no-speech", "--no-embed")
        lines = product.cli(Path(home), "evidence", video, "--kind", "ocr")["records"]
    found = total = 0
    with av.open(str(video)) as container:
        step = max(1.0, container.duration / av.time_base / MOST_FRAMES)
        due = step / 2
        for frame in container.decode(video=0):
            if frame.time >= due:
                due = frame.time + step
                wanted = terms("\n".join(reader(frame.to_ndarray(format="bgr24")).txts or ()))
                shown = (r["text"] for r in lines if r["start_seconds"] - 0.3 <= frame.time <= r["end_seconds"] + 0.3)
                found, total = found + len(wanted & terms("\n".join(shown))), total + len(wanted)
    print(f"{video.name}: {found / max(1, total):.3f} of {total} terms")
