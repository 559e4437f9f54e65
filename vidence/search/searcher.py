"""One search, from query text to reply."""

from dataclasses import replace
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from vidence.depth import Decision
from vidence.errors import VidenceError, invalid
from vidence.evidence.records import SPEECH, Kind
from vidence.search.coverage import Searched, searched
from vidence.search.index import Index
from vidence.search.moments import Excerpt, Moment, MomentMaker, moment_of
from vidence.search.phrases import occurrences, passages_opening
from vidence.search.query import Clause, Query, Side
from vidence.search.ranking import Confidence, Ranking, Tools, confidence, is_remote, rank
from vidence.search.scope import Filters, Scope, scope_of
from vidence.search.text import terms
from vidence.timecodes import clock

Method = Literal["auto", "keyword", "semantic"]

MAX_LISTED_PASSAGES = 30_000
_SCREENS_TO_CROSS = 100
_SHOWN_COVERAGE = 0.6
_KINDS: dict[Side, frozenset[Kind]] = {"said": frozenset(SPEECH), "shown": frozenset(["ocr"])}
_NO_PICTURES = "Words cannot find a picture that has no text. For that, look at a contact sheet of the video's frames."


class SearchReply(msgspec.Struct, omit_defaults=True):
    confidence: Confidence
    method: Literal["keyword", "hybrid", "semantic", "exact"]
    moments: list[Moment]
    searched: Searched
    notes: list[str] = []
    total: int | None = None
    next_cursor: int | None = None
    depth: Decision | None = None


