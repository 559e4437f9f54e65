"""Search quality: MRR@10 across a whole library, on questions labelled by people.

    python retrieval.py DATA [--baselines-only]

Every result is judged as the 30 seconds around its midpoint, so long results earn nothing.
It is right when it overlaps a labelled span by half of the shorter of the two.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path
from statistics import mean

import baselines
import product
from baselines import Span

SETS = ("tutorialvqa", "medvidqa", "odsqa", "vcsum", "xquad")
OFF_TOPIC = {"tutorialvqa": "medvidqa", "medvidqa": "tutorialvqa", "odsqa": "vcsum", "vcsum": "odsqa"}
METHODS = (baselines.ngram_coverage, baselines.tfidf_lines, baselines.bm25_windows)
TARGET_MRR = 0.75
TARGET_HONESTY = 0.9


def read_queries(folder: Path) -> list[dict]:
    return [json.loads(line) for line in (folder / "queries.jsonl").read_text("utf-8").splitlines()]


def reciprocal_rank(query: dict, results: list[Span]) -> float:
    for rank, result in enumerate(results[:10], 1):
        middle = (result.start + result.end) / 2
        if result.video == query["video"] and any(
            min(middle + 15, end) - max(middle - 15, start) >= min(30, end - start) / 2 for start, end in query["spans"]
        ):
            return 1 / rank
    return 0.0


def unanswerable(root: Path, name: str, queries: list[dict]) -> list[dict]:
    """Another field's questions, and this set's own factual ones put to the wrong video."""
    strays = read_queries(root / OFF_TOPIC[name])[:70] if name in OFF_TOPIC else []
    if name in ("odsqa", "xquad"):
        videos = sorted({query["video"] for query in queries})
        for query in queries[::5]:
            strays.append({**query, "options": {"video": videos[videos.index(query["video"]) - 1]}})
    return strays


async def ask_product(files: list[Path], queries: list[dict]) -> list[dict]:
    with tempfile.TemporaryDirectory() as home:
        product.cli(Path(home), "index-transcript", *files)
        async with product.server(Path(home)) as client:
            return [await product.search(client, q["query"], **q.get("options", {})) for q in queries]


def spans_of(reply: dict) -> list[Span]:
    return [Span(m["title"], m["start_seconds"], m["end_seconds"]) for m in reply["moments"]]


def main(root: Path, baselines_only: bool) -> bool:
    table: dict[str, list[float]] = {}
    sure_when_right: list[bool] = []
    unsure_when_absent: list[bool] = []
    for name in SETS:
        files = sorted((root / name / "transcripts").glob("*.srt"))
        queries, cues = read_queries(root / name), baselines.read_cues(files)
        for method in METHODS:
            rank = method(cues)
            score = mean(reciprocal_rank(query, rank(query["query"])) for query in queries)
            table.setdefault(method.__name__, []).append(score)
        if baselines_only:
            continue
        strays = unanswerable(root, name, queries)
        replies = asyncio.run(ask_product(files, queries + strays))
        ranks = [reciprocal_rank(query, spans_of(reply)) for query, reply in zip(queries, replies)]
        table.setdefault("vidence", []).append(mean(ranks))
        sure_when_right += [r["confidence"] == "strong" for r, rr in zip(replies, ranks) if rr == 1]
        unsure_when_absent += [r["confidence"] != "strong" for r in replies[len(queries) :]]

    print(" " * 16 + "".join(f"{name:>13}" for name in (*SETS, "mean")))
    for method, scores in table.items():
        print(f"{method:16}" + "".join(f"{score:13.3f}" for score in (*scores, mean(scores))))
    if baselines_only:
        return True
    ours = table.pop("vidence")
    behind = [name for i, name in enumerate(SETS) if any(row[i] > ours[i] for row in table.values())]
    sure, unsure = mean(sure_when_right or [0]), mean(unsure_when_absent)
    print(
        f"MRR {mean(ours):.3f} (target {TARGET_MRR}); behind a baseline on {behind or 'no set'}; "
        f"strong when right {sure:.2f}, not strong when absent {unsure:.2f} (target {TARGET_HONESTY})"
    )
    return mean(ours) >= TARGET_MRR and not behind and min(sure, unsure) >= TARGET_HONESTY


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]) / "retrieval", "--baselines-only" in sys.argv))
