"""From sightings to records: one for each line, for as long as it was shown, in reading order."""

import re
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from vidence.evidence.layout import in_reading_order, shared_area
from vidence.evidence.records import Record
from vidence.indexers.screen.reader import is_legible
from vidence.indexers.screen.sampling import SAMPLE_SECONDS
from vidence.indexers.screen.watcher import Sighting

_GLIMPSE_SECONDS = 2 * SAMPLE_SECONDS
_LONGEST_MOVE_SECONDS = 2.0
_TYPING_SECONDS = 2.0
_CYRILLIC_LOOKALIKES = re.compile(r"[ABCEHKMOPTXYNRUWabceopxyrmnuk0346\W]*")


class ScreenText(NamedTuple):
    records: list[Record]
    unreadable_lines: int
    """Long, steady lines that gave no text: most likely a script that the model lacks."""
    lacks_a_script: bool
    """Whether there are too many of those to be blur or small print."""
    used_tesseract: bool


def screen_text(sightings: list[Sighting]) -> ScreenText:
    legible = [s for s in sightings if is_legible(s.text.result()) and re.search(r"\w", s.text.result().text)]
    # Any shape can pass for a letter. One counts only where it appeared along with some real text.
    wordy_reads = {s.first_read for s in legible if len(s.text.result().text.encode()) > 1}
    legible = [s for s in legible if s.first_read in wordy_reads]
    by_tesseract = sum(s.text.result().by_tesseract for s in legible)
    unreadable = sum(
        s.text.result().unread_share >= 0.25 or s.text.result().confidence < 0.8 for s in sightings
        if s.elongation > 5 and s.end_seconds - s.start_seconds > _GLIMPSE_SECONDS and not s.text.result().by_tesseract
    )  # fmt: skip
    long_lines = sum(s.elongation > 5 and s.end_seconds - s.start_seconds > _GLIMPSE_SECONDS for s in sightings)
    if unreadable + by_tesseract > 0.3 * long_lines:
        # Among such lines, "TOM" is more likely a misread "том" than English.
        legible = [s for s in legible if not _CYRILLIC_LOOKALIKES.fullmatch(s.text.result().text)]
    records = [record for chain in _chains(legible) if (record := _record(chain))]
    records = sorted(_without_typing(records), key=lambda record: record.span[0])
    ordered = [line for _, lines in groupby(records, lambda r: r.span[0]) for line in in_reading_order(list(lines))]
    return ScreenText(ordered, unreadable, unreadable > 0.15 * long_lines, by_tesseract > 0)


def _chains(sightings: list[Sighting]) -> list[list[Sighting]]:
    """Sightings of one line that scrolled, or was read again because something passed over it."""
    chains: list[list[Sighting]] = []
    open_chains: dict[str, list[list[Sighting]]] = defaultdict(list)
    for sighting in sightings:
        alike = open_chains[_wording(sighting.text.result().text)]
        alike[:] = [chain for chain in alike if chain[-1].last_read + 1 >= sighting.first_read]
        candidates = (chain for chain in alike if _continues(chain[-1], sighting))
        if chain := max(candidates, key=lambda chain: shared_area(chain[-1].box, sighting.box), default=None):
            chain.append(sighting)
        else:
            chains.append([sighting])
            alike.append(chains[-1])
    return chains


def _continues(earlier: Sighting, later: Sighting) -> bool:
    if earlier.last_read > later.first_read or earlier.first_read == later.first_read:
        return False  # both were on screen at once
    steady = all(s.end_seconds - s.start_seconds > _GLIMPSE_SECONDS for s in (earlier, later))
    stayed = steady and shared_area(earlier.box, later.box) > 0.8
    return later.start_seconds - earlier.end_seconds <= (SAMPLE_SECONDS if stayed else _LONGEST_MOVE_SECONDS)


def _record(chain: list[Sighting]) -> Record | None:
    start, end = min(s.start_seconds for s in chain), max(s.end_seconds for s in chain)
    if end - start <= _LONGEST_MOVE_SECONDS and all(sighting.cut_off for sighting in chain):
        return None  # half a line, scrolling in or out, reads as other words
    steadiest = max(chain, key=lambda s: int(s.end_seconds - s.start_seconds))
    text = steadiest.text.result()
    # Shapes in footage pass for a character or two, and for longer words only doubtfully.
    short, glimpsed = len(_wording(text.text).encode()) < 4, end - start <= _GLIMPSE_SECONDS
    if (
        start == end
        or (short and glimpsed)
        or ((short or glimpsed) and text.confidence < 0.93 and not text.by_tesseract)
    ):
        return None
    return Record(start, end, text.text, box=steadiest.box)


def _without_typing(records: list[Record]) -> list[Record]:
    """Half-typed lines go, since the finished line holds their words."""
    by_start = defaultdict(list)
    for record in records:
        by_start[record.span[0]].append(record)

    def grew(record: Record) -> bool:
        typed = _wording(record.text)[:-1]  # the last character may be the cursor
        return record.span[1] - record.span[0] < _TYPING_SECONDS and any(
            len(typed) > 1 and len(_wording(later.text)) > len(typed) + 1 and _wording(later.text).startswith(typed)
            for later in by_start.get(record.span[1], ())
            if later.box and record.box and shared_area(later.box, record.box) > 0.7
        )

    return [record for record in records if not grew(record)]


def _wording(text: str) -> str:
    """What stays the same between two readings of one line. Signs and decimal points count; other marks vary."""
    return re.sub(r"(?![-+.,]\d)\W|_", "", text).casefold()
