"""Which ranges of a long video a question needs: those that search finds, or else a coarse pass does."""

from contextlib import suppress

from vidence.analysis import windows
from vidence.analysis.findings import parse_answer
from vidence.analysis.requests import MAX_WINDOW_SECONDS
from vidence.analysis.results import Examined, Item
from vidence.analysis.subject import Subject
from vidence.analysis.trial import Trial
from vidence.depth import intent_of
from vidence.errors import VidenceError
from vidence.evidence.ranges import Range
from vidence.evidence.records import SPEECH, Kind, video_key
from vidence.evidence.view import Evidence
from vidence.ingest.finding import search
from vidence.reading.budget import fitting
from vidence.reading.context import context
from vidence.search.query import plain_query
from vidence.search.scope import Filters
from vidence.timecodes import citation

_REPLY_BYTES_A_SECOND = 50
"""Speech, screen text and their framing. No more is examined than the reply can quote."""


def choose_ranges(trial: Trial, subject: Subject) -> tuple[list[Range], list[Item]]:
    """The ranges for a close look, and the frames of any coarse pass."""
    intent, result, duration = intent_of(trial.request.question), trial.result, subject.evidence.duration_seconds
    everything, most_seconds = [(0.0, duration)], min(MAX_WINDOW_SECONDS, trial.most_bytes / _REPLY_BYTES_A_SECOND)
    about_pictures = trial.uses_pictures and (intent.pictures or not trial.uses_speech)
    trial.ingest(subject, everything, screen=about_pictures and not intent.overview, share=0.55)
    hits, sure = ([], False) if intent.overview else _search(trial, subject)
    if hits and trial.uses_speech and (sure or not about_pictures):
        result.warnings += [] if sure else ["Search found no clear answer. These are its nearest windows."]
        return windows.around(hits, duration, most_seconds), []

    result.examined.append(Examined(0.0, round(duration, 3), citation(0, duration), "coarse"))
    coarse = trial.frames(subject, everything, trial.most_frames // (3 if sure else 2), gap_seconds=1.0)
    starts = _outline(trial, subject.evidence) if trial.uses_speech else []
    if not (sure or intent.overview):
        hits = _pointed_out(trial, subject.evidence, coarse) + hits
        result.warnings.append(
            "No words in the video clearly answer this, and most of it was seen only coarsely. "
            "For a close look elsewhere, ask again with a window."
        )
    elif intent.overview and trial.uses_speech:
        result.warnings.append("These are samples of a long video. Its transcript has all that is said.")
    count = max(1, trial.most_items // (trial.uses_pictures + trial.uses_speech))
    close = windows.around(hits, duration, most_seconds) or windows.spread(starts, duration, count, most_seconds)
    return close, coarse


def _search(trial: Trial, subject: Subject) -> tuple[list[Range], bool]:
    """The hits, and whether the best is strong."""
    kinds: list[Kind] = [*(SPEECH if trial.uses_speech else ()), *(["ocr"] if trial.uses_pictures else ())]
    filters = Filters(frozenset([video_key(subject.evidence.video.id)]), frozenset(kinds))
    query, limit = plain_query(trial.request.question), max(1, trial.most_items // 4)
    trial.attempt("embedding", subject.embed, 0.4)
    reply = trial.attempt("searching", lambda _: search(trial.workshop, query, filters, limit), 0.6)
    if reply is None:
        return [], False
    return [(moment.start_seconds, moment.end_seconds) for moment in reply.moments], reply.confidence == "strong"


def _outline(trial: Trial, evidence: Evidence) -> list[float]:
    """Puts it in the result, and gives the times at which its sections start."""
    known = context(evidence)
    lines = [f"{chapter.citation} {chapter.title}" for chapter in known.chapters]
    if trial.uses_pictures or not evidence.tracks("ocr"):  # its terms may come from the screen
        lines += [f"{section.citation} {', '.join(section.key_terms)}" for section in known.outline]
    trial.result.outline = fitting(lines, trial.most_bytes // 8)
    return [part.start_seconds for part in known.chapters] + [part.start_seconds for part in known.outline]


def _pointed_out(trial: Trial, evidence: Evidence, coarse: list[Item]) -> list[Range]:
    """Where a provider, shown the coarse frames, says to look."""
    if not (trial.provider and coarse):
        return []
    with trial.timing("provider"), suppress(VidenceError):  # if it is down, the close look will say so
        times = {item.id: item.start_seconds or 0.0 for item in coarse}
        answer = parse_answer(trial.provider.ask(evidence, [(0.0, evidence.duration_seconds)], coarse, None))
        claims = (answer and answer.findings) or []
        return [(times[name], times[name]) for claim in claims for name in claim.ids if name in times][:6]
    return []
