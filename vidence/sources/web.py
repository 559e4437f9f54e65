"""From an address to what is there: one video, or a collection of addresses."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from yt_dlp.utils import PlaylistEntries

from vidence.addresses import host_of, redacted, storable
from vidence.errors import VidenceError, invalid
from vidence.sources.gateway import Access, Gateway
from vidence.sources.offers import Offer
from vidence.sources.platforms import Platform, plain_link, platform_id, platform_of
from vidence.sources.refusals import refusal

BILIBILI_HEADERS = {"Referer": "https://www.bilibili.com/"}
_SHORT_LINK_HOSTS = ("b23.tv", "bili2233.cn")
_MOST_HANDOVERS = 5


class Part(msgspec.Struct):
    page: int
    part: str = ""
    duration: float | None = None


@dataclass
class Page:
    """One video, as its extractor saw it."""

    address: str
    gateway: Gateway
    offer: Offer
    captions_refusal: VidenceError | None = None
    """Why captions that exist are not among those offered."""
    sample_comments: Callable[[], dict[str, Any]] | None = None


class Member(NamedTuple):
    address: str
    title: str | None
    duration_seconds: float | None
    page: Page | None = None
    """Set when it has no address of its own, as one of several videos on a page."""


class Collection(NamedTuple):
    title: str
    members: list[Member]
    has_more: bool


class Web:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._gateways: dict[Platform | None, Gateway] = {}

    def gateway(self, address: str) -> Gateway:
        platform = platform_of(address)
        if platform not in self._gateways:
            self._gateways[platform] = Gateway(self._access, platform)
        return self._gateways[platform]

    def _resolved(self, address: str) -> str:
        if not (host_of(address) and re.match("https?://", address, re.IGNORECASE)):
            raise VidenceError("unsupported", "source", f"{redacted(address)[:200]} is not an http or https address.")
        if host_of(address) in _SHORT_LINK_HOSTS and not platform_id(address):
            address = self.gateway(address).destination(address)
            if platform_of(address) != "bilibili" or host_of(address) in _SHORT_LINK_HOSTS:
                raise VidenceError(
                    "removed", "source", "That short link does not lead to Bilibili. It may have expired."
                )
        return plain_link(address)

    def open(self, address: str, limit: int = 1) -> Page | Collection:
        """No media is downloaded. `limit` bounds a collection's members."""
        first = address
        for _ in range(_MOST_HANDOVERS):
            address = self._resolved(address)
            self._require_part(address)
            gateway = self.gateway(address)
            found, warnings, captions_refusal = _extracted(gateway, address)
            kind = found.get("_type", "video")
            if kind == "playlist":
                return _collection(gateway, address, found, limit)
            if kind != "url" and not (kind == "url_transparent" and platform_of(found["url"])):
                page = _page(gateway, address, found, warnings)
                page.captions_refusal = captions_refusal or page.captions_refusal
                if page.offer.extractor == "generic" and storable(first) and not storable(page.offer.webpage_url):
                    # A lasting link that leads to a signed one is the video's address, and is how to get a new one.
                    page.address = page.offer.webpage_url = first
                return page
            address = found["url"]
        raise VidenceError("unsupported", "source", "The address only leads on to others, and never to a video.")

    def reopen(self, address: str, video_id: str) -> Page:
        """The same video again, with fresh media addresses."""
        found = self.open(address, 100)
        pages = [found] if isinstance(found, Page) else [member.page for member in found.members if member.page]
        if page := next((page for page in pages if page.offer.video_id == video_id), None):
            return page
        raise VidenceError("removed", "source", f"{redacted(address)} no longer has this video.")

    def parts(self, address: str) -> list[Part]:
        """Of a Bilibili video."""
        name = (platform_id(address) or "").split(":")[1]
        listing = f"https://api.bilibili.com/x/player/pagelist?bvid={name}"
        try:
            reply = json.loads(self.gateway(address).page(listing, BILIBILI_HEADERS, "source"))
            return msgspec.convert(reply.get("data") or [], list[Part])
        except (ValueError, AttributeError):
            return []  # the extractor will say what is wrong

    def _require_part(self, address: str) -> None:
        """Asked for a part that is not there, Bilibili gives the first."""
        video_id = platform_id(address) or ""
        if video_id.startswith("bilibili:") and (number := int(video_id.rpartition(":p")[2])) != 1:
            count = len(self.parts(address))
            if count and not 1 <= number <= count:
                raise invalid(f"There is no part {number}: this video has {count}.")


def _extracted(gateway: Gateway, address: str) -> tuple[dict[str, Any], list[str], VidenceError | None]:
    try:
        with gateway.extracting() as warnings:
            return gateway.extract_info(address, download=False, process=False) or {}, warnings, None
    except VidenceError as error:
        # A refusal of Bilibili's subtitle list ends the whole extraction, though the video is there to be had.
        if not (gateway.platform == "bilibili" and "/x/player/wbi/v2" in gateway.last_address):
            raise
        with gateway.extracting() as warnings:
            gateway.params["writesubtitles"] = False
            try:
                return gateway.extract_info(address, download=False, process=False), warnings, error
            finally:
                gateway.params["writesubtitles"] = True


def _page(gateway: Gateway, address: str, found: dict[str, Any], warnings: list[str]) -> Page:
    sample_comments = found.pop("__post_extractor", None)
    with gateway.extracting() as later:
        later += warnings
        if found.get("_type") == "multi_video":  # Bilibili's old FLV pieces: the words can be had, the media not
            found = found | {"subtitles": next(iter(found["entries"])).get("subtitles")}
        else:
            found = gateway.process_ie_result(found, download=False)
        offer = msgspec.convert(
            found | {"formats": found.get("formats") or [found] * ("url" in found)}, Offer, strict=False
        )
    page = Page(address, gateway, offer, sample_comments=sample_comments)
    for warning in warnings:
        if "Subtitles are only available when logged in" in warning:
            message = "Bilibili gives these captions only to an account. The operator can set bilibili_cookies."
            page.captions_refusal = VidenceError("login_required", "captions", message)
        elif "PO token" in warning and "subtitles" in warning.lower():
            message = "YouTube withheld captions for want of a PO token. A yt-dlp token plugin can supply one."
            page.captions_refusal = VidenceError("blocked", "captions", message, retry=True)
        elif "only the preview" in warning:
            raise refusal(ValueError("This is a supporter-only video, and only a preview is offered"))
    return page


def _collection(gateway: Gateway, address: str, found: dict[str, Any], limit: int) -> Collection:
    with gateway.extracting():
        entries = list(islice(_entries(gateway, found), limit + 1))
    members = []
    for entry in entries[:limit]:
        page = None
        if entry.get("_type") not in ("url", "url_transparent"):
            site = "html5" if found["extractor"] == "generic" else found["extractor"]
            page = _page(gateway, address, {"extractor": site, "webpage_url": found["webpage_url"]} | entry, [])
        members.append(Member(address if page else entry["url"], entry.get("title"), entry.get("duration"), page))
    return Collection(found.get("title") or "", members, len(entries) > limit)


def _entries(gateway: Gateway, playlist: dict[str, Any], depth: int = 0) -> Iterator[dict[str, Any]]:
    """Pages of a long list are fetched only as they are needed. A channel is a list of lists."""
    for _, entry in PlaylistEntries(gateway, playlist)[:]:
        if entry and entry.get("_type") == "playlist":
            yield from _entries(gateway, entry, depth + 1) if depth < _MOST_HANDOVERS else ()
        elif entry:
            yield entry
