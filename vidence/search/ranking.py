"""Ranking passages: keywords and meaning find candidates, one weighted sum orders them, a reranker rereads the best."""

from dataclasses import dataclass, field
from statistics import median
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from vidence.evidence.records import SPEECH
from vidence.languages import has_han, running_text
from vidence.search.clues import ClueMaker, Form
from vidence.search.index import Index, StoredLane, StoredPassage
from vidence.search.keywords import Hits, Keywords
from vidence.search.meaning import Meaning
from vidence.search.phrases import occurrences
from vidence.search.query import Clause
from vidence.search.scope import Scope
from vidence.search.text import character_pairs, terms, tokens

if TYPE_CHECKING:
    from vidence.models.bert import TextModel

Confidence = Literal["strong", "weak", "none"]
Signal = Literal[
    "keywords", "nearby_keywords", "track_keywords", "headings", "meaning", "foreign_meaning",
    "reranker", "literal",
]  # fmt: skip

WEIGHTS: dict[Signal, float] = {
    "keywords": 7.0,
    "nearby_keywords": 6.0,
    "track_keywords": 4.5,
    "headings": 3.0,
    "meaning": 9.0,
    "foreign_meaning": 11.0,  # a passage in the other script can earn nothing by keywords, and is paid here instead
    "reranker": 0.8,
    "literal": 30.0,
}
_KEYWORD_CANDIDATES = 80
_MEANING_CANDIDATES = 40
_REREAD = 12
_WHOLE_QUERY = 0.85
_STRONG, _WEAK = 7.5, -1.5
_REMOTE, _REMOTE_DESPITE_WORDS = 2.5, -4.5
_SAME_TIME_SHARE = 0.8
"""What a word counts for when it is shown while the passage is said, or said while it is shown."""


class Tools(NamedTuple):
    """What one search ranks with."""

    embedding_model: str = ""
    embedder: "TextModel | None" = None
    reranker: "TextModel | None" = None
    workers: int = 1
    weights: dict[Signal, float] = WEIGHTS
    mishearing: bool = True


@dataclass(eq=False)
class Candidate:
    passage: StoredPassage
    lane: StoredLane
    hits: Hits
    signals: dict[Signal, float] = field(default_factory=dict)
    coverage: float = 0.0
    score: float = 0.0
    phrase_lines: list[int] = field(default_factory=list)

    def coincides(self, other: "Candidate") -> bool:
        mine, theirs = self.passage, other.passage
        return self.lane.video == other.lane.video and mine.start < theirs.end and theirs.start < mine.end


class Ranking(NamedTuple):
    candidates: list[Candidate]
    keywords: Keywords


def rank(index: Index, scope: Scope, clause: Clause, tools: Tools, wanted: int) -> Ranking:
    keywords = Keywords(index, scope, ClueMaker(index, tools.mishearing and not clause.only_phrases).clues(clause.text))
    ids = keywords.candidates(max(_KEYWORD_CANDIDATES, 4 * wanted))
    meaning = None
    foreign = scope.foreign_to[has_han(clause.text)]
    if tools.embedder:
        meaning = Meaning(index, scope, tools.embedding_model, tools.embedder.run([clause.text], 1)[0])
        ids = np.union1d(ids, meaning.candidates(max(_MEANING_CANDIDATES, 3 * wanted)))
        ids = np.union1d(ids, meaning.candidates(_MEANING_CANDIDATES, list(foreign))) if foreign else ids
    passages = index.passages(ids.tolist())
    usual_length = median([len(passage.terms) for passage in passages] or [1])
    candidates = [
        Candidate(passage, index.lanes[passage.lane], keywords.hits(passage.terms, len(passage.terms) / usual_length))
        for passage in passages
    ]
    if clause.phrases:
        candidates = [candidate for candidate in candidates if _confirm_phrases(index, candidate, clause.phrases)]
    _weigh_keywords(index, keywords, candidates)
    _weigh_literal(index, clause.text, candidates)
    if meaning:
        _weigh_meaning(meaning, candidates, foreign)
    _order(candidates, tools)
    if tools.reranker and candidates:
        best = candidates[:_REREAD]
        pairs = [(clause.text, _text(index, candidate.passage)) for candidate in best]
        for candidate, verdict in zip(best, tools.reranker.run(pairs, tools.workers)[:, -1].tolist(), strict=True):
            candidate.signals["reranker"] = verdict
        _order(best, tools)
        # If even one of the best is no answer, those that were not worth rereading are none either.
        hopeless = any(confidence(candidate) == "none" for candidate in best)
        candidates = best + [other for other in candidates[_REREAD:] if not hopeless or other.coverage >= 0.3]
    return Ranking(candidates, keywords)


