"""A site's captions and comments into a video's evidence. Neither's failure fails the ingest."""

import msgspec

from vidence.errors import BLOCKS, VidenceError
from vidence.evidence.manifest import Manifest, state_after
from vidence.evidence.records import Reading
from vidence.indexers.captions.reader import read_captions
from vidence.indexers.comments import read_comments
from vidence.ingest.captions import add_captions
from vidence.ingest.options import Options
from vidence.ingest.workshop import Workshop
from vidence.sources.comments import NoComments, comments_of
from vidence.sources.offers import CaptionTrack
from vidence.sources.web import Page

_MOST_TRIES = 3


def lacks_words(workshop: Workshop, manifest: Manifest, options: Options) -> bool:
    return _lacks_captions(workshop, manifest, options) or _lacks_comments(manifest, options)


def take_words(workshop: Workshop, manifest: Manifest, page: Page, options: Options) -> list[VidenceError]:
    """Only those that are lacking. Returns what went wrong."""
    video, faults = manifest.video.id, []
    if _lacks_captions(workshop, manifest, options):
        faults += _take_captions(workshop, video, page, options)
    if _lacks_comments(manifest, options) and not any(fault.code in BLOCKS for fault in faults):
        faults += _take_comments(workshop, video, page)
    return faults


def _lacks_captions(workshop: Workshop, manifest: Manifest, options: Options) -> bool:
    state, settings = manifest.capabilities["captions"].state, workshop.settings
    chosen = manifest.visit is not None and _wish(options) in manifest.visit.caption_wishes
    may_log_in = state == "auth_required" and bool(settings.bilibili_cookies or settings.youtube_cookies)
    return options.captions and (not chosen or state in ("blocked", "error") or may_log_in)


def _lacks_comments(manifest: Manifest, options: Options) -> bool:
    return options.comments and manifest.capabilities["comments"].state not in ("available", "absent", "unsupported")


def _wish(options: Options) -> str:
    return (options.language or "original") + " translated" * options.translate


def _take_captions(workshop: Workshop, video: str, page: Page, options: Options) -> list[VidenceError]:
    """The original language, and beside it the preferred one."""
    faults: list[VidenceError] = []

    def take(track: CaptionTrack) -> bool:
        """Whether there is no point in trying another."""
        try:
            reading = _fetched(page, track)
        except VidenceError as error:
            faults.append(error)
            return error.code in BLOCKS
        with workshop.store.edit(video) as edit:
            add_captions(edit, f"site {track.origin} {track.language}", reading, forced=False)
        return edit.manifest.capabilities["captions"].state == "available"

    originals = page.offer.original_captions(options.language)
    any(map(take, originals[:_MOST_TRIES]))
    if options.language and all(track.language != options.language for track in originals):
        allowed = ("uploader", "machine_translation") if options.translate else ("uploader",)
        tracks = [t for t in page.offer.caption_tracks() if t.language == options.language and t.origin in allowed]
        if tracks and not any(fault.code in BLOCKS for fault in faults):
            take(tracks[0])
    with workshop.store.edit(video) as edit:
        if (visit := edit.manifest.visit) and not faults:
            wishes = sorted({*visit.caption_wishes, _wish(options), "original"})
            edit.manifest.visit = msgspec.structs.replace(visit, caption_wishes=wishes)
        if edit.has_evidence("captions"):
            return faults
        if fault := next(reversed(faults), page.captions_refusal):
            edit.set_state("captions", state_after(fault), fault.message)
        else:
            others = sorted({track.tag for track in page.offer.caption_tracks() if track.origin == "uploader"})
            reason = f"There are captions only in other languages than the speech: {', '.join(others[:12])}."
            edit.set_state("captions", "absent", reason if others else "The site has no captions for this video.")
    return faults


def _take_comments(workshop: Workshop, video: str, page: Page) -> list[VidenceError]:
    """The state tells of the comments under the video. Its reason also tells of any danmaku."""
    comments, danmaku, fault, danmaku_fault = [], None, None, None
    try:
        comments = comments_of(page)
    except VidenceError as error:
        fault = error
    if (address := page.offer.danmaku_url) and not (fault and fault.code in BLOCKS):
        try:
            content = page.gateway.page(address, page.offer.http_headers, "comments")
            danmaku = read_captions(content, "The danmaku") if b"<d " in content or b"<i>" not in content else None
        except VidenceError as error:
            danmaku_fault = error
    with workshop.store.edit(video) as edit:
        note = f" {len(danmaku.records)} danmaku are on the timeline." if danmaku else ""
        if danmaku:
            edit.replace_track("site danmaku", danmaku)
        if comments:
            edit.replace_track("site comments", read_comments(comments, edit.manifest.video.duration_seconds))
        if fault:
            state = "unsupported" if isinstance(fault, NoComments) else state_after(fault)
            edit.set_state("comments", state, fault.message + note)
        elif danmaku_fault:
            edit.set_state("comments", "partial", f"The danmaku could not be had. {danmaku_fault.message}")
        elif comments:
            edit.set_state("comments", "available", f"A sample of the {len(comments)} top comments.{note}")
        else:
            edit.set_state("comments", "absent", f"No one has commented.{note}")
    return [error for error in (fault, danmaku_fault) if error and not isinstance(error, NoComments)]


def _fetched(page: Page, track: CaptionTrack) -> Reading:
    if track.text is None:
        content = page.gateway.page(track.url or "", page.offer.http_headers, "captions")
    else:
        content = track.text.encode(errors="replace")
    if not content and page.gateway.platform == "youtube":
        message = "YouTube sent empty captions, as it does when it doubts the client. Try later, or upgrade yt-dlp."
        raise VidenceError("blocked", "captions", message, retry=True)
    reading = read_captions(content, f"The {track.tag} caption track", track.tag)
    source = msgspec.structs.replace(reading.provenance, origin=track.origin, settings={"track": track.tag})
    return msgspec.structs.replace(reading, provenance=source)
