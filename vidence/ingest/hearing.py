"""The speech stage. It commits as it goes, so the first words are searchable early and a stopped run resumes."""

from collections.abc import Iterator
from itertools import chain, islice
from time import monotonic
from typing import TYPE_CHECKING

from vidence.evidence.edit import Edit
from vidence.evidence.manifest import Manifest, Track
from vidence.evidence.ranges import Range
from vidence.evidence.records import Provenance, Reading, Record
from vidence.ingest.captions import state_captions
from vidence.ingest.options import Options
from vidence.ingest.work import Work, is_finished, unread
from vidence.media.container import StreamPass, sound_stream
from vidence.models.runtime import kept, return_freed_memory
from vidence.models.whisper import whisper_name
from vidence.timecodes import citation

if TYPE_CHECKING:
    from vidence.indexers.speech.whisper import Whisper
    from vidence.indexers.speech.windows import Window

_CHECKPOINT_SECONDS = 20.0
_RUNNING = "Recognition is running, or resumes at the next ingest."
_FIRST_MODEL = "base"
_MODEL_FOR_OTHER_LANGUAGES = "small"


def unheard(manifest: Manifest, sha256: str | None, options: Options) -> list[Range]:
    tracks = [
        track
        for track in manifest.tracks
        if track.provenance.kind == "asr"
        and options.model in ("auto", track.provenance.model)
        and options.language in (None, track.provenance.language)
    ]
    if any(is_finished(track, sha256) for track in tracks):
        return []
    duration = manifest.video.duration_seconds
    if spans := unread(tracks, options.window, duration):
        return spans
    # A run that was killed after its last checkpoint has only its state left to settle.
    stopped = manifest.capabilities["speech"].reason == _RUNNING and options.is_whole and duration
    return [(max(end for track in tracks for _, end in track.covered) - 0.1, options.window[1])] if stopped else []


def hear(work: Work, spans: list[Range]) -> None:
    hearing = _Hearing(work)
    for span in spans:
        hearing.hear(span)
    hearing.finish()


def overrule(edit: Edit) -> None:
    """Whoever forces recognition doubts the captions that are there."""
    if captions := [track for track in edit.manifest.tracks if track.provenance.kind == "caption"]:
        for track in captions:
            track.demoted = True
        state_captions(edit)


class _Hearing:
    def __init__(self, work: Work) -> None:
        self._work, self._options = work, work.options
        self._whisper: Whisper | None = None
        self._spoken = work.options.language
        self._cues: list[Record] = []
        self._covered: list[Range] = []
        self._unclear: list[Range] = []
        self._committed = -_CHECKPOINT_SECONDS

    def hear(self, span: Range) -> None:
        from vidence.indexers.speech.recognise import Recogniser
        from vidence.indexers.speech.windows import packed, voiced_sound
        from vidence.media.sound import sound_chunks

        work = self._work
        assert work.footage.sound is not None
        self._media = work.footage.sound(span)
        with self._media.open() as container:
            stream = sound_stream(container)
            if stream is None:
                raise self._media.unreadable("the format that should have sound has none")
            decoding = StreamPass(container, stream, span)
            windows = packed(voiced_sound(sound_chunks(decoding)))
            if self._whisper is None:
                self._whisper, windows = self._choose_whisper(windows)
            for heard in Recogniser(self._whisper, self._options.language, work.workshop.workers).hear(windows):
                self._cues += heard.cues
                self._unclear += heard.unclear
                self._spoken, until = heard.language, heard.until_seconds
                covered = [(start, min(end, until)) for start, end in decoding.covered if start < until]
                if monotonic() - self._committed > _CHECKPOINT_SECONDS:
                    self._checkpoint(covered)
                try:
                    work.reached("speech", until)
                except BaseException:
                    self._checkpoint(covered)
                    raise
            self._covered += work.to_the_end(decoding.covered)

    def finish(self) -> None:
        with self._work.workshop.store.edit(self._work.video) as edit:
            track = self._commit(edit, [])
            if not track.covered:
                raise self._media.unreadable("none of its sound decodes")
            if self._work.settle(edit, "speech", track):
                self._state_whole(edit)
            if self._options.force_speech and track.count:
                overrule(edit)

    def _checkpoint(self, covered: list[Range]) -> None:
        with self._work.workshop.store.edit(self._work.video) as edit:
            self._commit(edit, covered)
            if edit.manifest.capabilities["speech"].state != "available":  # as by an earlier model
                edit.set_state("speech", "partial", _RUNNING)
        self._work.workshop.catalog.catch_up()
        self._cues, self._committed = [], monotonic()
        return_freed_memory()

    def _commit(self, edit: Edit, covered: list[Range]) -> Track:
        assert self._whisper is not None
        slot = f"speech {self._whisper.name} {self._options.language}"
        earlier = edit.track(slot)
        spoken = self._spoken or (earlier.provenance.language if earlier else None)
        source = Provenance("asr", "local_model", "word", spoken, self._whisper.name)
        return edit.extend_track(slot, Reading(source, self._cues, self._covered + covered))

    def _choose_whisper(self, windows: Iterator["Window"]) -> tuple["Whisper", Iterator["Window"]]:
        from vidence.indexers.speech.recognise import spoken_language
        from vidence.indexers.speech.whisper import Whisper

        workshop, language = self._work.workshop, self._options.language

        def load(name: str) -> Whisper:
            whisper = kept(
                Whisper, whisper_name(name), workshop.settings.models, workshop.settings.device, workshop.workers
            )
            if language:
                whisper.require_language(language)
            return whisper

        if self._options.model != "auto":
            return load(self._options.model), windows
        opening = [] if language else list(islice(windows, 2))
        spoken = spoken_language(load(_FIRST_MODEL), opening) if opening else language
        return load(_FIRST_MODEL if spoken in ("en", None) else _MODEL_FOR_OTHER_LANGUAGES), chain(opening, windows)

    def _state_whole(self, edit: Edit) -> None:
        assert self._whisper is not None
        note = self._whisper.note
        if self._unclear:
            note += f" No believable words in the voice at {', '.join(citation(*span) for span in self._unclear[:8])}."
        if sum(end - start for start, end in self._unclear) > 0.1 * (self._work.duration_seconds or 0):
            edit.set_state("speech", "partial", note.strip())
        elif any(track.count for track in edit.manifest.tracks if track.provenance.kind == "asr"):
            edit.set_state("speech", "available", note.strip())
        else:
            edit.set_state("speech", "absent", f"No speech was heard. {note}".strip())
