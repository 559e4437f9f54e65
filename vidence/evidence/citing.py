"""Links that open a video at a moment."""

from vidence.evidence.manifest import Video


def link_at(video: Video, seconds: float) -> str | None:
    """Sites other than YouTube and Bilibili get a standard media fragment, which not all of them honour."""
    if video.url is None:
        return None
    joint = "&" if video.id.startswith(("youtube:", "bilibili:")) else "#"
    return f"{video.url}{joint}t={int(seconds)}"
