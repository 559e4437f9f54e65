"""Text as the index sees it. Records keep their text as found; all folding happens here."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from operator import add

import Stemmer

from vidence.languages import HAN, UNSPACED, has_han, simplified

# Korean has spaces, but its particles stick to words, so it is indexed by syllable too.
_BY_CHARACTER = UNSPACED + "\uac00-\ud7a3"
_WORD = r"[cg]\+\+|[cf]#|\.net\b|\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)*|LETTER+(?:'[a-z]{1,2}\b)?"
TOKEN = re.compile(f"[{_BY_CHARACTER}]|" + _WORD.replace("LETTER", rf"[^\W\d_{_BY_CHARACTER}]"))
_ASCII_TOKEN = re.compile(_WORD.replace("LETTER", "[a-z]"), re.ASCII)  # the same, but twice as fast
_CHARACTER_RUN = re.compile(f"[{_BY_CHARACTER}]+")
_RUN_SPACE = re.compile(rf"(?<=[{_BY_CHARACTER}])\s+(?=[{_BY_CHARACTER}])")
_HAN_WORD = re.compile(f"[{HAN}]+")
# Sounds that accents merge and recognisers confuse: zh/z, ch/c, sh/s, and -ng/-n.
_FUZZY_PINYIN = re.compile("(?<=[zcs])h|(?<=n)g$")
_SAME_LETTER = {
    "’": "'",
    "‘": "'",
    "著": "着",
    "妳": "你",
    "ё": "е",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "æ": "ae",
    "œ": "oe",
}
_stemmers = threading.local()  # they are not safe to share


class _Folding(dict[int, str]):
    """Character by character, so that a word folds the same alone as in a sentence."""

    def __missing__(self, code: int) -> str:
        folded = unicodedata.normalize("NFKC", chr(code)).casefold()
        if "LATIN" in unicodedata.name(chr(code), "") or "GREEK" in unicodedata.name(chr(code), ""):
            folded = "".join(c for c in unicodedata.normalize("NFD", folded) if not unicodedata.combining(c))
        elif has_han(folded):
            folded = simplified(folded)
        elif unicodedata.category(chr(code)) in ("Cf", "Cs"):  # soft hyphens and direction marks
            folded = ""
        self[code] = _SAME_LETTER.get(folded, folded)
        return self[code]


_FOLDING = _Folding()


def fold(text: str) -> str:
    """One spelling across width, case, accents, and Simplified and Traditional Chinese."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).translate(_FOLDING)


def tokens(text: str) -> list[str]:
    """Folded words, or single characters where a script has no words to go by."""
    folded = fold(text)
    return (_ASCII_TOKEN if folded.isascii() else TOKEN).findall(folded)


def character_pairs(text: str) -> list[str]:
    if text.isascii():
        return []
    runs = _CHARACTER_RUN.findall(_RUN_SPACE.sub("", fold(text)))
    return [pair for run in runs for pair in map(add, run, run[1:])]


def is_character(token: str) -> bool:
    return _CHARACTER_RUN.match(token) is not None


@lru_cache(maxsize=200_000)
def stem(token: str) -> str:
    """The term that the index holds for a token."""
    language = "russian" if "а" <= token[0] <= "я" else "english"
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, Stemmer.Stemmer(language, 0))
    stemmer = getattr(_stemmers, language)
    term: str = stemmer.stemWord(token[:64])
    if language == "russian":  # it cuts a bare noun such as "прилив" further than its inflections
        term = stemmer.stemWord(term)
    return term.replace("'", "").replace(",", "")


def terms(text: str) -> list[str]:
    return list(map(stem, tokens(text)))


def sound(term: str) -> str | None:
    """A key that is equal for terms that sound alike: toneless pinyin for Han characters, else Metaphone."""
    if term.isascii():
        import jellyfish

        return jellyfish.metaphone(term) or None if term.isalpha() else None
    return " ".join(map(_pinyin, term)) if _HAN_WORD.fullmatch(term) else None


@cache
def _pinyin(character: str) -> str:
    from pypinyin import lazy_pinyin

    return _FUZZY_PINYIN.sub("", lazy_pinyin(character)[0])
