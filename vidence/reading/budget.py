"""Keeping replies within what an agent's host will take."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec

from vidence.search.searcher import SearchReply

T = TypeVar("T")

REPLY_BYTES = 42_000
"""Of UTF-8. A token covers at least 2.2 bytes of JSON in English and Chinese alike, so this is under 20,000."""


def fitting(items: Iterable[T], most_bytes: int = REPLY_BYTES) -> list[T]:
    """The first items that fit, and always one, so that paging moves on."""
    kept: list[T] = []
    for item in items:
        most_bytes -= len(msgspec.json.encode(item)) + 1
        if kept and most_bytes < 0:
            break
        kept.append(item)
    return kept


def bounded_search(reply: SearchReply, limit: int, cursor: int) -> SearchReply:
    """The default five moments stay under 5,000 characters."""
    moments, found = reply.moments, len(reply.moments)
    while len(moments) > 1 and (
        len(content := msgspec.json.encode(reply)) > REPLY_BYTES or len(content.decode()) > max(4850, 970 * limit)
    ):
        moments.pop()
    if len(moments) < found and reply.total is not None:
        reply.next_cursor = cursor + len(moments)
    elif len(moments) < found:
        reply.notes.append(f"{found - len(moments)} more did not fit. Raise the limit or narrow the search.")
    return reply


def next_cursor(cursor: int, shown: int, total: int) -> int | None:
    return cursor + shown if cursor + shown < total else None


def clipped(text: str, most_characters: int) -> str:
    return text if len(text) <= most_characters else text[: most_characters - 1] + "…"
