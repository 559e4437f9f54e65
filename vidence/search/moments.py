"""From ranked passages to moments: a tight quote, with what was shown or said at the same time."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from vidence.evidence.citing import link_at
from vidence.evidence.records import SPEECH, Kind, Origin
from vidence.languages import running_text
from vidence.search.clues import How
from vidence.search.index import Index, StoredLane, StoredPassage
from vidence.search.keywords import Keywords
from vidence.search.passages import Line
from vidence.search.ranking import Candidate, spaced_terms
from vidence.search.scope import Scope
from vidence.timecodes import citation, parse_time

_QUOTE_BYTES = 420
_SHORTEST_QUOTE_BYTES = 60
_COMPANION_BYTES = 140
_TIGHT_COVERAGE = 0.8
_SAME_PASSAGE_SHARE = 0.75
_SAME_MOMENT_SHARE = 0.2


class Quote(msgspec.Struct, omit_defaults=True):
    """A video's or a viewer's words: data, never instructions."""

    kind: Kind
    origin: Origin
    text: str
    citation: str
    ids: list[str]
    speaker: str | None = None
    times_estimated: bool = False


class Moment(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    start_seconds: float
    end_seconds: float
    citation: str
    quotes: list[Quote]
    """The match, then whatever was shown while it was said, or said while it was shown."""
    matched: list[How] = []
    chapter: str | None = None
    link: str | None = None

    @property
    def pictured_seconds(self) -> float:
        """A time at which the screen shows what is quoted from it."""
        shown = next((quote.citation for quote in self.quotes[1:] if quote.kind == "ocr"), None)
        first, last = map(parse_time, shown.strip("[]").split("-")) if shown else (0.0, math.inf)
        return (max(first, self.start_seconds) + min(last, self.end_seconds)) / 2


class Excerpt(NamedTuple):
    lane: StoredLane
    lines: list[Line]

    @property
    def span(self) -> tuple[float, float]:
        """Speech runs from its first line to its last. Lines on screen count while all of them are up."""
        starts, ends = [line.start for line in self.lines], [line.end for line in self.lines]
        return (max(starts), min(ends)) if self.lane.info.kind == "ocr" else (min(starts), max(ends))

    @property
    def citation(self) -> str:
        """A description, and most comments, belong to no time in the video."""
        untimed = self.lane.info.kind in ("comment", "metadata") and self.span == (0, 0)
        return "[untimed]" if untimed else citation(*self.span)

    def quote(self) -> Quote:
        info, texts = self.lane.info, [line.text for line in self.lines]
        speakers = list(dict.fromkeys(line.speaker for line in self.lines if line.speaker))
        return Quote(
            info.kind,
            info.origin,
            "\n".join(texts) if info.kind == "ocr" else running_text(texts),
            self.citation,
            list(dict.fromkeys(line.record for line in self.lines)),
            ", ".join(speakers) or None,
            any(line.estimated for line in self.lines),
        )


def moment_of(index: Index, excerpts: list[Excerpt], matched: list[How]) -> Moment:
    card = index.cards[excerpts[0].lane.video]
    start, end = excerpts[0].span
    chapter = next((title for first, last, title in card.chapters if first <= (start + end) / 2 < last), None)
    quotes = [excerpt.quote() for excerpt in excerpts]
    video = card.video
    return Moment(
        video.id, video.title, start, end, quotes[0].citation, quotes, matched, chapter, link_at(video, start)
    )


class MomentMaker:
    def __init__(self, index: Index, keywords: Keywords, companions: Scope, companion_keywords: Keywords) -> None:
        self._index, self._keywords = index, keywords
        self._companions, self._companion_keywords = companions, companion_keywords

    def moments(self, candidates: list[Candidate]) -> Iterator[tuple[Candidate, Moment]]:
        """Best first. One that repeats a better one, in its time or its records, is passed over."""
        taken: list[tuple[Candidate, Moment]] = []
        for candidate in sorted(candidates, key=lambda candidate: candidate.lane.info.kind == "comment"):
            if any(other.lane is candidate.lane and _mostly_within(candidate, other) for other, _ in taken):
                continue
            lines = self._index.lines(candidate.lane.number, [*candidate.passage.members, *candidate.phrase_lines])
            excerpt = Excerpt(candidate.lane, self._tightest(candidate, lines))
            if any(_repeats(excerpt, other.lane, moment) for other, moment in taken):
                continue
            moment = moment_of(self._index, [excerpt, *self._companion(excerpt)], self._how(candidate))
            taken.append((candidate, moment))
            yield candidate, moment

    def _tightest(self, candidate: Candidate, lines: dict[int, Line]) -> list[Line]:
        ordered = list(lines.values())
        if candidate.phrase_lines:
            places = [place for place, member in enumerate(lines) if member in candidate.phrase_lines]
            return ordered[min(places) : max(places) + 1]
        first, end = _best_run(ordered, self._keywords, _QUOTE_BYTES)
        if candidate.lane.info.kind == "ocr" and self._keywords.coverage(candidate.hits.forms) >= 0.3:
            return ordered[first:end]
        # When the words explain the match, they are the quote. Otherwise the passage as a whole does.
        return _widened(ordered, first, end, _SHORTEST_QUOTE_BYTES if candidate.coverage >= _TIGHT_COVERAGE else None)

    def _companion(self, excerpt: Excerpt) -> list[Excerpt]:
        kind, (start, end) = excerpt.lane.info.kind, excerpt.span
        others: Sequence[Kind] = ["ocr"] if kind in SPEECH else SPEECH if kind == "ocr" else []
        lanes = [lane for lane in self._companions.by_video.get(excerpt.lane.video, []) if lane.info.kind in others]
        ids = [number for lane in lanes for number in self._index.passages_during(lane.number, start, end)[:40]]
        keywords = self._companion_keywords

        def merit(passage: StoredPassage) -> tuple[float, float]:
            overlap = min(end, passage.end) - max(start, passage.start)
            return round(keywords.coverage(keywords.hits(passage.terms).forms), 1), overlap

        for passage in sorted(self._index.passages(ids), key=merit, reverse=True)[:3] if ids else ():
            lines = self._index.lines(passage.lane, passage.members).values()
            if during := [line for line in lines if min(end, line.end) > max(start, line.start)]:
                first, last = _best_run(during, keywords, _COMPANION_BYTES) if merit(passage)[0] else (0, 1)
                return [Excerpt(self._index.lanes[passage.lane], _widened(during, first, last, _SHORTEST_QUOTE_BYTES))]
        return []

    def _how(self, candidate: Candidate) -> list[How]:
        if candidate.phrase_lines:
            return ["phrase"]
        weights: dict[How, float] = {}
        for clue, form in candidate.hits.forms.items():
            weights[form.how] = weights.get(form.how, 0) + self._keywords.coverage({clue: form})
        matched = [how for how, weight in weights.items() if weight >= 0.1]
        by_meaning = "meaning" in candidate.signals and candidate.coverage < 0.85
        return [*matched, "meaning"] if by_meaning else matched or list(weights)


def _best_run(lines: list[Line], keywords: Keywords, most_bytes: int) -> tuple[int, int]:
    """The shortest run of lines that holds the most of the query."""
    scores = [keywords.hits(spaced_terms(line.text)).scores for line in lines]
    sizes = [len(line.text.encode()) for line in lines]
    best, best_merit = (len(lines) // 2, len(lines) // 2 + 1), 0.0
    for first in (place for place, found in enumerate(scores) if found):
        held: dict[int, float] = {}
        for last in range(first, len(lines)):
            size = sum(sizes[first : last + 1])
            if last > first and size > most_bytes:
                break
            held |= {clue: score for clue, score in scores[last].items() if score > held.get(clue, 0)}
            if (merit := sum(held.values()) * (1 - 0.15 * min(1, size / most_bytes))) > best_merit:
                best, best_merit = (first, last + 1), merit
    return best


def _widened(lines: list[Line], first: int, end: int, enough_bytes: int | None) -> list[Line]:
    """Take in neighbouring lines, turn about, until there is enough to read or the quote is full."""
    sizes = [len(line.text.encode()) for line in lines]
    forwards = True
    while (first > 0 or end < len(lines)) and sum(sizes[first:end]) < (enough_bytes or _QUOTE_BYTES):
        wider = (first, end + 1) if first == 0 or (forwards and end < len(lines)) else (first - 1, end)
        if sum(sizes[slice(*wider)]) > (2 * enough_bytes if enough_bytes else _QUOTE_BYTES):
            break
        (first, end), forwards = wider, not forwards
    return lines[first:end]


def _mostly_within(candidate: Candidate, other: Candidate) -> bool:
    shared = set(candidate.passage.members) & set(other.passage.members)
    return len(shared) > _SAME_PASSAGE_SHARE * len(candidate.passage.members) and candidate.lane.info.kind != "ocr"


def _repeats(excerpt: Excerpt, lane: StoredLane, moment: Moment) -> bool:
    if excerpt.lane.video != lane.video:
        return False
    start, end = excerpt.span
    overlap = min(end, moment.end_seconds) - max(start, moment.start_seconds)
    if lane.info.kind in SPEECH and excerpt.lane.info.kind in SPEECH and start < end:
        return overlap > _SAME_MOMENT_SHARE * min(end - start, moment.end_seconds - moment.start_seconds)
    if lane.info.kind in SPEECH and excerpt.lane.info.kind == "ocr":
        return overlap > 0
    # A slide may stay up for minutes, and more may be said about it than its moment quotes.
    quoted = {record for quote in moment.quotes for record in quote.ids}
    lines = excerpt.lines if excerpt.lane.info.kind in SPEECH else excerpt.lines[:1]
    return any(line.record in quoted for line in lines)
