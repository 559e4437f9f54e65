"""The topics that videos share, and those particular to each, from their own words."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from vidence.analysis.results import Comparison, Mention, Topic
from vidence.evidence.citing import link_at
from vidence.evidence.records import SPEECH, video_key
from vidence.evidence.view import Evidence, Item
from vidence.ingest.finding import search
from vidence.ingest.workshop import Workshop
from vidence.languages import has_han
from vidence.models.bert import text_model
from vidence.models.hub import converted_path
from vidence.reading.budget import clipped
from vidence.reading.outline import topic_phrases
from vidence.search.query import plain_query
from vidence.search.scope import Filters
from vidence.search.text import fold, stem, tokens
from vidence.timecodes import citation

_LEADING = 60
"""A shared topic is among so many of the weightiest terms of each video that shares it."""
_TRANSLATED = 250
_SAME_MEANING, _LIKE_MEANING = 0.86, 0.68
_RAREST = 2e-7
_USUAL_EXCESS = 12.0
"""Any talk uses some everyday words this many times as often as text at large does."""
_NEAR_SECONDS = 30.0


class _Term(NamedTuple):
    spelling: str
    weight: float
    places: list[Item]


Terms = dict[str, _Term]
"""By stems, the weightiest first."""


def add_topics(workshop: Workshop, videos: list[Evidence], reply: Comparison) -> None:
    limits = reply.depth.limits
    spoken = [[*evidence.speech(), *(evidence.items("ocr") if limits.screen else ())] for evidence in videos]
    terms = [_terms(evidence, items) for evidence, items in zip(videos, spoken, strict=True)]
    # Without spaces, "mini-batch" and "minibatch" are one.
    texts = ["".join(word for item in items for word in map(stem, tokens(item.record.text))) for items in spoken]
    echoed = _join_translations(workshop, terms, reply)
    holders: dict[str, list[int]] = defaultdict(list)
    for number, found in enumerate(terms):
        for name in list(found)[:_LEADING]:
            holders[name].append(number)

    def topic(name: str, numbers: list[int]) -> Topic:
        spellings = {has_han(term.spelling): term.spelling for term in (terms[n][name] for n in numbers)}
        return Topic(" / ".join(spellings.values()), [_mention(videos[n], terms[n][name]) for n in numbers])

    def shared_weight(name: str) -> float:
        return sum(sorted(terms[number][name].weight for number in holders[name])[:-1])

    def is_own(name: str, number: int) -> bool:
        others = (n for n in range(len(videos)) if n != number)
        return name not in echoed and not any(name in terms[n] or name.replace(" ", "") in texts[n] for n in others)

    room = limits.evidence_items // 2
    for name in _distinct(
        sorted((name for name in holders if len(holders[name]) > 1), key=shared_weight, reverse=True)
    ):
        if (room := room - len(holders[name])) < 0 and reply.shared:
            break
        reply.shared.append(topic(name, holders[name]))
    each = max(1, (limits.evidence_items - sum(len(one.mentions) for one in reply.shared)) // len(videos))
    for number, found in enumerate(terms):
        own = _distinct([name for name in list(found)[:_LEADING] if is_own(name, number)])
        foreign = [other for n, other in enumerate(videos) if _is_chinese(terms[n]) != _is_chinese(found)]
        candidates = (topic(name, [number]) for name in own[: 2 * each])
        unmatched = (one for one in candidates if not (foreign and _is_said(workshop, one, foreign)))
        reply.particular[videos[number].video.id] = list(islice(unmatched, each))
    reply.notes += [
        f"{e.video.id} has no words to compare." for e, items in zip(videos, spoken, strict=True) if not items
    ]


def _terms(evidence: Evidence, items: list[Item]) -> Terms:
    """A topic is used far more than its language at large uses it, and again and again."""
    places: dict[str, list[Item]] = defaultdict(list)
    spellings: Counter[str] = Counter()
    for item in items:
        for phrase in dict.fromkeys(topic_phrases(item.record.text)):
            places[_name(phrase)].append(item)
            spellings[phrase] += 1
    commonest = {_name(phrase): phrase for phrase, _ in reversed(spellings.most_common())}
    for phrase in [name for name in places if " " in name and len(places[name]) > 1]:
        for word in phrase.split():  # a word that is mostly part of one phrase is that phrase
            if len(places[phrase]) >= 0.7 * len(places.get(word, ())):
                places.pop(word, None)
    headings = " ".join([evidence.video.title, *(item.record.text for item in evidence.items("chapter"))])
    announced, total = set(map(_name, topic_phrases(headings))), sum(len(tokens(i.record.text)) for i in items)

    def weight(name: str) -> float:
        count = len(places[name])
        excess = math.log(count / total / _usual_share(commonest[name]) / _USUAL_EXCESS)
        return min(excess, 5.0) * math.pow(math.log(count + 0.2), 1.5) * (1 + 0.5 * (name in announced))

    weighed = {name: _Term(commonest[name], weight(name), places[name]) for name in places}
    return {name: term for name, term in sorted(weighed.items(), key=lambda pair: -pair[1].weight) if term.weight > 0}


def _name(phrase: str) -> str:
    return " ".join(map(stem, phrase.split()))


def _usual_share(phrase: str) -> float:
    """Two words side by side are taken to be a good deal rarer than the rarer of them."""
    shares = [_frequencies("zh" if has_han(word) else "en").get(word, _RAREST) for word in phrase.split()]
    return max(_RAREST, min(shares) / 20 ** (len(shares) - 1))


@cache
def _frequencies(language: str) -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict(language, "small")


def _distinct(names: list[str]) -> list[str]:
    """One word adds nothing to a phrase that holds it."""
    kept: list[str] = []
    for name in names:
        if not any(name in other or other in name for other in kept):
            kept.append(name)
    return kept


def _is_chinese(terms: Terms) -> bool:
    return sum(has_han(term.spelling) for term in terms.values()) > len(terms) / 2


def _is_said(workshop: Workshop, topic: Topic, videos: list[Evidence]) -> bool:
    """A word's translation is easily missed, so a topic is also searched for, alone and in its sentence."""
    filters = Filters(frozenset(video_key(evidence.video.id) for evidence in videos), frozenset([*SPEECH, "ocr"]))
    if search(workshop, plain_query(topic.topic), filters, 1, choosy=True).moments:
        return True
    return search(workshop, plain_query(topic.mentions[0].text), filters, 1).confidence == "strong"


