"""Why a site would not give something, and what to do about it."""

import re
from collections.abc import Sequence

from yt_dlp.networking.exceptions import HTTPError, RequestError
from yt_dlp.utils import GeoRestrictedError, UnsupportedError

from vidence.addresses import redacted
from vidence.errors import BLOCKS, Code, Stage, VidenceError

# In this order: a bot check also says "sign in", and a throttled video is also called "unavailable".
_SIGNS: dict[Code, str] = {
    "rate_limited": r"http error (429|412)|rate.limit|try later|too many requests|by server \(\d+\)",
    "too_large": r"the page is over the limit",
    "network": r"http error 5\d\d|network is unreachable|temporarily unavailable",
    "blocked": r"not a bot|captcha",
    "region_locked": r"(?<!deleted or )geo.?restrict|(in|from) your (country|location|region)",
    "login_required": r"http error 401|sign in|log ?in|logged in|registered users|supporter-only|members|private video",
    "unsupported": r"unsupported url|\bdrm\b|live event will begin|premieres in|not currently live",
    "removed": r"http error (404|410)|deleted|removed|unavailable|terminated|does not exist|no longer available",
}
_ADVICE: dict[Code, str] = {
    "rate_limited": "The site is limiting requests. Wait an hour, then ask again: finished work is kept.",
    "blocked": "The site has blocked this request. Try later, or set a proxy or the platform's cookies.",
    "region_locked": "The video is not offered in this region. Set a proxy in one where it is.",
    "login_required": "The video needs an account. The operator can set the platform's cookies in the settings.",
    "unsupported": "No video can be read at this address. If it plays in a browser, upgrade yt-dlp.",
    "removed": "The video is gone. Check the address in a browser.",
    "too_large": "This address gives no ordinary page.",
    "network": "The site could not be reached. Check the connection and the proxy setting.",
}
_NOISE = re.compile(
    r"^ERROR: (\[[^\]]+\] ([^\s:]+: )?)?|;? ?(please report this issue|Use --|See  ?http|\(caused by).*", re.S
)


def refusal(error: BaseException, warnings: Sequence[str] = (), stage: Stage = "source") -> VidenceError:
    """yt-dlp has no classes for most causes, and sometimes names the real one only in a warning."""
    causes = _chain(error)
    said = _NOISE.sub("", str(error)).strip(" .\n")[:300]
    code = _by_sign(said)
    if code in (None, "removed") and (hidden := _by_sign(" ".join(warnings))) in BLOCKS:
        code = hidden
    elif any(isinstance(cause, GeoRestrictedError) for cause in causes):
        code = "region_locked"
    elif any(isinstance(cause, UnsupportedError) for cause in causes):
        code = "unsupported"
    elif any(isinstance(cause, HTTPError) and cause.status == 403 for cause in causes):
        code = code or "blocked"
    elif code is None:
        code = "network" if any(isinstance(cause, RequestError) for cause in causes) else "unsupported"
    assert code is not None
    return VidenceError(code, stage, f"{_ADVICE[code]} ({redacted(said)})", retry=code in (*BLOCKS, "network"))


def _by_sign(text: str) -> Code | None:
    text = re.sub(r"https?://\S+", "", text.lower())
    return next((code for code, sign in _SIGNS.items() if re.search(sign, text)), None)


def _chain(error: BaseException) -> list[BaseException]:
    causes = [error]
    while len(causes) < 8 and (deeper := getattr(causes[-1], "cause", None) or causes[-1].__context__):
        if not isinstance(deeper, BaseException):
            break
        causes.append(deeper)
    return causes
