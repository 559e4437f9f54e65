"""Topic sections for a video without chapters, cut where its vocabulary changes most (after TextTiling)."""

import math
from collections import Counter
from itertools import groupby, pairwise

import msgspec

from vidence.evidence.records import Record
from vidence.languages import has_han
from vidence.search import stopwords
from vidence.search.text import fold, is_character, stem, tokens
from vidence.timecodes import citation

_MOST_BLOCKS = 240
_SHORTEST_BLOCK_SECONDS = 15.0
_MOST_SECTIONS = 16
_KEY_TERMS = 6
_NOUN_TAGS = ("n", "vn", "eng")


class Section(msgspec.Struct):
    start_seconds: float
    end_seconds: float
    citation: str
    key_terms: list[str]


def outline(records: list[Record]) -> list[Section]:
    """`records` are speech and screen text, in time order."""
    if not records:
        return []
    length = max(record.span[1] for record in records)
    block_seconds = max(_SHORTEST_BLOCK_SECONDS, length / _MOST_BLOCKS)
    blocks = [list(group) for _, group in groupby(records, key=lambda record: record.span[0] // block_seconds)]
    words = [_topic_words(" ".join(record.text for record in block)) for block in blocks]
    spellings = Counter(word for block in words for word in block)
    commonest = {stem(word): word for word, _ in reversed(spellings.most_common())}
    counts = [Counter(map(stem, block)) for block in words]
    spread = Counter(term for block in counts for term in block)
    rarity = {term: math.log(1 + len(blocks) / blocks_with_it) for term, blocks_with_it in spread.items()}

    sections = min(_MOST_SECTIONS, round(math.sqrt(length / 40)))
    cuts = [0, *_cuts(counts, rarity, sections), len(blocks)]
    starts = [*(blocks[cut][0].span[0] for cut in cuts[:-1]), length]
    whole = _summed(counts)
    found = []
    for (first, end), times in zip(pairwise(cuts), pairwise(starts), strict=True):
        here = _summed(counts[first:end])
        merit = {term: math.log(1 + n) * math.log(1 + n / whole[term]) * (n > 1 or 0.5) for term, n in here.items()}
        key_terms = [commonest[term] for term in sorted(merit, key=lambda term: -merit[term])[:_KEY_TERMS]]
        found.append(Section(*times, citation(*times), key_terms))
    return found


def _cuts(counts: list[Counter[str]], rarity: dict[str, float], sections: int) -> list[int]:
    reach = max(1, len(counts) // (2 * max(1, sections)))

    def likeness(cut: int) -> float:
        before, after = _summed(counts[max(0, cut - reach) : cut]), _summed(counts[cut : cut + reach])
        shared = sum(math.sqrt(before[term] * after[term]) * rarity[term] for term in before.keys() & after.keys())
        sizes = [sum(count * rarity[term] for term, count in side.items()) for side in (before, after)]
        return shared / math.sqrt(sizes[0] * sizes[1] + 1)

    chosen: list[int] = []
    for cut in sorted(range(reach, len(counts) - reach + 1), key=likeness):
        if len(chosen) < sections - 1 and all(abs(cut - other) > reach for other in chosen):
            chosen.append(cut)
    return sorted(chosen)


def _summed(counts: list[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for block in counts:
        total.update(block)
    return total


def topic_phrases(text: str) -> list[str]:
    """Its topic words, and each two of them that stand side by side."""
    words, folded = _topic_words(text), " ".join(fold(text).split())
    pairs = (one + ("" if has_han(one) else " ") + other for one, other in pairwise(words))
    return [*words, *(pair for pair in pairs if pair in folded)]


def _topic_words(text: str) -> list[str]:
    words = [word for word in tokens(text) if len(word) > 2 and not word[0].isdigit() and "'" not in word]
    if has_han(text):
        import rjieba

        tagged = rjieba.tag(fold(text))
        words += [word for word, tag in tagged if len(word) > 1 and tag.startswith(_NOUN_TAGS) and is_character(word)]
    return [word for word in words if word not in stopwords.ENGLISH and word not in stopwords.CHATTER]
