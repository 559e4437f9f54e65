"""Scale: import 1,254 hours of real transcripts, then time keyword search through MCP.

    python library.py DATA [--baselines-only]

The corpus comes from DATA/bulk. Half the queries are DATA's natural questions; half are
lines of the corpus with their words in reverse order, whose video must be in the top ten.
"""

import asyncio
import random
import re
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import baselines
import numpy as np
import product
from retrieval import read_queries

CORPUS = Path("bulk", "transcripts.tar.xz")
TARGET_IMPORT_RATIO = 1.0
TARGET_QUERY_RATIO = 20.0
TARGET_FOUND = 0.9


async def time_product(home: Path, queries: list[str]) -> tuple[list[float], list[set[str]]]:
    async with product.server(home) as client:
        await product.search(client, "warm up 预热", method="keyword")
        seconds, titles = [], []
        for query in queries:
            began = time.perf_counter()
            reply = await product.search(client, query, method="keyword")
            seconds.append(time.perf_counter() - began)
            titles.append({moment["title"] for moment in reply["moments"]})
        return seconds, titles


def report(name: str, built: float, seconds: list[float]) -> float:
    median, tail = np.percentile(seconds, [50, 90], method="nearest")
    print(f"{name}: import {built:.0f} s, query p50 {median * 1e3:.1f} ms, p90 {tail * 1e3:.1f} ms")
    return tail


def main(data: Path, baselines_only: bool) -> bool:
    queries = [
        row["query"] for name in ("tutorialvqa", "vcsum") for row in read_queries(data / "retrieval" / name)[:50]
    ]
    with tempfile.TemporaryDirectory() as name:
        corpus, home = Path(name, "corpus"), Path(name, "home")
        with tarfile.open(data / CORPUS) as archive:
            archive.extractall(corpus, filter="data")
        files = sorted(corpus.rglob("*.srt"))

        began = time.perf_counter()
        cues = baselines.read_cues(files)
        rank = baselines.bm25_windows(cues)
        their_import, seconds = time.perf_counter() - began, []
        known = random.Random(queries[0]).sample([cue for cue in cues if 70 < len(cue.text.encode()) < 110], 100)
        queries = [" ".join(reversed(re.findall(r"\w+", cue.text))) for cue in known] + queries
        for query in queries:
            began = time.perf_counter()
            rank(query)
            seconds.append(time.perf_counter() - began)
        their_tail = report("rank-bm25 + jieba, in memory", their_import, seconds)
        if baselines_only:
            return True

        began = time.perf_counter()
        product.cli(home, "index-transcript", "--no-embed", *files)
        our_import = time.perf_counter() - began
        seconds, titles = asyncio.run(time_product(home, queries))
        our_tail = report("vidence", our_import, seconds)
        found = np.mean([cue.video in top for cue, top in zip(known, titles)])
        size = sum(file.stat().st_size for file in home.rglob("*") if file.is_file())
    import_ratio, query_ratio = their_import / our_import, their_tail / our_tail
    print(
        f"import {import_ratio:.2f}x (target {TARGET_IMPORT_RATIO}), "
        f"p90 query {query_ratio:.1f}x (target {TARGET_QUERY_RATIO}), "
        f"lines found {found:.2f} (target {TARGET_FOUND}), {size >> 20} MiB on disk"
    )
    return import_ratio >= TARGET_IMPORT_RATIO and query_ratio >= TARGET_QUERY_RATIO and found >= TARGET_FOUND


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), "--baselines-only" in sys.argv))
