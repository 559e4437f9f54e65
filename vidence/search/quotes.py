"""Checking a quotation against what was really said and shown."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Literal, NamedTuple

import msgspec

from vidence.errors import invalid
from vidence.evidence.records import Kind
from vidence.search.clues import ClueMaker
from vidence.search.coverage import Searched, searched
from vidence.search.index import Index
from vidence.search.keywords import Keywords
from vidence.search.moments import Excerpt, Moment, moment_of
from vidence.search.numbers import is_number_word
from vidence.search.phrases import lines_from, passages_opening
from vidence.search.scope import Filters, Scope, scope_of
from vidence.search.text import TOKEN, fold, is_character, tokens

TIME_SLACK_SECONDS = 5.0
_LEAST_LIKENESS = 0.6
_EXACT_CANDIDATES = 300
_NEAR_CANDIDATES = 12
_MOST_MATCHES = 3
# Unlike search, this counts the signs that change what a number means.
_STRICT_TOKEN = re.compile(rf"{TOKEN.pattern}|[%$€£¥₹<>≤≥=≠]|(?<![a-z\d])[-−](?=\d)|(?<=\d)[/:](?=\d)")
_NEGATION = re.compile(r"not|no|never|non|cannot|without|hardly|\w+n't|[不没无未别非勿]")


class QuoteMatch(msgspec.Struct, omit_defaults=True):
    moment: Moment
    differences: list[str] = []


class QuoteReply(msgspec.Struct, omit_defaults=True):
    verdict: Literal["exact", "near", "elsewhere", "not_found"]
    explanation: str
    matches: list[QuoteMatch]
    searched: Searched


class _Found(NamedTuple):
    excerpt: Excerpt
    likeness: float
    differences: list[str]


def verify_quote(
    index: Index, text: str, video: str | None, seconds: float | None, model: str, kinds: frozenset[Kind]
) -> QuoteReply:
    if not tokens(text):
        raise invalid("The quotation has no words to check.")
    everywhere = Filters(kinds=kinds)
    claimed = [msgspec.structs.replace(everywhere, videos=frozenset([video] if video else []))]
    if seconds is not None:
        window = {"start_seconds": seconds - TIME_SLACK_SECONDS, "end_seconds": seconds + TIME_SLACK_SECONDS}
        claimed.insert(0, msgspec.structs.replace(claimed[0], **window))
    scopes = [scope_of(index, filters) for filters in dict.fromkeys([*claimed, everywhere])]
    looked_at = searched(index, scopes[0], model)

    def reply(verdict: Literal["exact", "near", "elsewhere"], explanation: str, found: list[_Found]) -> QuoteReply:
        matches = [
            QuoteMatch(moment_of(index, [one.excerpt], ["words" if one.differences else "phrase"]), one.differences)
            for one in found[:_MOST_MATCHES]
        ]
        return QuoteReply(verdict, explanation, matches, looked_at)

    near: list[tuple[Scope, list[_Found]]] = []
    for scope in scopes:
        # Words misquoted from the named video are not excused by some other video having said them.
        if near and video and not scope.filters.videos:
            break
        found = _found_in(index, scope, text)
        if exact := [one for one in found if not one.differences]:
            if scope is scopes[0]:
                return reply("exact", "These words are in the evidence.", exact)
            place = "at another time" if scope.filters in claimed else "in another video"
            return reply("elsewhere", f"These words are in the evidence, but {place}.", exact)
        if found and scope.filters in claimed:
            near.append((scope, found))
    for scope, found in near:
        place = "" if scope is scopes[0] else ", and at another time"
        return reply("near", f"The evidence has similar words, but not the same{place}. Quote the real ones.", found)
    return QuoteReply("not_found", "Nothing like these words is in the evidence that was searched.", [], looked_at)


def _found_in(index: Index, scope: Scope, text: str) -> list[_Found]:
    """The closest first."""
    wanted = _STRICT_TOKEN.findall(fold(text))
    similar = Keywords(index, scope, ClueMaker(index, mishearing=False).clues(text)).candidates(_NEAR_CANDIDATES)
    ids = [*passages_opening(index, scope, [text])[:_EXACT_CANDIDATES].tolist(), *similar.tolist()]
    distinct: dict[tuple[int, str], _Found] = {}
    for passage in index.passages(ids):
        lines = list(lines_from(index, passage, len(wanted) // 2 + 2, before=True).values())
        placed = [(token, n) for n, line in enumerate(lines) for token in _STRICT_TOKEN.findall(fold(line.text))]
        heard = [token for token, _ in placed]
        for first, end in _places(wanted, heard):
            excerpt = Excerpt(index.lanes[passage.lane], lines[placed[first][1] : placed[end - 1][1] + 1])
            if excerpt.span[0] > scope.filters.end_seconds or excerpt.span[1] < scope.filters.start_seconds:
                continue
            first, end = _with_what_changes_the_sense(first, end, placed, excerpt)
            matcher = SequenceMatcher(None, wanted, heard[first:end], autojunk=False)
            found = _Found(
                excerpt._replace(lines=lines[placed[first][1] : placed[end - 1][1] + 1]),
                matcher.ratio(),
                [
                    f'quoted "{_shown(wanted[a:b])}", evidence has "{_shown(heard[first + c : first + d])}"'
                    for change, a, b, c, d in matcher.get_opcodes()
                    if change != "equal"
                ],
            )
            key = passage.lane, found.excerpt.lines[0].record
            if found.likeness >= _LEAST_LIKENESS and (key not in distinct or distinct[key].likeness < found.likeness):
                distinct[key] = found
    ordered = sorted(distinct.values(), key=lambda found: -found.likeness)
    return list(takewhile(lambda found: found.likeness >= ordered[0].likeness - 0.05, ordered))


def _places(wanted: list[str], heard: list[str]) -> Iterator[tuple[int, int]]:
    """Every exact occurrence or, failing any, the stretch that is most like the quotation."""
    size = len(wanted)
    exact = [first for first, token in enumerate(heard) if token == wanted[0] and heard[first : first + size] == wanted]
    yield from ((first, first + size) for first in exact)
    anchor = SequenceMatcher(None, wanted, heard, autojunk=False).find_longest_match()
    if not exact and anchor.size:
        slack = 2 + size // 3
        low = max(0, anchor.b - anchor.a - slack)
        blocks = SequenceMatcher(
            None, wanted, heard[low : low + size + 2 * slack], autojunk=False
        ).get_matching_blocks()
        head, tail = blocks[0], blocks[-2]
        yield max(0, low + head.b - head.a), min(len(heard), low + tail.b + size - tail.a)


def _with_what_changes_the_sense(first: int, end: int, placed: list[tuple[str, int]], at: Excerpt) -> tuple[int, int]:
    """A quotation cut just after "not", or in the middle of a number, is not what was said."""

    def joins(inside: int, outside: int) -> bool:
        if not 0 <= outside < len(placed) or (at.lane.info.kind == "ocr" and placed[inside][1] != placed[outside][1]):
            return False
        word, neighbour = placed[inside][0], placed[outside][0]
        number = (is_number_word(word) or word[0].isdigit()) and (is_number_word(neighbour) or neighbour in "-−/:%")
        return number or (neighbour == "not" if outside > inside else _NEGATION.fullmatch(neighbour) is not None)

    return first - joins(first, first - 1), end + joins(end - 1, end)


def _shown(words: list[str]) -> str:
    return ("" if all(map(is_character, words)) else " ").join(words)
