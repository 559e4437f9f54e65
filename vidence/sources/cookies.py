"""A platform's cookies, when the operator has configured some. They are only ever read."""

import io
import re
from pathlib import Path

from yt_dlp.cookies import YoutubeDLCookieJar, extract_cookies_from_browser

from vidence.errors import invalid
from vidence.settings import Settings
from vidence.sources.platforms import DOMAINS, Platform

_BROWSER = "browser:"


def cookies_for(platform: Platform | None, settings: Settings) -> YoutubeDLCookieJar:
    """Only that platform's own cookies, whatever else the file or browser holds, and only for HTTPS."""
    jar = YoutubeDLCookieJar()
    source = {"youtube": settings.youtube_cookies, "bilibili": settings.bilibili_cookies, None: ""}[platform]
    if not (platform and source):
        return jar
    domain, fault = DOMAINS[platform][0], f"The setting {platform}_cookies cannot be used"
    try:
        found = _from_browser(source) if source.startswith(_BROWSER) else _from_file(Path(source).expanduser())
    except (OSError, ValueError) as error:
        # Another error's own words might quote a cookie.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
        raise invalid(f"{fault}: {source} could not be read ({cause}).") from None
    for cookie in found:
        if f".{cookie.domain}".endswith(f".{domain}"):
            cookie.secure = True
            jar.set_cookie(cookie)
    if not len(jar):
        raise invalid(f"{fault}: {source} has no cookies for {domain}. Export them in the Netscape format.")
    return jar


def _from_browser(source: str) -> YoutubeDLCookieJar:
    browser, _, profile = source.removeprefix(_BROWSER).partition(":")
    return extract_cookies_from_browser(browser.lower(), profile or None)


def _from_file(path: Path) -> YoutubeDLCookieJar:
    """yt-dlp prints any line that it cannot read, so it is given only sound ones."""
    rows = (line.split("\t") for line in path.read_text("utf-8-sig").splitlines())
    sound = [row for row in rows if len(row) == 7 and re.fullmatch(r"([0-9]+(\.[0-9]+)?)?", row[4])]
    for row in sound:
        row[1] = "TRUE" if row[0].removeprefix("#HttpOnly_").startswith(".") else "FALSE"  # exporters get this wrong
    jar = YoutubeDLCookieJar()
    jar.load(io.StringIO("\n".join(["# Netscape HTTP Cookie File", *map("\t".join, sound), ""])))
    return jar
