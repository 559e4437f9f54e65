"""The one way out to the web. It holds the proxy, cookies, pacing, retries and address rules."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from yt_dlp import YoutubeDL
from yt_dlp.networking import Request, Response
from yt_dlp.networking._requests import RequestsRH
from yt_dlp.networking.exceptions import CertificateVerifyError, HTTPError, RequestError, TransportError
from yt_dlp.utils import YoutubeDLError

from vidence.errors import Stage, VidenceError
from vidence.settings import Settings
from vidence.sources.cookies import cookies_for
from vidence.sources.pacing import wait_for_turn
from vidence.sources.platforms import Platform, site_of
from vidence.sources.refusals import refusal
from vidence.sources.transport import PrivateAddress, PublicOnlyRH

MAX_PAGE_BYTES = 64 << 20
YOUTUBE_COMMENTS = 50
_TIMEOUT_SECONDS = 20


class Access(NamedTuple):
    settings: Settings
    public_only: bool
    pacing_folder: Path
    retries: int


class Gateway(YoutubeDL):  # type: ignore[misc]
    """One for each platform, so that no cookie jar is ever shared between two."""

    def __init__(self, access: Access, platform: Platform | None) -> None:
        self.access, self.platform = access, platform
        self.last_address = ""
        self._log = _Log()
        self._asking = threading.RLock()
        self._private: PrivateAddress | None = None
        self.cookiejar = cookies_for(platform, access.settings)
        sample = {"comment_sort": ["top"], "max_comments": [str(YOUTUBE_COMMENTS), "all", "0"]}
        super().__init__({
            "logger": self._log, "quiet": True, "noprogress": True, "color": "no_color", "cachedir": False,
            "proxy": access.settings.proxy or None, "socket_timeout": _TIMEOUT_SECONDS, "extractor_retries": 0,
            "compat_opts": {"no-certifi"} if os.environ.get("SSL_CERT_FILE") else set(),
            "js_runtimes": {"deno": {}, "node": {}}, "geo_bypass": False,
            "format": "best*", "check_formats": False, "writesubtitles": True, "getcomments": platform == "youtube",
            "extractor_args": {"youtube": sample},
        })  # fmt: skip

    def build_request_director(self, handlers: Any, preferences: Any = None) -> Any:
        return super().build_request_director([PublicOnlyRH if self.access.public_only else RequestsRH])

    def urlopen(self, request: Request | str) -> Response:
        """What the extractors call: pages and APIs, which are paced and of bounded size."""
        address = self.last_address = request if isinstance(request, str) else request.url
        wait_for_turn(self.access.pacing_folder, site_of(address), self.access.settings.pace_seconds)
        response = self.send(request)
        return _Page(response, response.url, response.headers, response.status)

    def send(self, request: Request | str) -> Response:
        """Tries again after a fault in the connection or the server, and never after a refusal."""
        for pause_seconds in [*(0.5 * 2**attempt for attempt in range(self.access.retries)), None]:
            try:
                return super().urlopen(request)
            except PrivateAddress as error:
                self._private = error
                raise
            except (TransportError, HTTPError) as error:
                refused = isinstance(error, HTTPError) and error.status < 500
                if pause_seconds is None or refused or isinstance(error, CertificateVerifyError):
                    raise
                time.sleep(pause_seconds)
        raise AssertionError("the last attempt returns or raises")

    def page(self, address: str, headers: Mapping[str, str], stage: Stage) -> bytes:
        with self.explaining(stage), self.urlopen(Request(address, headers=headers)) as response:
            return bytes(response.read())

    def destination(self, address: str) -> str:
        """Where a short link leads, whether or not the page there can be had."""
        with self.explaining("source"):
            try:
                with self.urlopen(address) as response:
                    return str(response.url)
            except HTTPError as error:
                if error.response.url == address:
                    raise
                return str(error.response.url)

    @contextmanager
    def extracting(self, stage: Stage = "source") -> Iterator[list[str]]:
        """Around any use of an extractor. Yields the warnings, which fill as it runs."""
        with self._asking:
            warnings = self._log.warnings = []
            self._printed_messages.clear()  # or a warning would be given for the first video only
            self._private = None
            try:
                with self.explaining(stage, warnings):
                    yield warnings
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                raise refusal(error, warnings, stage) from error  # a page that the extractor did not expect

    @contextmanager
    def explaining(self, stage: Stage, warnings: list[str] | None = None) -> Iterator[None]:
        try:
            yield
        except YoutubeDLError as error:
            private = error if isinstance(error, PrivateAddress) else self._private if warnings is not None else None
            if private is None:
                raise refusal(error, warnings or (), stage) from error
            message = (
                f"{private} is a loopback, private or link-local address, which an agent may not fetch. "
                "The operator can allow it with `allow_private_addresses`."
            )
            raise VidenceError("not_allowed", stage, message) from error


class _Page(Response):  # type: ignore[misc]
    def read(self, amt: int | None = None) -> bytes:
        if amt is not None and amt >= 0:
            return bytes(self.fp.read(amt))
        content = bytearray()
        while piece := self.fp.read(1 << 20):
            content += piece
            if len(content) > MAX_PAGE_BYTES:
                raise RequestError(f"the page is over the limit of {MAX_PAGE_BYTES >> 20} MB")
        return bytes(content)


class _Log:
    """yt-dlp's messages hold signed addresses, so none is passed on as it is."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def warning(self, message: str) -> None:
        self.warnings.append(message)

    def debug(self, message: str) -> None:
        pass

    error = debug  # each is raised as well
