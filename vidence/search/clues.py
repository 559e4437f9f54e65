"""What to look for: a query's words, each with its weight and the other ways it may have been written down."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_lowercase
from typing import Literal, NamedTuple

from vidence.search import stopwords
from vidence.search.index import Index
from vidence.search.numbers import spellings, spelt_numbers
from vidence.search.text import is_character, sound, stem, terms, tokens

How = Literal["words", "number", "split_or_joined", "spelling", "sound", "phrase", "meaning"]


_MOST_TOKENS = 120
_MOST_FORMS = 8
_STOPWORD_WEIGHT = 0.1
_CHARACTER_WEIGHT = 0.5
_NEIGHBOURS_WEIGHT = 0.25
_UNKNOWN_PAIR_WEIGHT = 0.3
_WORTH: dict[How, float] = {"number": 0.95, "split_or_joined": 0.9, "spelling": 0.7, "sound": 0.7}


class Form(NamedTuple):
    phrase: str
    """Terms, parted by spaces."""
    worth: float
    how: How
    passages: int
    """At most this many hold it."""


@dataclass
class Clue:
    weight: float
    forms: list[Form]
    """The best first, which is the query's own."""
    bonus: bool = False
    """Two words side by side: good to find, but a passage without it still covers the query."""

    @property
    def passages(self) -> int:
        return sum(form.passages for form in self.forms)

    def found_in(self, spaced_terms: str) -> tuple[Form, int] | None:
        """Its best form there, and how often that stands."""
        for form in self.forms:
            if count := spaced_terms.count(f" {form.phrase} "):
                return form, count
        return None


