"""Exact phrases: the same words in the same order, whatever the cue boundaries, case or script."""

from collections.abc import Iterator
from typing import NamedTuple

from vidence.evidence.records import SPEECH
from vidence.search.index import Index, StoredPassage
from vidence.search.passages import Line
from vidence.search.scope import Ids, Scope
from vidence.search.text import terms, tokens

_OPENING_TERMS = 5
"""A long phrase may outrun any one passage, so the index is asked only for its opening."""


class Occurrence(NamedTuple):
    lane: int
    members: list[int]
    offset: int
    """Tokens into the first line, which tells two occurrences in one line apart."""


def passages_opening(index: Index, scope: Scope, phrases: list[str]) -> Ids:
    """These match by stem, and still need `occurrences` to confirm them."""
    return scope.matching(index, (" ".join(terms(phrase)[:_OPENING_TERMS]) for phrase in phrases), every=True)


def lines_from(index: Index, passage: StoredPassage, words: int, before: bool = False) -> dict[int, Line]:
    """A passage's lines, and enough of the speech around it to hold that many more words."""
    members = passage.members
    if index.lanes[passage.lane].info.kind in SPEECH:
        members = list(range(members[0] - words * before, members[-1] + 1 + words))
    return index.lines(passage.lane, members)


def occurrences(index: Index, passage: StoredPassage, phrase: str) -> Iterator[Occurrence]:
    """Those that start in the passage."""
    wanted = tokens(phrase)
    lines = lines_from(index, passage, max(0, len(wanted) - _OPENING_TERMS))
    placed = [
        (token, member, offset) for member, line in lines.items() for offset, token in enumerate(tokens(line.text))
    ]
    words = [token for token, _, _ in placed]
    for first, (token, member, offset) in enumerate(placed):
        if token == wanted[0] and words[first : first + len(wanted)] == wanted and member in passage.members:
            members = list(dict.fromkeys(member for _, member, _ in placed[first : first + len(wanted)]))
            yield Occurrence(passage.lane, members, offset)
