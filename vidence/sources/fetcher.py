"""Requests for one video's media, whose signed addresses expire and are renewed."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from yt_dlp.networking import Request
from yt_dlp.networking.exceptions import HTTPError, TransportError

from vidence.sources.offers import Format
from vidence.sources.refusals import refusal
from vidence.sources.web import Page, Web

T = TypeVar("T")

_EXPIRED = (401, 403, 404, 410)
_LONGEST_WAIT_SECONDS = 30.0


class Resource(NamedTuple):
    url: str
    byte_range: str | None = None


class _Expired(Exception):
    pass


class Fetcher:
    def __init__(self, web: Web, page: Page) -> None:
        self.page, self._web = page, web
        self.name = page.offer.title or page.offer.id
        self._renewing = threading.Lock()

    def current(self, chosen: Format) -> Format:
        """The same format, with the latest address."""
        return next((one for one in self.page.offer.formats if one.format_id == chosen.format_id), chosen)

    def persist(self, download: Callable[[], T]) -> T:
        """Run `download` again if the connection breaks, and once more after renewing the addresses."""
        page, retries, renewed = self.page, self.page.gateway.access.retries, False
        while True:
            try:
                return download()
            except TransportError as error:
                if not retries:
                    raise refusal(error) from error
                retries -= 1
            except _Expired as expired:
                if renewed:
                    raise expired.args[0] from None
                with self._renewing:
                    if self.page is page:
                        self.page = self._web.reopen(page.address, page.offer.video_id)
                renewed = True

    def open(self, chosen: Format, resource: Resource) -> Any:
        """Use it inside `persist`."""
        gateway, current = self.page.gateway, self.current(chosen)
        # YouTube refuses media until an advert could have been watched.
        time.sleep(min(max(0.0, (current.available_at or 0) - time.time()), _LONGEST_WAIT_SECONDS))
        headers = current.http_headers | {"Accept-Encoding": "identity"}
        if resource.byte_range:
            headers["Range"] = resource.byte_range
        with gateway.explaining("source"):
            try:
                return gateway.send(Request(resource.url, headers=headers))
            except HTTPError as error:
                if error.status in _EXPIRED:
                    raise _Expired(refusal(error)) from error
                raise
