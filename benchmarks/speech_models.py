"""Error and speed of each Whisper size, on videos from make_lecture.py.

python speech_models.py VIDEO...
"""

import json
import sys
from pathlib import Path

from lecture import error_rate, ingest

for video in map(Path, sys.argv[1:]):
    truth = json.loads(video.with_suffix(".truth.json").read_text("utf-8"))
    for model in ("tiny", "base", "small"):
        run = ingest(video, truth, "--no-screen", "--no-embed", "--model", model)
        print(
            f"{video.name} {model}: error {error_rate(truth, run.heard):.3f}, "
            f"{truth['seconds'] / run.seconds:.0f}x real time"
        )
