"""What each part of the ranking is worth: MRR@10 with that part taken out.

    python ablation.py DATA

Runs in this process, so Vidence must be installed beside the benchmark's own requirements.
"""

import sys
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
from baselines import Span
from retrieval import SETS, read_queries, reciprocal_rank

from vidence import Library
from vidence.evidence.store import Store
from vidence.hardware import available_cores
from vidence.search.catalog import Catalog
from vidence.search.query import parse_query
from vidence.search.ranking import WEIGHTS, Tools
from vidence.search.scope import Filters
from vidence.search.searcher import Searcher
from vidence.search.tools import search_tools

MOST_QUERIES = 200


class Remembering:
    """A model that is never asked the same thing twice, which makes the variants cheap."""

    def __init__(self, model):
        self.model, self.answers = model, {}

    def run(self, inputs, workers):
        if new := [given for given in inputs if given not in self.answers]:
            self.answers.update(zip(new, self.model.run(new, workers), strict=True))
        return np.stack([self.answers[given] for given in inputs])


def variants(whole: Tools) -> dict[str, Tools]:
    def without(*signals: str) -> Tools:
        return whole._replace(weights=WEIGHTS | dict.fromkeys(signals, 0.0))

    return {
        "everything": whole,
        "no reranker": whole._replace(reranker=None),
        "no embeddings": whole._replace(embedder=None),
        "no mishearing": whole._replace(mishearing=False),
        **{f"no {name}": without(name) for name in WEIGHTS if name not in ("reranker", "headings", "literal")},
        "no models": whole._replace(embedder=None, reranker=None),
        **{
            f"  nor {name}": without(name)._replace(embedder=None, reranker=None)
            for name in ("nearby_keywords", "track_keywords")
        },
    }


def scores(folder: Path) -> dict[str, float]:
    queries = read_queries(folder)
    queries = queries[:: -(-len(queries) // MOST_QUERIES)]

    def score(index, tools: Tools, query: dict) -> float:
        moments = Searcher(index, Filters(), tools).best(parse_query(query["query"]), 10).moments
        return reciprocal_rank(query, [Span(m.title, m.start_seconds, m.end_seconds) for m in moments])

    def run(index) -> dict[str, float]:
        whole, _ = search_tools(index, library.settings, available_cores(), "auto")
        whole = whole._replace(embedder=Remembering(whole.embedder), reranker=Remembering(whole.reranker))
        return {name: mean(score(index, tools, q) for q in queries) for name, tools in variants(whole).items()}

    with tempfile.TemporaryDirectory() as home:
        library = Library(home)
        library.index_transcript(folder / "transcripts")
        return Catalog(Store(Path(home))).read(run)


if __name__ == "__main__":
    columns = [scores(Path(sys.argv[1], "retrieval", name)) for name in SETS]
    print(" " * 22 + "".join(f"{name:>13}" for name in (*SETS, "mean")))
    for variant in columns[0]:
        row = [column[variant] for column in columns]
        print(f"{variant:22}" + "".join(f"{score:13.3f}" for score in (*row, mean(row))))