def confidence(candidate: Candidate) -> Confidence:
    signals = candidate.signals
    if candidate.coverage >= _WHOLE_QUERY:
        return "strong"
    if "reranker" in signals:
        verdict = _verdict(candidate)
        return "strong" if verdict >= _STRONG else "weak" if verdict >= _WEAK or candidate.coverage >= 0.3 else "none"
    return "weak" if candidate.coverage >= 0.1 or signals.get("meaning", 0) >= 0.3 else "none"


def is_remote(candidate: Candidate) -> bool:
    """Whether a weak match is so far off that, were it a video's best, the video says nothing on the matter."""
    if "reranker" not in candidate.signals or confidence(candidate) == "strong":
        return False
    return _verdict(candidate) < (_REMOTE if candidate.coverage < 0.25 else _REMOTE_DESPITE_WORDS)


def _verdict(candidate: Candidate) -> float:
    """The reranker knows better than the rest whether a passage answers, so here it counts for more."""
    signals = candidate.signals
    return sum(WEIGHTS[signal] * value for signal, value in signals.items()) + 0.45 * signals["reranker"]


def spaced_terms(text: str) -> str:
    return f" {' '.join([*terms(text), *character_pairs(text)])} "


def _confirm_phrases(index: Index, candidate: Candidate, phrases: list[str]) -> bool:
    found = [next(occurrences(index, candidate.passage, phrase), None) for phrase in phrases]
    candidate.phrase_lines = [member for occurrence in found if occurrence for member in occurrence.members]
    return all(found)


def _weigh_keywords(index: Index, keywords: Keywords, candidates: list[Candidate]) -> None:
    nearby, whole = keywords.context(np.array([candidate.passage.id for candidate in candidates], np.int64))
    said = [candidate for candidate in candidates if candidate.lane.info.kind in SPEECH]
    shown = [candidate for candidate in candidates if candidate.lane.info.kind == "ocr"]
    headings: dict[str, float] = {}
    for candidate, around, overall in zip(candidates, nearby.tolist(), whole.tolist(), strict=True):
        kind, card = candidate.lane.info.kind, index.cards[candidate.lane.video]
        scores: dict[int, float] = dict(candidate.hits.scores)
        forms: dict[int, Form] = dict(candidate.hits.forms)
        for other in filter(candidate.coincides, shown if kind in SPEECH else said if kind == "ocr" else ()):
            for clue, score in other.hits.scores.items():
                scores[clue] = max(scores.get(clue, 0), _SAME_TIME_SHARE * score)
                forms.setdefault(clue, other.hits.forms[clue])
        middle = (candidate.passage.start + candidate.passage.end) / 2
        heading = " ".join([card.video.title, *(title for start, end, title in card.chapters if start <= middle < end)])
        if heading not in headings:
            headings[heading] = keywords.coverage(keywords.hits(spaced_terms(heading)).forms)
        candidate.coverage = keywords.coverage(forms)
        # A title or chapter helps the passages under it. As a result of its own it is a last resort.
        share = 0.5 if kind in ("metadata", "chapter") else 1.0
        candidate.signals |= {
            "keywords": share * sum(scores.values()),
            "nearby_keywords": around,
            "track_keywords": overall,
            "headings": headings[heading],
        }


def _weigh_literal(index: Index, text: str, candidates: list[Candidate]) -> None:
    """Whoever types a word or two wants them as typed, then in other forms, and only then what is merely alike."""
    typed = tokens(text)
    if len(typed) <= (4 if has_han(text) else 2):
        for candidate in candidates:
            if candidate.coverage >= _WHOLE_QUERY and candidate.lane.info.kind not in ("metadata", "chapter"):
                as_typed = set(typed) <= set(tokens(_text(index, candidate.passage)))
                candidate.signals["literal"] = 1.0 if as_typed else 0.55


def _weigh_meaning(meaning: Meaning, candidates: list[Candidate], foreign: set[int]) -> None:
    """A passage that is not embedded yet is taken to be as alike as the middling candidate."""
    found = [meaning.likeness(candidate.passage.id) for candidate in candidates]
    middling = median([likeness for likeness in found if likeness is not None] or [0.0])
    for candidate, likeness in zip(candidates, found, strict=True):
        candidate.signals["meaning"] = middling if likeness is None else likeness
        if likeness is not None and candidate.lane.number in foreign:
            candidate.signals["foreign_meaning"] = likeness


def _order(candidates: list[Candidate], tools: Tools) -> None:
    for candidate in candidates:
        candidate.score = sum(tools.weights.get(signal, 0) * value for signal, value in candidate.signals.items())
    candidates.sort(key=lambda candidate: -candidate.score)


def _text(index: Index, passage: StoredPassage) -> str:
    return running_text([line.text for line in index.lines(passage.lane, passage.members).values()])
