"""Links into the library. Every link's words are taken before any link's media."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec

from vidence.addresses import redacted
from vidence.errors import BLOCKS, VidenceError, invalid
from vidence.evidence.manifest import Manifest, Visit, state_after
from vidence.evidence.records import video_key
from vidence.indexers.captions.embedded import embedded_captions
from vidence.ingest import site_media
from vidence.ingest.batch import Batch, Done
from vidence.ingest.captions import add_captions
from vidence.ingest.footage import Footage, Holds
from vidence.ingest.identity import identify_offer, one_line
from vidence.ingest.live import ingest_live
from vidence.ingest.naming import video_at
from vidence.ingest.options import Options
from vidence.ingest.site_words import take_captions, take_comments
from vidence.ingest.stages import Plan, explain, plan, run_stages
from vidence.media.container import WHOLE
from vidence.progress import Progress
from vidence.sources.platforms import names_a_part, platform_of, site_of
from vidence.sources.quality import FOR_SCANNING, shortfall
from vidence.sources.remote import RemoteMedia
from vidence.sources.web import Collection, Page

_MOST_NESTING = 3


class _Started(NamedTuple):
    done: Done
    remote: RemoteMedia
    options: Options
    wanted: Plan


class Visits:
    def __init__(self, batch: Batch, options: Options) -> None:
        self._batch, self._workshop, self._options = batch, batch.workshop, options
        self._web = site_media.web_for(batch.workshop, options.limits.retries)
        self._started: list[_Started] = []
        self._blocks: dict[str, VidenceError] = {}
        self._room = 0

    def take_words(self, link: str) -> None:
        self._room = self._options.limit
        self._visit(link, None, [])

    def take_media(self) -> None:
        while self._started:  # each is let go when done, and its download with it
            started = self._started.pop(0)
            with self._attempt(started.remote.fetcher.page.address):
                self._take_media(started)
            self._workshop.catalog.catch_up()

    def _visit(self, address: str, page: Page | None, within: list[str]) -> None:
        """`within` holds the titles of the collections that led here."""
        room = self._room
        with self._attempt(address):
            if page or not self._is_done(address, within):
                self._require_unblocked(address)
                self._batch.report(Progress(redacted(address), "captions", 1 - room / self._options.limit))
                found = page or self._web.open(address, room)
                if isinstance(found, Collection):
                    self._visit_members(address, found, within)
                else:
                    self._take_words(address, found, within)
        self._room = min(self._room, room - 1)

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
        if not (manifest and (visit := manifest.visit)) or self._lacks_words(manifest):
            return False
        if platform_of(address) == "bilibili" and not (visit.only_part or names_a_part(address)):
            return False
        with store.edit(manifest.video.id) as edit:
            edit.add_tags([*self._options.tags, *filter(None, within)])
            wanted = plan(edit, Holds(visit.has_sound, visit.has_picture), self._for_media(manifest))
        if not wanted:
            self._batch.add(Done(manifest.video.id, redacted(address), edit.committed, []))
        return not wanted

    def _lacks_words(self, manifest: Manifest) -> bool:
        return self._lacks_captions(manifest) or self._lacks_comments(manifest)

    def _lacks_captions(self, manifest: Manifest) -> bool:
        state = manifest.capabilities["captions"].state
        may_log_in = bool(self._workshop.settings.bilibili_cookies or self._workshop.settings.youtube_cookies)
        chosen = manifest.visit is not None and self._wish in manifest.visit.caption_wishes
        return self._options.captions and (
            not chosen or state in ("blocked", "error") or (state == "auth_required" and may_log_in)
        )

    def _lacks_comments(self, manifest: Manifest) -> bool:
        settled = manifest.capabilities["comments"].state in ("available", "absent", "unsupported")
        return self._options.comments and not settled

    @property
    def _wish(self) -> str:
        return f"{self._options.language or 'original'}{' translated' * self._options.translate}"

    def _for_media(self, manifest: Manifest) -> Options:
        """On a platform, `language` is only a preference. Whisper, told the wrong one, would translate."""
        binding = manifest.video.id.startswith("web:") and not manifest.video.language
        if binding or self._options.language == manifest.video.language:
            return self._options
        return msgspec.structs.replace(self._options, language=None)

    def _take_words(self, address: str, page: Page, within: list[str]) -> None:
        workshop, store, offer, source = self._workshop, self._workshop.store, page.offer, redacted(address)
        remote = RemoteMedia(self._web, page, store.scratch)
        if offer.is_live:
            if not self._options.live_seconds:
                raise invalid("This is a live stream. Say how long to record it, with live_seconds (--live-seconds).")
            self._batch.may_change = True
            return ingest_live(self._batch, f"live:{secrets.token_hex(8)}", source, remote, self._options)
        if any(done.video == offer.video_id for done in self._batch.done):
            return None
        if not offer.duration or offer.extractor == "generic":  # which rounds a playlist's length down
            with suppress(VidenceError):  # the media stages will meet the same fault, or measure it themselves
                offer.duration = remote.measured_duration(site_media.budget_for(workshop, "frames")) or offer.duration
        identity, stamp = identify_offer(offer), store.stamp(video_key(offer.video_id))
        video = identity.video.id
        with store.edit(video, create=identity.video) as edit:
            site_media.require_same_length(edit.manifest.video.duration_seconds, offer.duration)
            identity.record(edit)
            edit.add_tags([*self._options.tags, *filter(None, within)])
        captioning, faults = self._lacks_captions(edit.manifest), []
        if captioning:
            faults += take_captions(workshop, video, page, self._options)
        if self._lacks_comments(edit.manifest) and not any(fault.code in BLOCKS for fault in faults):
            faults += take_comments(workshop, video, page)
        with store.edit(video) as edit:
            manifest, options = edit.manifest, self._for_media(edit.manifest)
            earlier = manifest.visit or Visit(True, True, False, [])
            wishes = {*earlier.caption_wishes, *([self._wish, "original"] if captioning and not faults else [])}
            # Where no format can be read, the stages run, and say so.
            holds = Holds(bool(offer.sound()) or not offer.pictures, bool(offer.pictures) or not offer.sound())
            holds = Holds(holds.sound and earlier.has_sound, holds.picture and earlier.has_picture)
            manifest.visit = Visit(
                holds.sound, holds.picture, earlier.only_part or "_p" not in offer.id, sorted(wishes)
            )
            wanted = plan(edit, holds, options)
        workshop.catalog.catch_up()
        workshop.remotes.put(video, workshop.guard, remote)
        captions = manifest.capabilities["captions"]
        warnings = [fault.message for fault in faults] + [captions.reason] * (captions.state == "partial")
        done = self._batch.add(Done(video, source, stamp != store.stamp(video_key(video)), warnings, not wanted))
        if wanted and self._batch.cluster:
            self._batch.cluster.submit(done, page.address, options, wanted)
        elif wanted:
            self._started.append(_Started(done, remote, options, wanted))
        for fault in filter(None, [*faults, page.captions_refusal]):
            if fault.code == "rate_limited":
                self._blocks.setdefault(site_of(page.address), fault)
        return None

    def _take_media(self, started: _Started) -> None:
        done, remote, options, wanted = started
        workshop, site = self._workshop, site_of(remote.fetcher.page.address)
        try:
            self._require_unblocked(remote.fetcher.page.address, "media of ")
            footage = self._footage(started)
        except VidenceError as error:
            with workshop.store.edit(done.video) as edit:
                for stage in wanted:
                    explain(edit, stage, state_after(error), error.message)
            errors = [error]
        else:
            errors = run_stages(self._batch, done, footage, options, remote.fetcher.name)
        self._batch.end(done, errors)
        self._blocks |= {f"media of {site}": error for error in errors if error.code in BLOCKS}
        if options.is_whole:
            remote.drop_downloads()
        workshop.remotes.put(done.video, workshop.guard, remote)

    def _footage(self, started: _Started) -> Footage:
        done, remote, options, wanted = started
        if not (remote.offer.sound() or remote.offer.pictures):
            message = "The site offers this video only in forms that cannot be read, such as with DRM."
            raise VidenceError("unsupported", "source", message)
        whole = any(WHOLE in spans for spans in wanted.values())
        budget, at = site_media.budget_for(self._workshop, "whole" if whole else "window"), options.start_seconds
        self._batch.budgets.append(budget)
        quality = options.wanted_quality
        picture = site_media.picture_of(remote, budget, at, quality or FOR_SCANNING) if "screen" in wanted else None
        done.warnings += shortfall(picture.obtained, quality, options.strict_quality) if picture else []
        sound, chosen = site_media.sound_of(remote, budget, at) if "speech" in wanted else None, remote.offer.sound()
        # A file at a plain address may have subtitles inside, as a local one may.
        plain_file = whole and options.captions and chosen and chosen.is_ranged and not chosen.acodec
        embedded = embedded_captions(sound(WHOLE)) if sound and plain_file else []
        with self._workshop.store.edit(done.video) as edit:
            visit = edit.manifest.visit or Visit(True, True, False, [])
            has_sound = bool(sound) if "speech" in wanted else visit.has_sound
            has_picture = bool(picture) if "screen" in wanted else visit.has_picture
            edit.manifest.visit = msgspec.structs.replace(visit, has_sound=has_sound, has_picture=has_picture)
            for found in embedded:
                add_captions(edit, f"stream {found.stream}", found.reading, found.forced)
        opener, settings = (picture.opener, picture.settings) if picture else (None, {})
        return Footage(Holds(has_sound, has_picture), sound, opener, "uploader", settings)

    def _require_unblocked(self, address: str, prefix: str = "") -> None:
        """Going on after a block is what gets an address banned."""
        if block := self._blocks.get(prefix + site_of(address)):
            message = "Not tried, since the site has just refused a request. Ask again later to go on from here."
            raise VidenceError(block.code, "source", message, retry=True)

    @contextmanager
    def _attempt(self, address: str) -> Iterator[None]:
        with self._batch.attempt(redacted(address)):
            try:
                yield
            except VidenceError as error:
                if error.code in BLOCKS:
                    self._blocks.setdefault(site_of(address), error)
                raise
