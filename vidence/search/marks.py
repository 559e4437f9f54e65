"""Which words of a quote a query matched, for highlighting."""

import re
from itertools import groupby

from vidence.languages import UNSPACED
from vidence.search import stopwords
from vidence.search.text import character_pairs, fold, is_character, stem, terms, tokens

_PIECE = re.compile(rf"[{UNSPACED}\uac00-\ud7a3]|(?:[^\W{UNSPACED}\uac00-\ud7a3]|['’+#](?<=[\w+].))+|.", re.DOTALL)


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """The whole text in runs, each with whether it matched. A Han character counts as part of a matching pair."""
    asked = tokens(query)
    words = {stem(token) for token in asked if token not in stopwords.ENGLISH} or set(map(stem, asked))
    pairs, pieces = set(character_pairs(query)), _PIECE.findall(text)
    alone = {token for token in asked if is_character(token) and not any(token in pair for pair in pairs)}
    folded = ["", *map(fold, pieces), ""]

    def matches(place: int) -> bool:
        before, piece, after = folded[place : place + 3]
        if is_character(piece):
            return piece in alone or before + piece in pairs or piece + after in pairs
        return bool(words.intersection(terms(piece)))

    runs = groupby(range(len(pieces)), matches)
    return [("".join(pieces[place] for place in run), is_match) for is_match, run in runs]
