"""Error beside faster-whisper's when the speech of a video from make_lecture.py is made harder to hear.

python hard_speech.py VIDEO...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from lecture import error_rate, ingest, usual_speech
from whisper_weights import converted

NOISE = "anoisesrc=color=pink:amplitude=0.02:seed=1[noise];[0:a][noise]amix=duration=first:normalize=0"
FILTERS = {
    "a little slower": "atempo=0.95",
    "a little faster": "atempo=1.05",
    "fast": "atempo=1.3",
    "noisy": NOISE,
    "fast and noisy": f"{NOISE},atempo=1.3",
    "telephone": "highpass=300,lowpass=3400",
}

for video in map(Path, sys.argv[1:]):
    truth = json.loads(video.with_suffix(".truth.json").read_text("utf-8"))
    for name, graph in FILTERS.items():
        with tempfile.TemporaryDirectory() as folder:
            sound = Path(folder, "sound.wav")
            subprocess.run(["ffmpeg", "-v", "error", "-i", video, "-filter_complex", graph, sound], check=True)
            ours = error_rate(truth, ingest(sound, truth, "--no-embed").heard)
            usual = error_rate(truth, usual_speech(sound, converted("openai/whisper-base")))
        print(f"{video.name}, {name}: error {ours:.3f}, usual {usual:.3f}", flush=True)
