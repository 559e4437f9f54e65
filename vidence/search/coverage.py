"""What a search really looked at, so that "not found" can be weighed."""

from collections import Counter

import msgspec

from vidence.evidence.manifest import CapabilityName, State
from vidence.evidence.ranges import Range
from vidence.evidence.records import Kind
from vidence.search.index import Index
from vidence.search.schema import Card
from vidence.search.scope import Filters, Scope
from vidence.timecodes import citation


class Shortfall(msgspec.Struct):
    capability: CapabilityName
    state: State
    videos: int


class Gap(msgspec.Struct):
    video: str
    lacks: CapabilityName
    citation: str


class Searched(msgspec.Struct, omit_defaults=True):
    videos: int
    kinds: list[Kind]
    missing: list[Shortfall] = []
    """Evidence that was not there to search. A video that has nothing of a kind is not counted as missing it."""
    largest_gap: Gap | None = None
    damaged_videos: int = 0


def searched(index: Index, scope: Scope, embedding_model: str) -> Searched:
    def survey() -> Searched:
        embedded = index.embedded_lanes(embedding_model)
        shortfalls: Counter[tuple[CapabilityName, State]] = Counter()
        widest, gap = 0.0, None
        for key in scope.videos:
            card = index.cards[key]
            unembedded = any(embedded.get(lane.number, 1) for lane in scope.by_video.get(key, ()))
            states: list[tuple[CapabilityName, State]] = []
            if unembedded and embedding_model:
                states.append(("embeddings", "pending"))
            senses: list[tuple[CapabilityName, State, Range | None]] = [
                ("speech", _speech_state(card), card.unheard),
                ("screen_text", card.states["screen_text"].state, card.unseen),
            ]
            for name, state, stretch in senses:
                if state not in ("available", "absent"):
                    states.append((name, state))
                    stretch = stretch or (0.0, card.video.duration_seconds or 0.0)
                if stretch and state != "absent" and stretch[1] - stretch[0] > widest:
                    widest, gap = stretch[1] - stretch[0], Gap(card.video.id, name, citation(*stretch))
            shortfalls.update(states)
        missing = [Shortfall(name, state, count) for (name, state), count in sorted(shortfalls.items())]
        kinds = sorted({lane.info.kind for lane in scope.lanes})
        return Searched(len(scope.videos), kinds, missing, gap, 0 if scope.filters.videos else len(index.damaged))

    return index.remembered(("searched", embedding_model), survey) if scope.filters == Filters() else survey()


def _speech_state(card: Card) -> State:
    """Captions stand in for recognition."""
    captions, speech = card.states["captions"].state, card.states["speech"].state
    return captions if captions == "available" or (speech == "not_requested" and captions != "absent") else speech
