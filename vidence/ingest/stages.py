"""The long stages of one file's ingest: hearing its speech and scanning its screen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from vidence.evidence.edit import Edit
from vidence.evidence.manifest import CapabilityName, SourceFile, Track
from vidence.evidence.ranges import Range, gaps, longest
from vidence.evidence.records import Provenance, Reading, Record
from vidence.evidence.store import cleared_meanwhile
from vidence.ingest.captions import state_captions
from vidence.ingest.workshop import Workshop
from vidence.media.container import Media, StreamPass, sound_stream
from vidence.models.runtime import kept
from vidence.models.whisper import whisper_name
from vidence.timecodes import citation

if TYPE_CHECKING:
    from vidence.indexers.speech.whisper import Whisper
    from vidence.indexers.speech.windows import Window

_CHECKPOINT_SECONDS = 20.0
_FIRST_MODEL = "base"
_MODEL_FOR_OTHER_LANGUAGES = "small"


@dataclass
class Work:
    """One file on its way into one video."""

    workshop: Workshop
    video: str
    media: Media
    file: SourceFile
    duration_seconds: float | None
    scratch: Path
    reached: Callable[[str, float], None]
    """Takes a stage's name and the time that it has got to. Raises when the work is to stop."""


def heard_already(tracks: list[Track], file: SourceFile, model: str, language: str | None) -> bool:
    return any(
        model in ("auto", track.provenance.model) and language in (None, track.provenance.language)
        for track in tracks
        if track.provenance.kind == "asr" and _finished(track, file)
    )


def scanned_already(edit: Edit, file: SourceFile) -> bool:
    """Text that was unreadable is tried again once Tesseract has other languages."""
    track = edit.track("screen text")
    if not (track and _finished(track, file)):
        return False
    if "unread with" not in track.provenance.settings:
        return True
    from vidence.indexers.screen.reader import tesseract_languages

    return track.provenance.settings["unread with"] == (tesseract_languages() or "none")


def hear(work: Work, model: str, language: str | None, overrule_captions: bool) -> None:
    """Commits as it goes, so the first words are searchable early and an interrupted run resumes."""
    from vidence.indexers.speech.recognise import Recogniser
    from vidence.indexers.speech.windows import packed, voiced_sound
    from vidence.media.sound import sound_chunks

    workshop = work.workshop
    with work.media.open() as container:
        stream = sound_stream(container)
        assert stream is not None
        decoding = StreamPass(container, stream)
        windows = packed(voiced_sound(sound_chunks(decoding)))
        whisper, windows = _choose_whisper(workshop, model, language, windows)
        slot = f"speech {whisper.name} {language}"
        with workshop.store.edit(work.video) as edit:
            resumed = max((end for _, end in track.covered), default=0.0) if (track := edit.track(slot)) else 0.0
            spoken = track.provenance.language if track else language

        def commit(edit: Edit, cues: list[Record], covered: list[Range]) -> Track:
            source = Provenance("asr", "local_model", "word", spoken, whisper.name)
            return edit.extend_track(slot, Reading(source, cues, covered))

        cues: list[Record] = []
        unclear: list[Range] = []
        committed = -_CHECKPOINT_SECONDS
        remaining = (rest for window in windows if len(rest := window[window.seconds >= resumed - 0.001]))
        for heard in Recogniser(whisper, language, workshop.workers).hear(remaining):
            cues += heard.cues
            unclear += heard.unclear
            spoken = heard.language
            if monotonic() - committed > _CHECKPOINT_SECONDS:
                with workshop.store.edit(work.video) as edit:
                    until = heard.until_seconds
                    commit(edit, cues, [(start, min(end, until)) for start, end in decoding.covered if start < until])
                    if edit.manifest.capabilities["speech"].state != "available":  # as by an earlier model
                        edit.set_state("speech", "partial", "Recognition is running, or resumes at the next ingest.")
                workshop.catalog.catch_up()
                cues, committed = [], monotonic()
            work.reached("speech", heard.until_seconds)
        if not decoding.covered:
            raise work.media.unreadable("none of its sound decodes")
        with workshop.store.edit(work.video) as edit:
            track = commit(edit, cues, decoding.covered)
            track.finished.append(work.file.sha256)
            _state_speech(edit, work, track, unclear, whisper.note)
            if overrule_captions and track.count:
                overrule(edit)


