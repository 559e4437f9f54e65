"""Links into the library. Every link's words are taken before any link's media."""

from contextlib import suppress

import msgspec

from vidence.addresses import redacted
from vidence.errors import BLOCKS, VidenceError, invalid
from vidence.evidence.manifest import Manifest, Visit
from vidence.evidence.records import video_key
from vidence.ingest import site_media
from vidence.ingest.batch import Batch, Done
from vidence.ingest.footage import Holds
from vidence.ingest.identity import identify_offer, one_line
from vidence.ingest.live import ingest_live
from vidence.ingest.naming import alias_of, video_at
from vidence.ingest.options import Options
from vidence.ingest.site_stages import Started, take_media
from vidence.ingest.site_words import lacks_words, take_words
from vidence.ingest.stages import plan
from vidence.progress import Progress
from vidence.sources.offers import Offer
from vidence.sources.platforms import names_a_part, platform_id, platform_of, site_of
from vidence.sources.remote import RemoteMedia
from vidence.sources.web import Collection, Page

_MOST_NESTING = 3


class Visits:
    def __init__(self, batch: Batch, options: Options) -> None:
        self._batch, self._workshop, self._options = batch, batch.workshop, options
        self._web = site_media.web_for(batch.workshop, options.limits.retries)
        self._started: list[Started] = []
        self._blocks: dict[str, VidenceError] = {}
        self._room = 0

    def take_words(self, link: str) -> None:
        self._room = self._options.limit
        self._visit(link, None, [])

    def take_media(self) -> None:
        blocks: dict[str, VidenceError] = {}  # pages and media come from different servers, which refuse apart
        while self._started:  # each is let go when done, and its download with it
            started = self._started.pop(0)
            site = site_of(started.remote.fetcher.page.address)
            with self._batch.attempt(started.done.source):
                errors = take_media(self._batch, started, blocks.get(site))
                self._batch.end(started.done, errors)
                if block := next((error for error in errors if error.code in BLOCKS), None):
                    blocks.setdefault(site, _not_tried(block))
            self._workshop.catalog.catch_up()

    def _visit(self, address: str, page: Page | None, within: list[str]) -> None:
        """`within` holds the titles of the collections that led here."""
        room = self._room
        with self._batch.attempt(redacted(address)):
            if page or not self._is_done(address, within):
                found = page or self._open(address)
                if isinstance(found, Collection):
                    self._visit_members(address, found, within)
                elif found.offer.is_live:
                    self._record(address, found)
                elif all(done.video != found.offer.video_id for done in self._batch.done):
                    self._take_words(address, found, within)
        self._room = min(self._room, room - 1)

    def _open(self, address: str) -> Page | Collection:
        if block := self._blocks.get(site_of(address)):
            raise _not_tried(block)
        self._batch.report(Progress(redacted(address), "captions", 1 - self._room / self._options.limit))
        try:
            return self._web.open(address, self._room)
        except VidenceError as error:
            if error.code in BLOCKS:
                self._blocks[site_of(address)] = error
            raise

    def _visit_members(self, address: str, collection: Collection, within: list[str]) -> None:
        if self._options.single:
            raise invalid("This address is a list of videos. Probe it to see them, and name one, such as with ?p=1.")
        if len(within) >= _MOST_NESTING:
            raise VidenceError("too_large", "source", f"Lists of lists are followed {_MOST_NESTING} deep, no more.")
        if not collection.members:
            raise VidenceError("not_found", "source", "This list has no videos that can be seen.")
        self._batch.may_change = True
        left_out = collection.has_more
        for member in collection.members:
            if self._room <= 0:
                left_out = True
                break
            self._visit(member.address, member.page, [*within, one_line(collection.title)])
        if left_out:
            self._batch.reply.notes.append(
                f"{redacted(address)} has more videos than the limit of {self._options.limit}. Raise it for the rest."
            )

    def _is_done(self, address: str, within: list[str]) -> bool:
        """Whether the library holds all that is asked, so that the site need not be troubled."""
        store, key = self._workshop.store, video_at(self._workshop, address)
        manifest = store.folder(key).manifest() if key else None
        if not (manifest and (visit := manifest.visit)) or lacks_words(self._workshop, manifest, self._options):
            return False
        if platform_of(address) == "bilibili" and not (visit.only_part or names_a_part(address)):
            return False
        with store.edit(manifest.video.id) as edit:
            edit.add_tags([*self._options.tags, *filter(None, within)])
            wanted = plan(edit, Holds(visit.has_sound, visit.has_picture), self._for_media(manifest))
        if not wanted:
            self._batch.add(Done(manifest.video.id, redacted(address), edit.committed, []))
        return not wanted

    def _for_media(self, manifest: Manifest) -> Options:
        """On a platform, `language` is only a preference. Whisper, told the wrong one, would translate."""
        binding = manifest.video.id.startswith("web:") and not manifest.video.language
        if binding or self._options.language == manifest.video.language:
            return self._options
        return msgspec.structs.replace(self._options, language=None)

    def _record(self, address: str, page: Page) -> None:
        if not self._options.live_seconds:
            raise invalid("This is a live stream. Say how long to record it, with live_seconds (--live-seconds).")
        self._batch.may_change = True
        ingest_live(
            self._batch, redacted(address), RemoteMedia(self._web, page, self._workshop.store.scratch), self._options
        )

    def _take_words(self, address: str, page: Page, within: list[str]) -> None:
        workshop, store, offer, video = self._workshop, self._workshop.store, page.offer, page.offer.video_id
        remote, stamp = RemoteMedia(self._web, page, store.scratch), store.stamp(video_key(video))
        if not offer.duration or offer.extractor == "generic":  # which rounds a playlist's length down
            with suppress(VidenceError):  # the media stages will meet the same fault, or measure it themselves
                offer.duration = remote.measured_duration(site_media.budget_for(workshop, "frames")) or offer.duration
        identity = identify_offer(offer)
        with store.edit(video, create=identity.video) as edit:
            site_media.require_same_length(edit.manifest.video.duration_seconds, offer.duration)
            identity.record(edit)
            edit.add_tags([*self._options.tags, *filter(None, within)])
            visit = edit.manifest.visit = _visited(edit.manifest.visit or Visit(), offer, address)
        faults = take_words(workshop, edit.manifest, page, self._options)
        with store.edit(video) as edit:
            options, captions = self._for_media(edit.manifest), edit.manifest.capabilities["captions"]
            wanted = plan(edit, Holds(visit.has_sound, visit.has_picture), options)
        workshop.catalog.catch_up()
        workshop.remotes.put(video, workshop.guard, remote)
        warnings = [fault.message for fault in faults] + [captions.reason] * (captions.state == "partial")
        changed = stamp != store.stamp(video_key(video))
        done = self._batch.add(Done(video, redacted(address), changed, warnings, finished=not wanted))
        if wanted and self._batch.cluster:
            self._batch.cluster.submit(done, page.address, options, wanted)
        elif wanted:
            self._started.append(Started(done, remote, options, wanted))
        for fault in filter(None, [*faults, page.captions_refusal]):
            if fault.code == "rate_limited":
                self._blocks.setdefault(site_of(page.address), fault)


def _visited(earlier: Visit, offer: Offer, address: str) -> Visit:
    unreadable = not (offer.sound() or offer.pictures)  # then the stages are to run, and say so
    return msgspec.structs.replace(
        earlier,
        has_sound=earlier.has_sound and (unreadable or bool(offer.sound())),
        has_picture=earlier.has_picture and (unreadable or bool(offer.pictures)),
        only_part=earlier.only_part or "_p" not in offer.id,  # as yt-dlp marks a Bilibili video that has parts
        aliases=list(dict.fromkeys([*earlier.aliases, *([] if platform_id(address) else [alias_of(address)])]))[-20:],
    )


def _not_tried(block: VidenceError) -> VidenceError:
    """Going on after a block is what gets an address banned."""
    message = "Not tried, since the site has just refused a request. Ask again later to go on from here."
    return VidenceError(block.code, "source", message, retry=True)
