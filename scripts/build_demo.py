"""Build the bundled demo lecture, and the record of what it says and shows.

    pip install piper-tts pillow
    python scripts/build_demo.py NotoSansCJK-Regular.ttc

The voice is Piper's en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings. The font, Noto Sans
CJK, is under the SIL Open Font License. The slides and the script are this project's own.
"""

import json
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageFont
from piper import PiperVoice, SynthesisConfig

ROOT = Path(__file__).parent.parent
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SIZE, FRAME_RATE, PAUSE_SECONDS = (1280, 720), 10, 0.6
SIMPLIFIED_CHINESE_FACE = 2
INK, SEA, PAPER = "#16263a", "#1f6fb2", "#f7f5ef"

# Each slide: its title, its lines, and what is said over it.
SLIDES = [
    (
        "Why the Sea Rises and Falls",
        ["A short lecture on tides", "潮汐简介"],
        ["Welcome to a short lecture on tides.", "We will see what moves the sea, and how people put it to work."],
    ),
    (
        "Two Bulges",
        ["One faces the Moon, one faces away", "High water every 12 h 25 min"],
        [
            "The moon pulls hardest on the side of the earth that is nearest to it.",
            "That difference stretches the ocean, so most coasts see high water twice a day.",
        ],
    ),
    (
        "Spring and Neap",
        ["Spring: new moon and full moon", "Neap: first and last quarter"],
        [
            "When the sun and the moon line up, their pulls add together and the tides are stronger.",
            "A week later they work against each other, and the water hardly moves as far.",
        ],
    ),
    (
        "The Largest Range",
        ["Bay of Fundy, Canada", "About 16 metres from low to high"],
        [
            "The shape of the coast matters too.",
            "A long bay can rock like water in a bathtub, and each tide gives it another push.",
        ],
    ),
    (
        "钱塘江大潮",
        ["地点：浙江省海宁市", "农历八月十八最为壮观", "A tidal bore"],
        [
            "In eastern China, a river mouth shaped like a funnel squeezes the rising water into a wave.",
            "Crowds gather every autumn to watch it travel upstream.",
        ],
    ),
    (
        "Power from the Tide",
        ["La Rance, France: 240 MW", "Sihwa Lake, South Korea: 254 MW"],
        [
            "Unlike the wind, the tide is not a surprise.",
            "Engineers can predict it years ahead, which makes it a reliable source of electricity.",
            "Thank you for listening.",
        ],
    ),
]


def draw_slide(title, lines, font):
    def face(size):
        return ImageFont.truetype(font, size, index=SIMPLIFIED_CHINESE_FACE)

    image = Image.new("RGB", SIZE, PAPER)
    pen = ImageDraw.Draw(image)
    pen.text((90, 70), title, SEA, face(72))
    for row, line in enumerate(lines):
        pen.text((94, 230 + 86 * row), line, INK, face(46))
    wave = [(x, 620 + 22 * np.sin(x / 70 + len(title))) for x in range(0, SIZE[0] + 1, 4)]
    pen.polygon([*wave, SIZE, (0, SIZE[1])], SEA)
    return image


def speak(voice):
    """The whole soundtrack, and when each sentence and slide comes."""
    rate, pieces, said, shown = voice.config.sample_rate, [], [], []

    def now():
        return round(sum(map(len, pieces)) / rate, 2)

    for title, lines, sentences in SLIDES:
        opened = now()
        for sentence in sentences:
            pieces.append(np.zeros(int(PAUSE_SECONDS * rate), np.float32))
            start = now()
            pieces += [
                part.audio_float_array for part in voice.synthesize(sentence, SynthesisConfig(length_scale=1.05))
            ]
            said.append({"start": start, "end": now(), "text": sentence})
        pieces.append(np.zeros(int(PAUSE_SECONDS * rate), np.float32))
        shown.append({"start": opened, "end": now(), "text": "\n".join([title, *lines])})
    return 0.8 * np.concatenate(pieces), {"language": "en", "seconds": now(), "said": said, "shown": shown}


def write_video(path, slides, sound, rate, truth):
    with av.open(path, "w", options={"movflags": "+faststart"}) as video:
        video.metadata["title"] = SLIDES[0][0]
        picture = video.add_stream("libx264", FRAME_RATE, {"crf": "24", "g": "100"}, width=SIZE[0], height=SIZE[1])
        audio = video.add_stream("aac", rate, layout="mono", bit_rate=48_000)
        for number in range(round(truth["seconds"] * FRAME_RATE)):
            slide = sum(number / FRAME_RATE >= shown["end"] for shown in truth["shown"][:-1])
            frame = av.VideoFrame.from_image(slides[slide])
            frame.pts, frame.time_base = number, Fraction(1, FRAME_RATE)
            video.mux(picture.encode(frame))
        samples = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
        samples.sample_rate, samples.pts = rate, 0
        video.mux([*audio.encode(samples), *audio.encode(), *picture.encode()])


def main(font):
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json")))
    sound, truth = speak(voice)
    slides = [draw_slide(title, lines, font) for title, lines, _ in SLIDES]
    write_video(ROOT / "vidence" / "demo" / "tides.mp4", slides, sound, voice.config.sample_rate, truth)
    content = json.dumps(truth, ensure_ascii=False, indent=1)
    (ROOT / "vidence" / "demo" / "tides.truth.json").write_text(content + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
