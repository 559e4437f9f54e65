"""The screen stage: frames and their text, saved every quarter of an hour of video."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from vidence.evidence.edit import Edit
from vidence.evidence.manifest import Track
from vidence.evidence.ranges import Range
from vidence.evidence.records import Provenance, Reading
from vidence.evidence.store import cleared_meanwhile
from vidence.ingest.options import Options
from vidence.ingest.work import Work, is_finished, unread
from vidence.media.container import WHOLE
from vidence.models.runtime import kept, return_freed_memory

if TYPE_CHECKING:
    from vidence.indexers.screen.scan import Scan

CHECKPOINT_SECONDS = 900.0
_FRAMES, _TEXT = "frames", "screen text"
_USUAL_FRAME_GAP = 10.0


def unseen(edit: Edit, sha256: str | None, options: Options) -> list[Range]:
    track = edit.track(_TEXT)
    if _is_outdated(edit, sha256, options):
        return [WHOLE]
    if track and is_finished(track, sha256):
        return []
    return unread([track] if track else [], options.window, edit.manifest.video.duration_seconds)


def scan(work: Work, spans: list[Range]) -> None:
    from vidence.indexers.screen.ocr import Ocr
    from vidence.indexers.screen.scan import scan_screen

    def keep_image(sha256: str, jpeg: bytes) -> None:
        if not work.scratch.exists():
            raise cleared_meanwhile(work.video)
        (work.scratch / sha256).write_bytes(jpeg)

    workshop, gap = work.workshop, work.options.limits.frame_gap_seconds
    ocr = kept(Ocr, workshop.settings.models)
    parts = [part for span in spans for part in _between_checkpoints(span, work.duration_seconds)]
    assert work.footage.picture is not None
    for part in parts:
        media = work.footage.picture(part)
        found = scan_screen(media, part, gap, ocr, workshop.workers, keep_image, lambda at: work.reached("screen", at))
        with workshop.store.edit(work.video) as edit:
            frames, text = _commit(edit, work, found, afresh=spans == [WHOLE] and part is parts[0])
            if found.interruption or part is not parts[-1]:
                for name in ("frames", "screen_text"):
                    edit.set_state(name, "partial", "The screen pass is running, or resumes at the next ingest.")
            elif frames.count:
                _settle(edit, work, frames, text)
            else:
                raise media.unreadable("none of its picture decodes")
        for frame in found.frames:
            (work.scratch / (frame.image or "")).unlink(missing_ok=True)
        workshop.catalog.catch_up()
        return_freed_memory()
        if found.interruption:
            raise found.interruption


def _is_outdated(edit: Edit, sha256: str | None, options: Options) -> bool:
    """The whole is scanned again for closer frames, for another quality, or once Tesseract has more languages."""
    frames, text = edit.track(_FRAMES), edit.track(_TEXT)
    if not (frames and text and options.is_whole):
        return False
    taken = frames.provenance.settings
    if options.limits.frame_gap_seconds < float(taken.get("frame gap", _USUAL_FRAME_GAP)):
        return True
    if sha256 is None and options.quality and options.quality not in (taken.get("asked"), taken.get("quality")):
        return True
    if "unread with" not in text.provenance.settings:
        return False
    from vidence.indexers.screen.reader import tesseract_languages

    return text.provenance.settings["unread with"] != (tesseract_languages() or "none")


def _between_checkpoints(span: Range, duration_seconds: float | None) -> Iterator[Range]:
    """At fixed times, so that the records do not depend on how fast the machine is."""
    last = min(span[1], duration_seconds or 0.0)
    cuts = (CHECKPOINT_SECONDS * n for n in range(math.ceil(last / CHECKPOINT_SECONDS)))
    margin = CHECKPOINT_SECONDS / 10
    return pairwise([span[0], *(cut for cut in cuts if span[0] + margin < cut < last - margin), span[1]])


def _commit(edit: Edit, work: Work, found: "Scan", afresh: bool) -> tuple[Track, Track]:
    from vidence.indexers.screen.reader import tesseract_languages
    from vidence.indexers.screen.scan import text_provenance

    earlier_frames, earlier_text = (None if afresh else edit.track(slot) for slot in (_FRAMES, _TEXT))
    gap = work.options.limits.frame_gap_seconds
    if earlier_frames:
        gap = max(gap, float(earlier_frames.provenance.settings.get("frame gap", _USUAL_FRAME_GAP)))
    taken = work.footage.picture_settings | ({} if gap == _USUAL_FRAME_GAP else {"frame gap": f"{gap:g}"})
    read = dict(earlier_text.provenance.settings) if earlier_text else {}
    if found.text.lacks_a_script:
        lines = int(read.get("unread lines", 0)) + found.text.unreadable_lines
        read = {"unread with": tesseract_languages() or "none", "unread lines": str(lines)}
    tesseract = found.text.used_tesseract or bool(earlier_text and "Tesseract" in (earlier_text.provenance.model or ""))
    for frame in found.frames:
        edit.add_image(frame.image or "", work.scratch / (frame.image or ""))
    put, covered = edit.replace_track if afresh else edit.extend_track, work.to_the_end(found.covered)
    return (
        put(_FRAMES, Reading(Provenance("frame", work.footage.origin, "frame", settings=taken), found.frames, covered)),
        put(_TEXT, Reading(text_provenance(tesseract, read), found.text.records, covered)),
    )


def _settle(edit: Edit, work: Work, frames: Track, text: Track) -> None:
    work.settle(edit, "frames", frames)
    if work.settle(edit, "screen_text", text) and not text.count:
        edit.set_state("screen_text", "absent", "No text was seen.")
    if lines := int(text.provenance.settings.get("unread lines", 0)):
        edit.set_state(
            "screen_text",
            "partial" if text.count > lines else "unsupported",
            f"{lines} lines could not be read. If they are in a script such as Cyrillic, Hangul or Arabic, install "
            "Tesseract with that language and ingest again.",
        )