def _join_translations(workshop: Workshop, terms: list[Terms], reply: Comparison) -> set[str]:
    """A Chinese term takes the name of the English one that means the same.

    Returns the names that may have a counterpart in the other language, and so cannot be called particular.
    """
    settings = workshop.settings
    leading = {name: found[name].spelling for found in terms for name in list(found)[:_TRANSLATED]}
    chinese, others = ([name for name in leading if has_han(name) == side] for side in (True, False))
    spoken = [found for found in terms if found]
    if len({_is_chinese(found) for found in spoken}) < 2:
        return set()
    if not (settings.embedding_model and converted_path(settings.embedding_model, settings.models).exists()):
        reply.notes.append("Without the embedding model, topics cannot be matched across languages.")
        return set(leading)
    reply.notes.append(
        "Across languages, a term called particular may be in the other video under a name that the model did not "
        "match. Check it with a question."
    )
    model = text_model(settings.embedding_model, settings.models)
    vectors = model.run([leading[name] for name in [*chinese, *others]], workshop.workers)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness = vectors[: len(chinese)] @ vectors[len(chinese) :].T
    renamed = {
        chinese[row]: others[column]
        for row, column in enumerate(likeness.argmax(axis=1).tolist())
        if likeness[row, column] >= _SAME_MEANING and likeness[:, column].argmax() == row
    }
    terms[:] = [{renamed.get(name, name): term for name, term in found.items()} for found in terms]
    nearest = [*likeness.max(axis=1), *likeness.max(axis=0)]
    return {name for name, best in zip([*chinese, *others], nearest, strict=True) if best >= _LIKE_MEANING}


def _mention(evidence: Evidence, term: _Term) -> Mention:
    """Where the term is thickest, in a line long enough to say something."""
    times = np.sort([item.record.span[0] for item in term.places])

    def merit(item: Item) -> tuple[bool, int]:
        start = item.record.span[0]
        return len(item.record.text.encode()) > 30, int(
            np.searchsorted(times, start + _NEAR_SECONDS) - np.searchsorted(times, start)
        )

    track, record = max(term.places, key=merit)
    reach = 70 if has_han(record.text) else 140
    first = max(0, fold(record.text).find(term.spelling) - reach // 2) if len(record.text) > reach else 0
    text, link = "…" * bool(first) + clipped(record.text[first:], reach), link_at(evidence.video, record.span[0])
    return Mention(
        evidence.video.id, len(term.places), record.id, track.provenance.origin, citation(*record.span), text, link
    )