class ClueMaker:
    def __init__(self, index: Index, mishearing: bool) -> None:
        self._index, self._mishearing = index, mishearing
        self._total = index.remembered("total", lambda: sum(lane.passages for lane in index.lanes.values()))

    def clues(self, text: str) -> list[Clue]:
        words = tokens(text)[:_MOST_TOKENS]
        stems, minor = list(map(stem, words)), _minor(words)
        pairs = {i: a + b for i, (a, b) in enumerate(pairwise(words)) if is_character(a) and is_character(b)}
        known = self._index.frequencies([*stems, *pairs.values()])
        singles = [
            self._clue(
                term, known, (_STOPWORD_WEIGHT if small else 1) * (_CHARACTER_WEIGHT if is_character(term) else 1)
            )
            for term, small in zip(stems, minor, strict=True)
        ]
        doubles = {
            i: self._clue(pair, known, _STOPWORD_WEIGHT if minor[i] or minor[i + 1] else 1) for i, pair in pairs.items()
        }
        bonuses = [
            Clue(_NEIGHBOURS_WEIGHT * (a.weight + b.weight), [Form(f"{stems[i]} {stems[i + 1]}", 1, "words", 0)], True)
            for i, (a, b) in enumerate(pairwise(singles))
            if i not in pairs and stems[i] in known and stems[i + 1] in known
        ]
        if self._mishearing:
            for span, phrases, how in self._other_forms(words, minor, known):
                inside = [*(singles[i] for i in span), *(doubles[i] for i in span[:-1] if i in doubles)]
                self._add_forms(inside, phrases, how)
            for i, clue in doubles.items():
                # The catalog knows most characters' sounds, which spares a cold search from loading pypinyin.
                syllables = [self._index.sound_of(character) or sound(character) or "" for character in pairs[i]]
                if not (minor[i] or minor[i + 1]):
                    alike = self._index.sounding(" ".join(syllables))
                    self._add_forms([clue], sorted(alike, key=lambda pair: -_shared(pair, pairs[i])), "sound")
        for clue in doubles.values():
            if not clue.passages:  # most likely two characters that merely meet between words
                clue.weight *= _UNKNOWN_PAIR_WEIGHT
        names = [*stems, *pairs.values(), *(clue.forms[0].phrase for clue in bonuses)]
        return list(dict(zip(names, [*singles, *doubles.values(), *bonuses], strict=True)).values())

    def _rarity(self, passages: int) -> float:
        # The padding keeps a tiny library from finding every word common.
        return max(0.5, math.log((self._total + 20) / (passages + 1)))

    def _clue(self, term: str, known: dict[str, int], importance: float) -> Clue:
        passages = known.get(term, 0)
        return Clue(importance * self._rarity(passages), [Form(term, 1, "words", passages)])

    def _add_forms(self, clues: list[Clue], phrases: list[str], how: How) -> None:
        known = self._index.frequencies({term for phrase in phrases for term in phrase.split()})
        for clue in clues:
            own = self._rarity(clue.forms[0].passages) if clue.forms[0].passages else 0
            for phrase in phrases:
                passages = min(known.get(term, 0) for term in phrase.split())
                if passages and len(clue.forms) < _MOST_FORMS and all(f.phrase != phrase for f in clue.forms):
                    # A common word is weak evidence for the rare one that it sounds like.
                    trust = min(1, self._rarity(passages) / own) if own and how == "sound" else 1
                    clue.forms.append(Form(phrase, _WORTH[how] * trust, how, passages))
            clue.forms.sort(key=lambda form: -form.worth)

    def _other_forms(
        self, words: list[str], minor: list[bool], known: dict[str, int]
    ) -> Iterator[tuple[range, list[str], How]]:
        for span, digits in spelt_numbers(words):
            if len(span) > 1 or not is_character(words[span[0]]):  # a lone 一 is seldom a number
                yield span, [digits], "number"
        for i, word in enumerate(words):
            if word[0].isdigit():
                yield range(i, i + 1), [" ".join(terms(spelt)) for spelt in spellings(word)], "number"
            if minor[i] or not _is_latin(word):
                continue
            halves = [(word[:cut], word[cut:]) for cut in range(2, len(word) - 1)] if len(word) >= 5 else []
            yield range(i, i + 1), [f"{stem(a)} {stem(b)}" for a, b in halves], "split_or_joined"
            if stem(word) not in known and len(word) >= 5:
                yield range(i, i + 1), self._respellings(word), "spelling"
            if len(word) >= 6 or stem(word) not in known:
                yield range(i, i + 1), self._sound_alikes(word, 0.8 if stem(word) in known else 0.6), "sound"
            if len(word) >= 6 and known.get(stem(word), 0) < 0.01 * self._total + 5:
                yield range(i, i + 1), list(self._sound_alike_halves(halves)), "sound"
            if i + 1 < len(words) and _is_latin(words[i + 1]):
                joined = word + words[i + 1]
                yield range(i, i + 2), [stem(joined)], "split_or_joined"
                if len(joined) >= 7 and not minor[i + 1]:
                    alikes = [term for term in self._sound_alikes(joined, 0.7) if len(term) > len(word) + 2]
                    yield range(i, i + 2), [term for term in alikes if len(term) > len(words[i + 1]) + 1], "sound"

    def _respellings(self, word: str) -> list[str]:
        """Known terms one slip of the fingers away, the commonest first."""
        cuts = [(word[:cut], word[cut:]) for cut in range(len(word) + 1)]
        slips = {
            head + letter + tail[skip:] for head, tail in cuts for letter in ["", *ascii_lowercase] for skip in (0, 1)
        }
        slips |= {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1}
        known = self._index.frequencies({stem(slip) for slip in slips if slip[0] == word[0]})
        return sorted(known, key=lambda term: -known[term])[:3]

    def _sound_alikes(self, word: str, least_likeness: float) -> list[str]:
        """Metaphone drops vowels and is far too generous alone, so the spellings must be close too."""
        term = stem(word)
        alike = self._index.sounding(key) if (key := sound(term)) else {}
        likeness = {other: _likeness(term, other) for other in alike if other != term}
        return sorted((other for other in likeness if likeness[other] >= least_likeness), key=lambda o: -likeness[o])[
            :3
        ]

    def _sound_alike_halves(self, halves: list[tuple[str, str]]) -> Iterator[str]:
        """As in "pie torch": one half is a real word, and the other sounds right."""
        real = self._index.frequencies(stem(half) for pair in halves for half in pair if len(half) >= 4)
        for head, tail in halves:
            if stem(tail) in real:
                yield from (f"{alike} {stem(tail)}" for alike in self._sound_alikes(head.replace("y", "i"), 0.6))
            if stem(head) in real and len(tail) > 2:
                yield from (f"{stem(head)} {alike}" for alike in self._sound_alikes(tail, 0.6))


def _minor(words: list[str]) -> list[bool]:
    minor = [word in stopwords.ENGLISH for word in words]
    for match in stopwords.CHINESE.finditer("".join(word if is_character(word) else " " for word in words)):
        minor[match.start() : match.end()] = [True] * len(match[0])
    return minor


def _is_latin(word: str) -> bool:
    return word.isascii() and word.isalpha() and len(word) <= 30


def _likeness(one: str, other: str) -> float:
    from jellyfish import damerau_levenshtein_distance

    return 1 - damerau_levenshtein_distance(one.replace("y", "i"), other.replace("y", "i")) / max(len(one), len(other))


def _shared(pair: str, other: str) -> int:
    return (pair[0] == other[0]) + (pair[1] == other[1])
