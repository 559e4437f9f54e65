"""Each feature through each interface, in a tiny library and in one of 1,254 hours. Linux only.

    python interfaces.py DATA FOLDER [LECTURE]

The libraries are built in FOLDER once, and used again. Both hold the demo lecture; the large one's other passages
get random vectors. No call repeats another's arguments, so none is answered from a cache. Figures are medians in
milliseconds, after one call to warm up; the command line starts afresh each time. With LECTURE, a video of ten
minutes or more, fifty clients then search while it is ingested. Needs Vidence installed here.
"""

import asyncio
import random
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx2
import numpy as np
import product
import scale
from mcp import Client, StdioServerParameters
from retrieval import read_queries

from vidence import Library

DEMO = Path(str(files("vidence") / "demo" / "tides.mp4"))
RUNS = 7
EMPTY_SERVER = "from mcp.server import MCPServer; MCPServer('empty').run()"


class Feature(NamedTuple):
    method: str
    tool: str | None
    page: str | None
    command: object
    """From the arguments to the command line's words."""
    arguments: object
    """Makes new ones for each call."""


def features(library: Library, queries: list[str], folder: Path) -> dict[str, Feature]:
    chance, videos = random.Random(), library.list_cache().videos
    longest = sorted(videos, key=lambda video: -video.duration_seconds)[: max(1, len(videos) // 2)]

    def video():
        return chance.choice(longest).video

    def quotation():
        paragraph = chance.choice(library.transcript(video()).paragraphs).text
        return paragraph[:20] if len(paragraph.encode()) > 2 * len(paragraph) else " ".join(paragraph.split()[:10])

    def doomed():
        path = folder / f"{chance.random()}.srt"
        lines = library.export.transcript(video()).text.replace(" --> ", "  --> ", 1) + f"\n{chance.random()}"
        path.write_text(lines, "utf-8")
        return library.index_transcript(path, embed=False).videos[0].video

    def search(method):
        return Feature(
            "search", "search_video", "search", lambda a: ["search", "--method", method, "--", a["query"]],
            lambda: {"query": queries.pop(), "method": method},
        )  # fmt: skip

    def plain(*words):
        return lambda arguments: [*words, *arguments.values()]

    pair = [one.video for one in videos[:2]]
    return {
        "keyword search": search("keyword"),
        "default search": search("auto"),
        "segment": Feature("segment", "get_video_segment", None, plain("segment"), lambda: {"video": video(), "start": 5, "end": chance.uniform(50, 120)}),
        "transcript": Feature("transcript", "get_video_transcript", None, plain("transcript"), lambda: {"video": video()}),
        "context": Feature("context", "get_video_context", "watch", plain("context"), lambda: {"video": video()}),
        "quote check": Feature("verify_quote", "verify_quote", None, plain("verify-quote", "--"), lambda: {"text": quotation()}),
        "local frame": Feature("frames", "get_video_frames", None, lambda a: ["frames", a["video"], *a["times"]], lambda: {"video": str(DEMO), "times": [chance.uniform(0, 64)]}),
        "analysis": Feature("analyze", "analyze_video", None, plain("analyze"), lambda: {"video": video(), "question": queries.pop()}),
        "comparison": Feature("compare", "compare_videos", None, lambda a: ["compare", *a["videos"]], lambda: {"videos": list({video(), video(), *pair})[:2]}),
        "list": Feature("list_cache", "list_cache", "list", lambda a: ["cache", "list", "--limit", 100], lambda: {"limit": 100}),
        "clear": Feature("clear_cache", "clear_cache", "clear", plain("cache", "clear"), lambda: {"video": doomed()}),
        "submit": Feature("submit_ingest", "submit_ingest", "add", lambda a: ["submit-ingest", a["video"], "--tag", *a["tags"]], lambda: {"video": str(folder / "note.srt"), "tags": [str(chance.random())]}),
    }  # fmt: skip


@contextmanager
def served(home: Path, *words: str):
    command, environment = [product.EXECUTABLE, *words], product.environment(home) | {"VIDENCE_ROOTS": "/"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


async def milliseconds(feature: Feature, call, library: Library, runs: int = RUNS) -> str:
    seconds = []
    for _ in range(runs + 1):
        arguments, began = feature.arguments(), time.perf_counter()
        await call(arguments)
        seconds.append(time.perf_counter() - began)
        while library.recover_jobs().jobs:
            time.sleep(0.3)
    return f"{median(seconds[1:]) * 1000:.0f}"


async def table(home: Path, queries: list[str], folder: Path) -> None:
    library = Library(home)
    with (
        served(home, "serve", "--transport", "streamable-http", "--port", "0") as address,
        served(home, "ui", "--no-browser") as page,
    ):
        async with product.server(home) as stdio, Client(address) as http, httpx2.AsyncClient(timeout=60) as browser:
            print("| | Library | MCP, stdio | MCP, HTTP | Page | Command |")
            for name, feature in features(library, queries, folder).items():

                async def direct(arguments, feature=feature):
                    getattr(library, feature.method)(**arguments)

                def through(client, feature=feature):
                    async def called(arguments):
                        result = await client.call_tool(feature.tool, arguments)
                        assert not result.is_error, result

                    return called

                async def from_the_page(arguments, feature=feature):
                    (await browser.post(f"{page}api/{feature.page}", json=arguments)).raise_for_status()

                async def command(arguments, feature=feature):
                    words = [product.EXECUTABLE, *map(str, feature.command(arguments))]
                    subprocess.run(words, env=product.environment(home), check=True, capture_output=True, cwd=folder)

                row = [await milliseconds(feature, way, library) for way in (direct, through(stdio), through(http))]
                row += [await milliseconds(feature, from_the_page, library) if feature.page else ""]
                print("|", " | ".join([name, *row, await milliseconds(feature, command, library, 3)]), "|", flush=True)


async def start_up(home: Path) -> None:
    async def listed(*command):
        began = time.perf_counter()
        async with Client(
            StdioServerParameters(command=command[0], args=list(command[1:]), env=product.environment(home))
        ) as client:
            await client.list_tools()
            return time.perf_counter() - began

    pairs = [
        (await listed(product.EXECUTABLE, "serve"), await listed(sys.executable, "-c", EMPTY_SERVER))
        for _ in range(RUNS)
    ]
    ours, empty = map(median, zip(*pairs, strict=True))
    helped = median(scale.time_command(home, "--help") for _ in range(RUNS))
    print(f"--help {helped:.2f} s; start to tool list {ours:.2f} s, and {empty:.2f} s for an empty server")


async def crowd(home: Path, queries: list[str], video: Path) -> None:
    """Fifty clients, each searching again as soon as it is answered, while a job ingests."""

    async def client(address, method, count):
        seconds = []
        async with Client(address) as connected:
            for _ in range(count):
                began = time.perf_counter()
                result = await connected.call_tool("search_video", {"query": random.choice(queries), "method": method})
                seconds.append(np.nan if result.is_error else time.perf_counter() - began)
        return seconds

    library = Library(home)
    with served(home, "serve", "--transport", "streamable-http", "--port", "0") as address:
        await client(address, "auto", 1)
        job = library.submit_ingest(video, model="small", wait_seconds=8).job
        for method, count in (("keyword", 10), ("auto", 2)):
            seconds = np.concatenate(await asyncio.gather(*(client(address, method, count) for _ in range(50))))
            middle, tail = np.nanpercentile(seconds, [50, 95])
            print(
                f"50 clients, {method}: p50 {middle:.2f} s, p95 {tail:.2f} s, {np.isnan(seconds).sum()} errors in {len(seconds)}; the job is {library.job_status(job).status}"
            )
    library.clear_cache(video)


def main(data: Path, folder: Path, lecture: Path | None) -> None:
    queries = [
        query["query"] for name in ("medvidqa", "odsqa") for query in read_queries(data / "retrieval" / name)[:400]
    ]
    random.shuffle(queries)
    if not folder.exists():
        folder.mkdir()
        (folder / "note.srt").write_text("1\n00:00:01,000 --> 00:01:03,000\nA short note on tides\n")
        Library(folder / "tiny").ingest(DEMO, folder / "note.srt")
        shutil.copytree(folder / "tiny", folder / "large")
        scale.build(data, folder / "corpus", Library(folder / "large"), 1)
        scale.add_random_vectors(Library(folder / "large"))
    asyncio.run(start_up(folder / "large"))
    for size in ("tiny", "large"):
        print(size)
        asyncio.run(table(folder / size, queries, folder))
    if lecture:
        asyncio.run(crowd(folder / "large", queries, lecture))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), Path(sys.argv[3]) if sys.argv[3:] else None)
