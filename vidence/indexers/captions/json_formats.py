"""YouTube json3, Bilibili subtitles and the Whisper family's output."""

import json

import msgspec

from vidence.evidence.records import Record
from vidence.indexers.captions.cues import MAX_ELEMENTS, Parsed, clamped, cue, refuse_over, word


class _Json3Segment(msgspec.Struct):
    utf8: str = ""
    offset_ms: float | None = msgspec.field(name="tOffsetMs", default=None)


class _Json3Event(msgspec.Struct):
    start_ms: float = msgspec.field(name="tStartMs", default=0)
    duration_ms: float = msgspec.field(name="dDurationMs", default=0)
    segs: list[_Json3Segment] = []


class _Json3(msgspec.Struct):
    events: list[_Json3Event]


class _BilibiliLine(msgspec.Struct):
    content: str
    start: float = msgspec.field(name="from")
    end: float = msgspec.field(name="to")


class _Bilibili(msgspec.Struct):
    body: list[_BilibiliLine]
    type: str | None = None
    lang: str | None = None


class _WhisperWord(msgspec.Struct):
    word: str = ""
    text: str = ""
    start: float | None = None  # WhisperX leaves out what it could not align


class _WhisperSegment(msgspec.Struct):
    start: float
    end: float
    text: str
    speaker: str | int | None = None
    words: list[_WhisperWord] | None = None


class _Whisper(msgspec.Struct):
    segments: list[_WhisperSegment]
    language: str | None = None


class _CppOffsets(msgspec.Struct):
    start_ms: float = msgspec.field(name="from")
    end_ms: float = msgspec.field(name="to")


class _CppSegment(msgspec.Struct):
    offsets: _CppOffsets
    text: str


class _CppResult(msgspec.Struct):
    language: str | None = None


class _WhisperCpp(msgspec.Struct):
    transcription: list[_CppSegment]
    result: _CppResult = msgspec.field(default_factory=_CppResult)


def parse_json(text: str) -> Parsed:
    refuse_over(MAX_ELEMENTS, text.count("{") + text.count("["), "objects and lists")
    try:
        document = json.loads(text, strict=False)  # unlike msgspec, takes the NaN that Python tools write
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from error
    if isinstance(document, list):
        document = {"segments": document}
    if "events" in document:
        return _json3(msgspec.convert(document, _Json3, strict=False))
    if "body" in document:
        file = msgspec.convert(document, _Bilibili, strict=False)
        cues = [cue(line.start, line.end, line.content) for line in file.body]
        return Parsed(cues, "platform_asr" if file.type == "AIsubtitle" else "file", file.lang)
    if "segments" in document:
        whisper = msgspec.convert(document, _Whisper, strict=False)
        return Parsed(list(map(_whisper_cue, whisper.segments)), "external_model", whisper.language)
    if "transcription" in document:
        cpp = msgspec.convert(document, _WhisperCpp, strict=False)
        cues = [cue(s.offsets.start_ms / 1000, s.offsets.end_ms / 1000, s.text) for s in cpp.transcription]
        return Parsed(cues, "external_model", cpp.result.language)
    raise ValueError("it is JSON, but has no `events`, `body`, `segments` or `transcription`")


def _json3(file: _Json3) -> Parsed:
    automatic = any(segment.offset_ms is not None for event in file.events for segment in event.segs)
    cues = []
    for event in file.events:
        start, text = event.start_ms / 1000, "".join(segment.utf8 for segment in event.segs)
        if text.strip():
            words = tuple(word(start + (s.offset_ms or 0) / 1000, s.utf8) for s in event.segs) if automatic else ()
            cues.append(cue(start, start + event.duration_ms / 1000, text, words=words))
    return Parsed(clamped(cues), "platform_asr") if automatic else Parsed(cues)


def _whisper_cue(segment: _WhisperSegment) -> Record:
    timed = (word(w.start, w.word or w.text) for w in segment.words or () if w.start is not None and w.start >= 0)
    speaker = None if segment.speaker is None else str(segment.speaker)
    return cue(segment.start, segment.end, segment.text, speaker, tuple(timed))
