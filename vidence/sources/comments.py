"""A bounded sample of what viewers wrote under a video."""

import json
import re
from typing import NamedTuple

import msgspec

from vidence.errors import VidenceError
from vidence.sources.refusals import refusal
from vidence.sources.web import BILIBILI_HEADERS, Page

_CLOSED = "Comments are closed on this video."
_BILIBILI_PAGE = 20
_BILIBILI_CLOSED = (12002, 12061)
_BILIBILI_THROTTLED = (-412, -352, -509)


class NoComments(VidenceError):
    """There can be none, as opposed to a failure to fetch them."""

    def __init__(self, message: str) -> None:
        super().__init__("unsupported", "comments", message)


class Comment(NamedTuple):
    text: str
    author: str | None
    likes: int


class _YoutubeComment(msgspec.Struct):
    text: str | None = None
    author: str | None = None
    like_count: int | None = None


class _Content(msgspec.Struct):
    message: str = ""


class _Member(msgspec.Struct):
    uname: str | None = None


class _Reply(msgspec.Struct):
    content: _Content
    member: _Member | None = None
    like: int = 0


def comments_of(page: Page) -> list[Comment]:
    """Root comments, the most liked first."""
    if page.offer.video_id.startswith("bilibili:"):
        found = _from_bilibili(page)
    elif page.gateway.platform == "youtube" and page.sample_comments:
        found = _from_youtube(page)
    else:
        raise NoComments("Comments are read from YouTube and Bilibili only.")
    return sorted((comment for comment in found if comment.text.strip()), key=lambda comment: -comment.likes)


def _from_youtube(page: Page) -> list[Comment]:
    assert page.sample_comments is not None
    with page.gateway.extracting("comments"):
        listed = msgspec.convert(page.sample_comments()["comments"], list[_YoutubeComment] | None)
    if listed is None:
        raise NoComments(_CLOSED)
    return [Comment(one.text or "", one.author, one.like_count or 0) for one in listed]


def _from_bilibili(page: Page) -> list[Comment]:
    """yt-dlp would fetch every page, and leave out the likes."""
    with page.gateway.extracting("comments"):
        (number,) = re.findall(r" (\d+)_part", " ".join(page.offer.archive_ids or ()))
        address = f"https://api.bilibili.com/x/v2/reply?type=1&oid={number}&sort=1&ps={_BILIBILI_PAGE}&pn=1"
        answer = json.loads(page.gateway.page(address, BILIBILI_HEADERS, "comments"))
        code = answer["code"]
        replies = msgspec.convert((answer.get("data") or {}).get("replies") or [], list[_Reply])
    if code in _BILIBILI_CLOSED:
        raise NoComments(_CLOSED)
    if code in _BILIBILI_THROTTLED:
        raise refusal(ValueError(f"Request is rejected by server ({-code})"), stage="comments")
    if code:
        raise VidenceError("network", "comments", f"Bilibili answered with code {code}. Try again later.", retry=True)
    return [Comment(r.content.message, r.member.uname if r.member else None, r.like) for r in replies[:_BILIBILI_PAGE]]
