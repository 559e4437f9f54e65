"""Search latency and memory in a large library. Linux only.

    python scale.py DATA [COPIES]

With one copy of the corpus (1,254 hours), passages get random vectors: right for timing, useless for quality.
Further copies differ only in their times, and only keyword search is timed. Needs Vidence installed here.
"""

import asyncio
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import product
from library import CORPUS
from retrieval import read_queries

from vidence import Library
from vidence.evidence.store import Store
from vidence.ingest.embedding import fetch_search_models
from vidence.search.passages import lanes
from vidence.search.vectors import encode_vectors

WIDTH = 384


def build(data: Path, corpus: Path, library: Library, copies: int) -> None:
    with tarfile.open(data / CORPUS) as archive:
        archive.extractall(corpus / "0", filter="data")
    for file in sorted((corpus / "0").rglob("*.srt")):
        for copy in range(1, copies):
            target = corpus / str(copy) / file.relative_to(corpus / "0")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes() + f"\n\n0\n00:00:00,000 --> 00:00:00,{copy:03}\ncopy\n".encode())
    began = time.perf_counter()
    count = len(library.index_transcript(corpus, embed=False).videos)
    print(
        f"{count} files imported in {time.perf_counter() - began:.0f} s, "
        f"{library.list_cache(limit=1).total_bytes >> 20} MiB"
    )


def add_random_vectors(library: Library) -> None:
    store, chance = Store(Path(library.settings.home)), np.random.default_rng(0)
    fetch_search_models(library.settings)
    for key in store.keys():
        evidence = store.load(key)
        if evidence.manifest.vectors:
            continue
        texts = [lane.text(passage) for lane in lanes(evidence) for passage in lane.passages]
        with store.edit(evidence.video.id) as edit:
            vectors = chance.standard_normal((len(texts), WIDTH), np.float32)
            edit.add_vectors(library.settings.embedding_model, encode_vectors(texts, vectors))
    library.list_cache(limit=1)


def server_peak_megabytes() -> int:
    children = Path("/proc/self/task").glob("*/children")
    statuses = [Path(f"/proc/{pid}/status").read_text() for file in children for pid in file.read_text().split()]
    return max(int(kilobytes) for status in statuses for kilobytes in re.findall(r"VmHWM:\s*(\d+)", status)) >> 10


async def time_server(home: Path, queries: list[str], method: str) -> None:
    async with product.server(home) as client:
        seconds = []
        for query in ["warm up 预热", *queries]:
            began = time.perf_counter()
            await product.search(client, query, method=method, limit=5)
            seconds.append(time.perf_counter() - began)
        median, tail = np.percentile(seconds[1:], [50, 90]) * 1000
        print(
            f"{method}: first {seconds[0]:.1f} s, p50 {median:.0f} ms, p90 {tail:.0f} ms, "
            f"server {server_peak_megabytes()} MiB"
        )


def time_command(home: Path, *words: str) -> float:
    began = time.perf_counter()
    subprocess.run([product.EXECUTABLE, *words], env=product.environment(home), check=True, capture_output=True)
    return time.perf_counter() - began


def main(data: Path, copies: int) -> None:
    english, chinese = (
        [q["query"] for q in read_queries(data / "retrieval" / s)[:50]] for s in ("tutorialvqa", "vcsum")
    )
    with tempfile.TemporaryDirectory() as name:
        home = Path(name, "home")
        library = Library(home)
        build(data, Path(name, "corpus"), library, copies)
        asyncio.run(time_server(home, english + chinese, "keyword"))
        if copies == 1:
            add_random_vectors(library)
            asyncio.run(time_server(home, english + chinese, "auto"))
        for language, queries in (("English", english), ("Chinese", chinese)):
            seconds = [time_command(home, "search", query, "--method", "keyword") for query in queries[:7]]
            print(f"cold keyword command, {language}: median {np.median(seconds):.2f} s")
        video = library.list_cache(limit=1).videos[0].video
        print(
            f"list {time_command(home, 'cache', 'list'):.2f} s, "
            f"clear one {time_command(home, 'cache', 'clear', video):.2f} s"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