class Searcher:
    def __init__(self, index: Index, filters: Filters, tools: Tools) -> None:
        self._index, self._filters, self._tools = index, filters, tools
        self._scope = scope_of(index, filters)
        self._notes: list[str] = []
        if filters.start_seconds and len(self._scope.videos) == 1:
            length = index.cards[self._scope.videos[0]].video.duration_seconds or 0.0
            if filters.videos and filters.start_seconds > length + 1:
                raise invalid(
                    f"The range starts at {clock(filters.start_seconds)}, and the video lasts {clock(length)}."
                )

    def best(self, query: Query, limit: int, choosy: bool = False) -> SearchReply:
        """A `choosy` search gives only strong moments if there are any, and never one that is remote."""
        clauses = dict(query.clauses)
        if len(clauses) > 1 and (free := clauses.pop("any", None)):  # words before a prefix go with the first one
            side, first = next(iter(clauses.items()))
            clauses[side] = Clause(f"{free.text} {first.text}", free.phrases + first.phrases)
        side = next(side for side in ("any", "said", "shown") if side in clauses)
        scope, screens = self._side(side, query.excluded), None
        if len(clauses) > 1:
            screens = self._rank(self._side("shown", query.excluded), clauses["shown"], _SCREENS_TO_CROSS)
            holding = [c for c in screens.candidates if screens.keywords.coverage(c.hits.forms) >= _SHOWN_COVERAGE]
            screens = screens._replace(candidates=holding)
            scope = self._during(scope, screens)
        ranking = self._rank(scope, clauses[side], limit)
        maker = MomentMaker(self._index, ranking.keywords, self._scope, (screens or ranking).keywords)
        found = maker.moments([candidate for candidate in ranking.candidates if confidence(candidate) != "none"])
        if screens:
            shown = {i for c in screens.candidates for i in self._record_ids(c.lane.number, c.passage.members)}
            found = (pair for pair in found if any(shown & set(quote.ids) for quote in pair[1].quotes[1:]))
        chosen = list(islice(found, limit))
        if choosy and chosen:
            best = chosen[0][0]
            alike = (pair for pair in chosen if confidence(pair[0]) == confidence(best) and not is_remote(pair[0]))
            chosen = [] if is_remote(best) else list(alike)
        sure = confidence(chosen[0][0]) if chosen else "none"
        method: Literal["keyword", "hybrid", "semantic"] = "keyword"
        if self._tools.embedder:
            method = "hybrid" if self._tools.weights["keywords"] else "semantic"
        reply = SearchReply(
            "weak" if chosen and self._notes else sure, method, [m for _, m in chosen], self._searched()
        )
        return self._noted(reply)

    def every(self, query: Query, limit: int, cursor: int) -> SearchReply:
        """Every occurrence of the query as one exact phrase, by video and time."""
        (side, clause), *others = query.clauses.items()
        if others or len(clause.phrases) > 1:
            raise invalid("Listing every occurrence takes one word or phrase. Search without that option for more.")
        index, scope = self._index, self._side(side, query.excluded)
        ids = passages_opening(index, scope, [clause.text]) if terms(clause.text) else np.empty(0, np.int64)
        if len(ids) > MAX_LISTED_PASSAGES:
            message = f"Over {MAX_LISTED_PASSAGES:,} passages hold this. Name some videos, or use a longer phrase."
            raise VidenceError("too_large", "search", message)
        distinct = {
            (found.lane, found.members[0], found.offset): found
            for passage in index.passages(ids.tolist())
            for found in occurrences(index, passage, clause.text)
        }
        excerpts = [
            Excerpt(index.lanes[o.lane], list(index.lines(o.lane, o.members).values())) for o in distinct.values()
        ]
        start, end = self._filters.start_seconds, self._filters.end_seconds
        excerpts = [excerpt for excerpt in excerpts if excerpt.span[0] <= end and excerpt.span[1] >= start]
        excerpts.sort(
            key=lambda e: (e.lane.info.kind == "comment", index.cards[e.lane.video].video.title, e.lane.video, e.span)
        )
        moments = [moment_of(index, [excerpt], ["phrase"]) for excerpt in excerpts[cursor : cursor + limit]]
        following = cursor + limit if cursor + limit < len(excerpts) else None
        sure: Confidence = "strong" if excerpts else "none"
        return self._noted(SearchReply(sure, "exact", moments, self._searched(), [], len(excerpts), following))

    def _side(self, side: Side, excluded: list[str]) -> Scope:
        scope = self._scope
        if side != "any":
            kinds = _KINDS[side] & (self._filters.kinds or _KINDS[side])
            if not kinds:
                raise invalid(f"`{side}:` rules out every kind that was asked for. Drop one or the other.")
            scope = scope_of(self._index, msgspec.structs.replace(self._filters, kinds=kinds))
        if excluded:
            scope = replace(scope, never=scope.matching(self._index, (" ".join(terms(words)) for words in excluded)))
        return scope

    def _rank(self, scope: Scope, clause: Clause, wanted: int) -> Ranking:
        if clause.phrases:
            holding = replace(scope, only=passages_opening(self._index, scope, clause.phrases))
            for more in (1, 25):  # the best by stem may all be other forms of the word
                ranking = rank(self._index, holding, clause, self._tools, more * wanted)
                if ranking.candidates or not holding.passages:
                    break
            if ranking.candidates or clause.only_phrases:
                return ranking
            self._notes.append("The quoted words were not found exactly. These moments match the query loosely.")
        return rank(self._index, scope, Clause(clause.text), self._tools, wanted)

    def _during(self, scope: Scope, screens: Ranking) -> Scope:
        during = [
            number
            for screen in screens.candidates
            for lane in scope.by_video.get(screen.lane.video, ())
            for number in self._index.passages_during(
                lane.number, *self._up(screen.lane.number, screen.passage.members)
            )
        ]
        ids = np.unique(np.array(during, np.int64))
        return replace(scope, only=ids[scope.holds(ids)])

    def _up(self, lane: int, members: list[int]) -> tuple[float, float]:
        lines = self._index.lines(lane, members).values()
        return min(line.start for line in lines), max(line.end for line in lines)

    def _record_ids(self, lane: int, members: list[int]) -> list[str]:
        return [line.record for line in self._index.lines(lane, members).values()]

    def _searched(self) -> Searched:
        return searched(self._index, self._scope, self._tools.embedding_model)

    def _noted(self, reply: SearchReply) -> SearchReply:
        reply.notes += self._notes
        if not self._scope.videos:
            reply.notes.append("No video fits the filters." if self._index.cards else "The library is empty.")
        elif reply.confidence != "strong":
            reply.notes.append(_NO_PICTURES)
        return reply
