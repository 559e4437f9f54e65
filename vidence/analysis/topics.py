"""The topics that videos share, and those particular to each, from their own words."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from vidence.analysis.results import Mention, Topic
from vidence.evidence.citing import link_at
from vidence.evidence.view import Evidence, Item
from vidence.ingest.workshop import Workshop
from vidence.languages import has_han
from vidence.models.bert import text_model
from vidence.models.hub import converted_path
from vidence.reading.budget import clipped
from vidence.reading.outline import topic_phrases
from vidence.search.text import stem
from vidence.timecodes import citation

_CANDIDATES = 80
_SAME_MEANING = 0.86
_NEAR_SECONDS = 30.0


class _Term(NamedTuple):
    spelling: str
    weight: float
    places: list[Item]


def topics_of(
    workshop: Workshop, videos: list[Evidence], most: int, screen: bool
) -> tuple[list[Topic], dict[str, list[Topic]]]:
    """`most` bounds the mentions in all."""
    terms = [_terms(evidence, screen) for evidence in videos]
    _join_translations(workshop, terms)
    holders: dict[str, list[int]] = defaultdict(list)
    for number, found in enumerate(terms):
        for name in found:
            holders[name].append(number)

    def topic(name: str, numbers: list[int]) -> Topic:
        label = " / ".join(list({has_han(t.spelling): t.spelling for t in (terms[n][name] for n in numbers)}.values()))
        return Topic(label, [_mention(videos[number], terms[number][name]) for number in numbers])

    def shared_weight(name: str) -> float:
        """A word that one video dwells on and another drops once is not a shared topic."""
        return sum(sorted(terms[number][name].weight for number in holders[name])[:-1])

    shared: list[Topic] = []
    room = most // 2
    for name in _distinct(
        sorted((name for name in holders if len(holders[name]) > 1), key=shared_weight, reverse=True)
    ):
        if (room := room - len(holders[name])) < 0 and shared:
            break
        shared.append(topic(name, holders[name]))
    each = max(1, (most - sum(len(one.mentions) for one in shared)) // len(videos))
    particular = {}
    for number, found in enumerate(terms):
        own = sorted((name for name in found if holders[name] == [number]), key=lambda name: -found[name].weight)
        particular[videos[number].video.id] = [topic(name, [number]) for name in _distinct(own)[:each]]
    return shared, particular


def _terms(evidence: Evidence, screen: bool) -> dict[str, _Term]:
    """A topic comes in bursts, while a speaker's everyday words are spread evenly."""
    places: dict[str, list[Item]] = defaultdict(list)
    spellings: Counter[str] = Counter()
    for item in [*evidence.speech(), *(evidence.items("ocr") if screen else ())]:
        for phrase in dict.fromkeys(topic_phrases(item.record.text)):
            places[_name(phrase)].append(item)
            spellings[phrase] += 1
    commonest = {_name(phrase): phrase for phrase, _ in reversed(spellings.most_common())}
    for phrase in [name for name in places if " " in name and len(places[name]) > 1]:
        for word in phrase.split():  # a word that is mostly part of one phrase is that phrase
            if len(places[phrase]) >= 0.7 * len(places.get(word, ())):
                places.pop(word, None)
    headings = " ".join([evidence.video.title, *(item.record.text for item in evidence.items("chapter"))])
    announced, blocks = set(map(_name, topic_phrases(headings))), max(1.0, evidence.duration_seconds / 60)

    def weight(name: str) -> float:
        count, minutes = len(places[name]), len({item.record.span[0] // 60 for item in places[name]})
        by_chance = blocks * (1 - math.exp(-count / blocks))
        size = len(name) if has_han(name) else len(name) / 3
        repeated = math.log(1 + count) * (count > 1 or 0.4)
        return repeated * max(1.0, by_chance / minutes) * math.sqrt(min(size, 4.5)) * (1 + (name in announced))

    return {name: _Term(commonest[name], weight(name), places[name]) for name in places}


def _name(phrase: str) -> str:
    return " ".join(map(stem, phrase.split()))


def _distinct(names: list[str]) -> list[str]:
    """One word adds nothing to a phrase that holds it."""
    kept: list[str] = []
    for name in names[:200]:
        if not any(name in other or other in name for other in kept):
            kept.append(name)
    return kept


def _join_translations(workshop: Workshop, terms: list[dict[str, _Term]]) -> None:
    """A Chinese term takes the name of the English one that means the same, where the embedding model is at hand."""
    settings = workshop.settings
    leading = {
        name: found[name] for found in terms for name in sorted(found, key=lambda n: -found[n].weight)[:_CANDIDATES]
    }
    chinese, others = ([name for name in leading if has_han(name) == side] for side in (True, False))
    if not (chinese and others and settings.embedding_model):
        return
    if not converted_path(settings.embedding_model, settings.models).exists():
        return
    model = text_model(settings.embedding_model, settings.models)
    vectors = model.run([leading[name].spelling for name in [*chinese, *others]], workshop.workers)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness = vectors[: len(chinese)] @ vectors[len(chinese) :].T
    for row, column in enumerate(likeness.argmax(axis=1).tolist()):
        if likeness[row, column] >= _SAME_MEANING and likeness[:, column].argmax() == row:
            for found in (found for found in terms if chinese[row] in found):
                found[others[column]] = found.pop(chinese[row])


def _mention(evidence: Evidence, term: _Term) -> Mention:
    """Where the term is thickest."""
    times = np.sort([item.record.span[0] for item in term.places])

    def thickness(item: Item) -> int:
        start = item.record.span[0]
        return int(np.searchsorted(times, start + _NEAR_SECONDS) - np.searchsorted(times, start))

    track, record = max(term.places, key=thickness)
    found = max(0, record.text.casefold().find(term.spelling) - 60)
    text = ("…" if found else "") + clipped(record.text[found:], 70 if has_han(record.text) and not found else 140)
    video, origin = evidence.video, track.provenance.origin
    link = link_at(video, record.span[0])
    return Mention(video.id, len(term.places), record.id, origin, citation(*record.span), text, link)
