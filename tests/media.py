"""Real media files, made on the spot."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np
from conftest import DEMO
from PIL import Image, ImageDraw, ImageFont

RATE = 16_000
SIZE = (640, 360)


def slide(*lines, size=SIZE, top=30, pitch=44, colour="white", ink="black", font_size=28):
    image = Image.new("RGB", size, colour)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((40, top + row * pitch), line, ink, ImageFont.load_default(font_size))
    return image


def footage(seconds, size=SIZE):
    """A panning, textured picture with no text."""
    texture = np.random.default_rng(0).integers(30, 200, (40, 400, 3), np.uint8)
    wide = Image.fromarray(texture).resize((size[1] * 10, size[1]), Image.BICUBIC)
    left = int(seconds * 60) % (wide.width - size[0])
    return wide.crop((left, 0, left + size[0], size[1]))


@cache
def _demo_sound():
    with av.open(str(DEMO)) as container:
        resampler = av.AudioResampler("flt", "mono", RATE)
        return np.concatenate(
            [out.to_ndarray()[0] for frame in container.decode(audio=0) for out in resampler.resample(frame)]
        )


def speech(start, end):
    return _demo_sound()[int(start * RATE) : int(end * RATE)]


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def music(seconds):
    time = np.arange(int(seconds * RATE)) / RATE
    pitch = 220 * 2 ** (np.array([0, 4, 7, 12, 9, 5, 7, 2])[(time * 3).astype(int) % 8] / 12)
    tones = sum(np.sin(2 * np.pi * pitch * harmonic * time) / harmonic for harmonic in (1, 2, 3))
    return (0.2 * tones * np.exp(-3 * (time * 3 % 1))).astype(np.float32)


def write_media(
    path,
    picture=None,
    seconds=0.0,
    sound=None,
    fps=10,
    codec="libx264",
    sound_codec="aac",
    prepare=None,
    options=None,
    offset=0,
    gop=50,
):
    """`picture` takes a time and gives an image. `prepare` may add to the container before anything is written."""
    with av.open(str(path), "w", options=options or {}) as container:
        if picture:
            width, height = picture(0).size
            video = container.add_stream(codec, fps, {"g": str(gop), "preset": "veryfast"}, width=width, height=height)
        if sound is not None:
            audio = container.add_stream(sound_codec, RATE, layout="mono")
        packets = list(prepare(container) or ()) if prepare else []
        container.start_encoding()
        for number in range(round(seconds * fps) if picture else 0):
            frame = av.VideoFrame.from_image(picture(number / fps))
            frame.pts, frame.time_base = number + offset * fps, Fraction(1, fps)
            packets += video.encode(frame)
        packets += video.encode() if picture else []
        if sound is not None:
            samples = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[None]), "flt", "mono")
            samples.sample_rate, samples.pts = RATE, offset * RATE
            packets += [*audio.encode(samples), *audio.encode()]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def write_slides(path, *slides, **options):
    """Each slide is how long it lasts, and its image."""
    ends = np.cumsum([seconds for seconds, _ in slides])
    return write_media(path, lambda time: slides[np.searchsorted(ends, time + 1e-6)][1], ends[-1], **options)


def write_blank(path, seconds, **options):
    return write_slides(path, (seconds, slide(size=(64, 48))), fps=2, **options)


DASH = {"movflags": "frag_keyframe+empty_moov+default_base_moof+global_sidx", "frag_duration": "5000000"}


def copy_stream(source, target, kind=None, options=DASH, format=None):
    """One kind of stream, or all, without decoding. By default in fragments with an index, as the platforms serve."""
    with av.open(str(source)) as given, av.open(str(target), "w", format, options=options) as container:
        copies = {s.index: container.add_stream_from_template(s) for s in given.streams if kind in (None, s.type)}
        for packet in given.demux():
            if packet.dts is not None and packet.stream.index in copies:
                packet.stream = copies[packet.stream.index]
                container.mux(packet)
    return target


def clock_face(seconds, size=SIZE):
    """Noise that compresses badly, under two bars that tell the time: one for the seconds, and one for the tenths."""
    pixels = np.random.default_rng(int(seconds * 10)).integers(0, 255, (size[1] // 4, size[0] // 4, 3), np.uint8)
    image = Image.fromarray(pixels).resize(size, Image.NEAREST)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, size[0], 63), "black")
    draw.rectangle((0, 0, 3 + 4 * int(seconds + 1e-6), 31), "white")
    draw.rectangle((0, 32, 15 + 16 * round(seconds % 1 * 10), 63), "white")
    return image


def time_shown(image):
    """What `clock_face` was given, read back from its picture at full size."""
    grey = np.asarray((Image.open(io.BytesIO(image)) if isinstance(image, bytes) else image).convert("L"))
    return round((grey[16] > 128).sum() / 4) - 1 + (round((grey[48] > 128).sum() / 16) - 1) / 10


def subtitles_from(srt, language):
    """For `prepare`: copies a subtitle file in as a stream."""

    def prepare(container):
        with av.open(str(srt)) as source:
            stream = container.add_stream_from_template(source.streams[0])
            stream.metadata["language"] = language
            packets = [packet for packet in source.demux() if packet.dts is not None]
        for packet in packets:
            packet.stream = stream
        return packets

    return prepare
