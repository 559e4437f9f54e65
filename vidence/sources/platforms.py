"""One id for a platform's video, however its address is spelt."""

import re
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from vidence.addresses import host_of

Platform = Literal["youtube", "bilibili"]

DOMAINS: dict[Platform, tuple[str, ...]] = {
    "youtube": ("youtube.com", "youtu.be", "youtube-nocookie.com", "googlevideo.com"),
    "bilibili": ("bilibili.com", "b23.tv", "bili2233.cn", "bilivideo.com", "bilivideo.cn", "hdslb.com"),
}
"""The first of each holds its cookies."""

_YOUTUBE_ID = re.compile(r"[\w-]{11}", re.ASCII)
_YOUTUBE_PATH = re.compile(r"/(?:shorts|embed|live|v)/(?!videoseries|live_stream)([\w-]{11})/?", re.ASCII)
_BILIBILI_ID = re.compile(r"(?:[Bb][Vv](1[0-9A-Za-z]{9})|[Aa][Vv]([1-9]\d{0,14}))(?:[_:]p(\d{1,6}))?", re.ASCII)
_BV_DIGITS = "FcwAPNKTMug3GV5Lj7EJnHpWsx4tb8haYeviqBz6rkCy12mUSDQX9RdoZf"
# Share text puts Chinese words and punctuation right against the link.
_LINK = re.compile(r"https?://[^\s<>\"\u3000-\u303f\uff00-\uffef]+", re.IGNORECASE)
_BARE_LINK = re.compile(r"(?<![\w./\\-])(?:[a-z]+\.)?(?:youtube\.com|youtu\.be|bilibili\.com|b23\.tv)/[!-~]+")


def link_in(text: str) -> str | None:
    """The address that `text` means: itself, a link in pasted share text, or the page of a video's id."""
    text = text.strip()
    if found := _LINK.search(text):
        link = found[0]
    elif found := _BARE_LINK.search(text):
        link = f"https://{found[0]}"
    elif _BILIBILI_ID.fullmatch(text) and "_" not in text and ":" not in text:
        return f"https://www.bilibili.com/video/{text}"
    else:
        return watch_url(bilibili_id(text) or text)
    if platform_of(link):
        link = re.sub(r"[^!-~].*", "", link) if "/@" not in link else link  # a channel's handle may be in any script
    return link if link == text else link.rstrip(".,;:!?)]'")


def platform_of(address: str) -> Platform | None:
    host = f".{host_of(address)}"
    return next((name for name, domains in DOMAINS.items() if any(host.endswith(f".{d}") for d in domains)), None)


def site_of(address: str) -> str:
    """What is paced, and stopped at a block, as one."""
    return platform_of(address) or host_of(address)


def platform_id(address: str) -> str | None:
    platform = platform_of(address)
    if platform is None:
        return None
    parts = urlsplit(address)
    query = {name: values[-1] for name, values in parse_qs(parts.query).items()}
    if platform == "youtube":
        in_path = _YOUTUBE_PATH.fullmatch(parts.path)
        name = parts.path.strip("/") if parts.hostname == "youtu.be" else in_path[1] if in_path else query.get("v", "")
        return f"youtube:{name}" if _YOUTUBE_ID.fullmatch(name) else None
    name = query.get("bvid") or parts.path.strip("/").removesuffix(".html").rpartition("/")[2]
    return bilibili_id(f"{name}_p{query.get('p', '1')}")


def plain_link(address: str) -> str:
    """The spelling that the extractors know. A video in a playlist is that video, and `t=` means nothing."""
    video_id = platform_id(address) or ""
    if video_id.startswith("bilibili:") and not names_a_part(address):
        return (watch_url(video_id) or "").partition("?")[0]
    return watch_url(video_id) or address.replace("//m.bilibili.com/space/", "//space.bilibili.com/")


def names_a_part(address: str) -> bool:
    return "p" in parse_qs(urlsplit(address).query)


def bilibili_id(name: str) -> str | None:
    """From `BV…` or `av…`, with any part as yt-dlp writes it: `BV…_p2`."""
    found = _BILIBILI_ID.fullmatch(name.removeprefix("bilibili:"))
    if found is None:
        return None
    return f"bilibili:BV{found[1] or _from_av(int(found[2]))}:p{int(found[3] or 1)}"


def possible_ids(name: str) -> list[str]:
    """What a video's id might be, if `name` is its id, its platform's bare id or an address."""
    return [found for found in (name, f"youtube:{name}", platform_id(link_in(name) or "")) if found]


def watch_url(video_id: str) -> str | None:
    match video_id.split(":"):
        case ["youtube", name] if re.fullmatch(r"[\w-]+", name, re.ASCII):
            return f"https://www.youtube.com/watch?v={name}"
        case ["bilibili", name, part] if _BILIBILI_ID.fullmatch(f"{name}:{part}"):
            return f"https://www.bilibili.com/video/{name}/?p={part[1:]}"
    return None


def _from_av(number: int) -> str:
    """A BV id is the av number, masked, in a shuffled base 58."""
    masked = (1 << 51 | number) ^ 23442827791579
    return "1" + "".join(_BV_DIGITS[masked // 58**place % 58] for place in (2, 4, 6, 5, 7, 3, 8, 1, 0))
