"""Numbers in digits and in words, English and Chinese."""

from collections.abc import Iterator

_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
_TENS = dict(zip(range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety".split(), strict=True))
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_HAN_DIGITS = "零一二三四五六七八九"
_HAN_SCALES = {10**8: "亿", 10**4: "万", 1000: "千", 100: "百", 10: "十"}
_VALUE = {word: value for value, word in [*enumerate(_ONES), *_TENS.items(), *enumerate(_HAN_DIGITS)]} | {
    "两": 2,
    "〇": 0,
}
_SCALE = {word: value for value, word in [*_SCALES.items(), *_HAN_SCALES.items()]}


def spellings(digits: str) -> list[str]:
    """The ways that a number such as 25, 1999 or 3.5 is said."""
    whole, _, fraction = digits.replace(",", "").partition(".")
    if not (whole.isdecimal() and len(whole) <= 12 and (fraction.isdecimal() or not fraction)):
        return []
    number = int(whole)
    english, chinese = _in_english(number), _in_chinese(number)
    chinese = chinese.removeprefix("一") if chinese.startswith("一十") else chinese
    if fraction:
        said = " ".join(_ONES[int(digit)] for digit in fraction)
        return [f"{english} point {said}", f"{chinese}点{_digit_by_digit(fraction)}"]
    found = [english, english.replace("hundred ", "hundred and "), chinese]
    if chinese[0] == "二" and chinese[1:2] != "十":
        found.append("两" + chinese[1:])
    if 1100 <= number < 2100:  # as a year
        found += [_digit_by_digit(whole), _digit_by_digit(whole).replace("零", "〇")]
        found += [f"{_in_english(number // 100)} {_in_english(number % 100)}"] * (number % 100 >= 10)
    return list(dict.fromkeys(found))


def spelt_numbers(tokens: list[str]) -> Iterator[tuple[range, str]]:
    """Each run of tokens that spells a number, with its digits."""
    first = 0
    while first < len(tokens):
        last = first
        while last < len(tokens) and is_number_word(tokens[last]):
            last += 1
            joined = tokens[last - 1] == "hundred" and tokens[last : last + 1] == ["and"]
            last += joined and any(token in _VALUE for token in tokens[last + 1 : last + 2])
        if last > first:
            yield range(first, last), _digits([token for token in tokens[first:last] if token != "and"])
        first = last + 1


def _digits(words: list[str]) -> str:
    """Groups that cannot be added up are written one after another: "nineteen ninety nine", 二零二四."""
    written = ""
    parts: list[int] = []
    for word in words:
        if word in _SCALE:
            smaller = [part for part in parts if part < _SCALE[word]]
            parts = [part for part in parts if part >= _SCALE[word]] + [(sum(smaller) or 1) * _SCALE[word]]
        elif not parts or (parts[-1] >= 10 and parts[-1] % (10 if _VALUE[word] < 10 else 100) == 0):
            parts += [_VALUE[word]] if _VALUE[word] or not parts else []
        else:
            written, parts = written + str(sum(parts)), [_VALUE[word]]
    return written + str(sum(parts))


def _in_english(number: int) -> str:
    if number < 20:
        return _ONES[number]
    scale = next((scale for scale in _SCALES if number >= scale), 10)
    count, rest = divmod(number, scale)
    head = _TENS[count * 10] if scale == 10 else f"{_in_english(count)} {_SCALES[scale]}"
    return f"{head} {_in_english(rest)}" if rest else head


def _in_chinese(number: int) -> str:
    if number < 10:
        return _HAN_DIGITS[number]
    scale = next(scale for scale in _HAN_SCALES if number >= scale)
    count, rest = divmod(number, scale)
    tail = "零" * (rest < scale // 10) + _in_chinese(rest) if rest else ""
    return _in_chinese(count) + _HAN_SCALES[scale] + tail


def _digit_by_digit(digits: str) -> str:
    return "".join(_HAN_DIGITS[int(digit)] for digit in digits)


def is_number_word(token: str) -> bool:
    return token in _VALUE or token in _SCALE
