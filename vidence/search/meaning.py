"""Likeness of meaning between a query and every passage, by an exact scan of their embeddings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidence.search.index import Index
from vidence.search.schema import LANE_BITS
from vidence.search.scope import Ids, Scope

_ROWS_AT_ONCE = 512  # as floats, they stay in the processor's cache


class _Table(NamedTuple):
    ids: Ids
    levels: NDArray[np.int8]
    lengths: NDArray[np.float32]


class Meaning:
    def __init__(self, index: Index, scope: Scope, model: str, query: NDArray[np.float32]) -> None:
        table = index.remembered(("vectors", model), lambda: _load(index, model, len(query)))
        rows = slice(*table.ids.searchsorted([scope.bounds[0], scope.bounds[1] + 1]))
        self._ids, levels = table.ids[rows], table.levels[rows]
        unit = query / np.linalg.norm(query)
        self._likeness = np.empty(len(levels), np.float32)
        for first in range(0, len(levels), _ROWS_AT_ONCE):
            block = slice(first, first + _ROWS_AT_ONCE)
            self._likeness[block] = np.einsum("ij,j->i", levels[block].astype(np.float32), unit)
        self._likeness /= table.lengths[rows]
        self._allowed = scope.holds(self._ids) & (table.lengths[rows] < np.inf)

    def candidates(self, count: int, lanes: list[int] | None = None) -> Ids:
        rows = np.flatnonzero(
            self._allowed if lanes is None else self._allowed & np.isin(self._ids >> LANE_BITS, lanes)
        )
        if len(rows) > count:
            rows = rows[np.argpartition(-self._likeness[rows], count)[:count]]
        return self._ids[rows]

    def likeness(self, passage: int) -> float | None:
        """None if it has no vector yet."""
        row = self._ids.searchsorted(passage)
        embedded = row < len(self._ids) and self._ids[row] == passage and self._allowed[row]
        return float(self._likeness[row]) if embedded else None


def _load(index: Index, model: str, width: int) -> _Table:
    numbers = sorted(index.embedded_lanes(model))
    ids = np.concatenate([np.arange(index.lanes[n].passages) + (n << LANE_BITS) for n in numbers] or [np.empty(0, int)])
    levels, lengths = np.empty((len(ids), width), np.int8), np.empty(len(ids), np.float32)
    position = 0
    for _, content in index.vectors(model):
        block = np.frombuffer(content, np.int8).reshape(-1, width)
        rows = slice(position, position := position + len(block))
        levels[rows], lengths[rows] = block, np.linalg.norm(block.astype(np.float32), axis=1)
    lengths[lengths == 0] = np.inf  # not embedded yet
    return _Table(ids, levels, lengths)
