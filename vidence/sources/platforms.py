"""One id for a platform's video, however its address is spelt."""

import re
from urllib.parse import parse_qs, urlsplit

_YOUTUBE_HOST = re.compile(r"(?:[\w-]+\.)*youtube(?:-nocookie)?\.com")
_YOUTUBE_PATH = re.compile(r"/(?:shorts|embed|live|v)/([\w-]{11})/?", re.ASCII)
_BILIBILI_HOST = re.compile(r"(?:[\w-]+\.)*bilibili\.com|b23\.tv")
_BILIBILI_ID = re.compile(r"(BV[0-9A-Za-z]{10})(?:[_:]p(\d+))?")


def platform_id(address: str) -> str | None:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
    except ValueError:
        return None
    host, query = parts.hostname or "", {name: values[0] for name, values in parse_qs(parts.query).items()}
    if host == "youtu.be":
        return f"youtube:{parts.path.strip('/')}"
    if _YOUTUBE_HOST.fullmatch(host):
        in_path = _YOUTUBE_PATH.fullmatch(parts.path)
        return f"youtube:{name}" if (name := in_path[1] if in_path else query.get("v")) else None
    if _BILIBILI_HOST.fullmatch(host) and (found := _BILIBILI_ID.search(query.get("bvid", parts.path))):
        return bilibili_id(f"{found[1]}_p{query.get('p', '1')}")
    return None


def bilibili_id(name: str) -> str | None:
    """From `BV…`, or `BV…_p2` as yt-dlp writes a part."""
    found = _BILIBILI_ID.fullmatch(name.removeprefix("bilibili:"))
    return f"bilibili:{found[1]}:p{int(found[2] or 1)}" if found else None


def possible_ids(name: str) -> list[str]:
    """What a video's id might be, if `name` is its id, its platform's bare id or an address."""
    return [found for found in (name, f"youtube:{name}", bilibili_id(name), platform_id(name)) if found]


def watch_url(video_id: str) -> str | None:
    match video_id.split(":"):
        case ["youtube", name]:
            return f"https://www.youtube.com/watch?v={name}"
        case ["bilibili", name, part]:
            return f"https://www.bilibili.com/video/{name}/?p={part[1:]}"
    return None
