"""Language tags, and telling a text's language."""

import re
from functools import cache
from typing import Any

from vidence.errors import invalid

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
UNSPACED = HAN + "\u3041-\u30fa\u30fc-\u30ff\u0e01-\u0e4e"
"""Character ranges of scripts written without spaces: Han, kana and Thai."""

_TAG = re.compile(r"(?:ai-)?([a-z]{2,3})(?:[-_][a-z0-9-]+)?")
_TWO_LETTER = (
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en eo es et eu fa fi fo fr ga gl gu ha he hi hr ht hu hy "
    "id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my nb ne nl nn no oc pa pl ps pt ro ru "
    "sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh"
)
# Three-letter codes from media containers, and the abbreviations that subtitle groups put in file names.
_OTHER_SPELLINGS = {
    "ar": "ara", "cs": "ces cze", "da": "dan", "de": "deu ger", "el": "ell gre", "en": "eng", "es": "spa",
    "fi": "fin", "fr": "fra fre", "he": "heb iw", "hi": "hin", "id": "ind", "it": "ita", "ja": "jpn", "ko": "kor",
    "nl": "nld dut", "no": "nor", "pl": "pol", "pt": "por", "ru": "rus", "sv": "swe", "th": "tha", "tr": "tur",
    "uk": "ukr", "vi": "vie", "zh": "zho chi chs cht chn cmn", "yue": "yue", "haw": "haw",
}  # fmt: skip
_CODES = {code: code for code in _TWO_LETTER.split()} | {
    spelling: code for code, spellings in _OTHER_SPELLINGS.items() for spelling in spellings.split()
}
_HAN = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3041-\u30fa]")
_UNSPACED_JOINT = re.compile(f"(?<=[{UNSPACED}，。！？、；：])\n(?=[{UNSPACED}])")


def base_language(tag: str | None) -> str | None:
    """`en` for `en-US`, `eng` or `en-orig`; None for anything that is not a language tag."""
    match = _TAG.fullmatch((tag or "").lower())
    return _CODES.get(match[1]) if match else None


def require_language(tag: str | None) -> str | None:
    if tag and not base_language(tag):
        raise invalid(f"{tag!r} is not a language code. Give one such as en or zh.")
    return base_language(tag)


def guess_language(text: str) -> str | None:
    """None when the text is too short or too mixed to tell."""
    if len(_HAN.findall(text)) > max(0.2 * len(text), 10 * len(_KANA.findall(text))):
        return "zh"  # the model splits its vote between Mandarin, Wu and Cantonese
    language, probability = _identifier().classify(text)
    return base_language(language) if probability > 0.8 else None


def has_han(text: str) -> bool:
    return _HAN.search(text) is not None


def simplified(text: str) -> str:
    return str(_simplifier().convert(text))


def running_text(pieces: list[str]) -> str:
    """Join lines with spaces, except between characters of a script that has none."""
    return _UNSPACED_JOINT.sub("", "\n".join(pieces)).replace("\n", " ")


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
