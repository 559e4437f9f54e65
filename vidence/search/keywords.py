"""Keyword evidence: BM25, as a share of what the whole query could score.

Scaling by the best hit instead would let a stray match in the query's own language beat a true answer in another.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidence.search.clues import Clue, Form
from vidence.search.index import Index
from vidence.search.schema import LANE_BITS
from vidence.search.scope import Ids, Scope

_POSTINGS = 40_000
"""How many index entries one search reads. The rarest clues go first, since they say the most."""
_MOST_POSTINGS_OF_RAREST = 300_000
_CROWD = 400
_MOST_PAIRS = 3
_SATURATION = 0.7
_LENGTH_NORMALISATION = 0.4
_NEARBY_PASSAGES = 4


class Hits(NamedTuple):
    """The clues found in a text."""

    forms: dict[int, Form]
    scores: dict[int, float]


class Keywords:
    def __init__(self, index: Index, scope: Scope, clues: list[Clue]) -> None:
        self.clues = clues
        self._index = index
        self._weight = sum(clue.weight for clue in clues if not clue.bonus) or 1.0
        self._postings = self._gather(scope)

    def candidates(self, count: int) -> Ids:
        if not self._postings:
            return np.empty(0, np.int64)
        ids, positions = np.unique(np.concatenate([ids for _, ids in self._postings]), return_inverse=True)
        weights = np.concatenate([np.full(len(ids), weight) for weight, ids in self._postings])
        covered = np.bincount(positions, weights) / self._weight
        shortlist = np.argsort(-covered, kind="stable")[: 5 * count]
        nearby, whole = self.context(ids[shortlist])
        return ids[shortlist[np.argsort(-(covered[shortlist] + 0.3 * (nearby + whole)), kind="stable")[:count]]]

    def context(self, ids: Ids) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """How much the minute or two around each passage, and its whole track, dwell on the query."""
        lanes = ids >> LANE_BITS
        sizes = np.array([self._index.lanes[number].passages for number in lanes.tolist()])
        nearby, whole = np.zeros(len(ids)), np.zeros(len(ids))
        for weight, found in self._postings:
            count = found.searchsorted(ids + _NEARBY_PASSAGES, "right") - found.searchsorted(ids - _NEARBY_PASSAGES)
            nearby += weight * count / (count + 2)
            count = found.searchsorted(lanes + 1 << LANE_BITS) - found.searchsorted(lanes << LANE_BITS)
            whole += weight * count / (count + 1 + sizes / 30)
        return nearby / self._weight, whole / self._weight

    def hits(self, spaced_terms: str, relative_length: float = 1.0) -> Hits:
        found = Hits({}, {})
        damping = _SATURATION * (1 + _LENGTH_NORMALISATION * (relative_length - 1))
        for number, clue in enumerate(self.clues):
            if hit := clue.found_in(spaced_terms):
                form, count = hit
                found.forms[number] = form
                saturated = count * (1 + _SATURATION) / (count + damping)
                found.scores[number] = clue.weight * form.worth * saturated / self._weight
        return found

    def coverage(self, forms: dict[int, Form]) -> float:
        """The share of the query, by weight, that these account for."""
        clues = self.clues
        return sum(clues[n].weight * form.worth for n, form in forms.items() if not clues[n].bonus) / self._weight

    def _gather(self, scope: Scope) -> list[tuple[float, Ids]]:
        usable = sorted((clue for clue in self.clues if clue.passages), key=lambda clue: clue.passages / clue.weight)
        limit = _MOST_POSTINGS_OF_RAREST if scope.passages > _MOST_POSTINGS_OF_RAREST else -1
        postings: list[tuple[float, Ids]] = []
        budget, passed_over = _POSTINGS, False
        for clue in usable:
            cost = min(clue.passages, scope.stretch)
            if postings and cost > budget:
                passed_over |= clue.weight > 0.1 * self._weight
                continue
            forms = [form for form in clue.forms if form.passages]
            if len(found := scope.matching(self._index, (form.phrase for form in forms), limit=limit)):
                postings.append((clue.weight * forms[0].worth, found))
                budget -= cost
        # Side by side, even words too common to tell passages apart single some out.
        side_by_side = [clue for clue in self.clues if clue.bonus]
        if len(side_by_side) <= _MOST_PAIRS and (passed_over or sum(len(found) for _, found in postings) > _CROWD):
            for clue in side_by_side:
                postings.append((clue.weight, scope.matching(self._index, [clue.forms[0].phrase], limit=_CROWD)))
        return postings