def overrule(edit: Edit) -> None:
    """Whoever forces recognition doubts the captions that are there."""
    if captions := [track for track in edit.manifest.tracks if track.provenance.kind == "caption"]:
        for track in captions:
            track.demoted = True
        state_captions(edit)


def scan(work: Work) -> None:
    from vidence.indexers.screen.ocr import Ocr
    from vidence.indexers.screen.reader import tesseract_languages
    from vidence.indexers.screen.scan import FRAMES, scan_screen, text_provenance

    def keep_image(sha256: str, jpeg: bytes) -> None:
        if not work.scratch.exists():
            raise cleared_meanwhile(work.video)
        (work.scratch / sha256).write_bytes(jpeg)

    ocr = kept(Ocr, work.workshop.settings.models)
    found = scan_screen(
        work.media, ocr, work.workshop.workers, keep_image, lambda seconds: work.reached("screen", seconds)
    )
    if not found.frames:
        raise work.media.unreadable("none of its picture decodes")
    text = found.text
    with work.workshop.store.edit(work.video) as edit:
        for frame in found.frames:
            edit.add_image(frame.image or "", work.scratch / (frame.image or ""))
        settings = {"unread with": tesseract_languages() or "none"} if text.lacks_a_script else {}
        edit.replace_track("frames", Reading(FRAMES, found.frames, found.covered))
        track = edit.replace_track("screen text", Reading(text_provenance(text, settings), text.records, found.covered))
        track.finished = [work.file.sha256]
        _state_by_coverage(edit, "frames", work, track)
        if _state_by_coverage(edit, "screen_text", work, track) and not track.count:
            edit.set_state("screen_text", "absent", "No text was seen.")
        if text.lacks_a_script:
            edit.set_state(
                "screen_text",
                "partial" if track.count > text.unreadable_lines else "unsupported",
                f"{text.unreadable_lines} lines could not be read. If they are in a script such as Cyrillic, Hangul "
                "or Arabic, install Tesseract with that language and ingest again.",
            )


def _finished(track: Track, file: SourceFile) -> bool:
    """Another copy of a platform's video has nothing to add, unless the first was cut short."""
    return file.sha256 in track.finished or "any" in track.finished


def _choose_whisper(
    workshop: Workshop, model: str, language: str | None, windows: Iterator["Window"]
) -> tuple["Whisper", Iterator["Window"]]:
    from vidence.indexers.speech.recognise import spoken_language
    from vidence.indexers.speech.whisper import Whisper

    def load(name: str) -> Whisper:
        whisper = kept(Whisper, whisper_name(name), workshop.settings, workshop.workers)
        if language:
            whisper.require_language(language)
        return whisper

    if model != "auto":
        return load(model), windows
    opening = [] if language else list(islice(windows, 2))
    spoken = spoken_language(load(_FIRST_MODEL), opening) if opening else language
    return load(_FIRST_MODEL if spoken in ("en", None) else _MODEL_FOR_OTHER_LANGUAGES), chain(opening, windows)


def _state_speech(edit: Edit, work: Work, track: Track, unclear: list[Range], note: str) -> None:
    if not _state_by_coverage(edit, "speech", work, track):
        return
    unclear_seconds = sum(end - start for start, end in unclear)
    if unclear:
        note = f"{note} No believable words in the voice at {', '.join(citation(*span) for span in unclear[:8])}."
    if unclear_seconds > 0.1 * (work.duration_seconds or 0):
        edit.set_state("speech", "partial", note.strip())
    elif any(other.count for other in edit.manifest.tracks if other.provenance.kind == "asr"):
        edit.set_state("speech", "available", note.strip())
    else:
        edit.set_state("speech", "absent", f"No speech was heard. {note}".strip())


def _state_by_coverage(edit: Edit, name: CapabilityName, work: Work, track: Track) -> bool:
    """Returns whether the whole file was read."""
    gap = longest(gaps(track.covered, (0.0, work.duration_seconds or 0.0)))
    if gap and gap[1] - gap[0] > 1:
        read = ", ".join(citation(*span) for span in track.covered[:8])
        edit.set_state(name, "partial", f"The file is cut short or damaged: only {read} could be read.")
        return False
    edit.set_state(name, "available")
    track.finished = ["any"]
    return True
