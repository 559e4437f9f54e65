"""Limits, under a cap on memory and processor time, and properties that hold for any input."""

import json
import struct
import subprocess
import sys
import zlib
from urllib.parse import quote

import pytest
from conftest import COMMAND, call, environment, settings, write_srt
from hypothesis import given, seed
from hypothesis import settings as budget
from hypothesis import strategies as st
from loopback import Answer
from media import slide, write_slides

from vidence import Library, VidenceError
from vidence.addresses import redacted
from vidence.evidence.records import Provenance, Reading, Record, identified
from vidence.indexers.captions.reader import read_captions
from vidence.sources.platforms import link_in, platform_id, possible_ids, watch_url
from vidence.timecodes import citation, clock, parse_time


def png(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = zlib.compress(bytes(height * (width // 8 + 1)))
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
        + chunk(b"IDAT", rows)
        + chunk(b"IEND", b"")
    )


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


LAUGHS = (
    '<!DOCTYPE tt [<!ENTITY a0 "ha">'
    + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))
    + "]><tt>&a12;</tt>"
)
OVERSIZED = {
    "huge.srt": (lambda path: sparse(path, 20 << 30), "too_large"),
    "cues.srt": (lambda path: path.write_text("00:00:01,000 --> 00:00:02,000\na\n\n" * 1_900_000), "too_large"),
    "cues.lrc": (lambda path: path.write_text("[00:01.00]" * 6_000_000 + "a"), "too_large"),
    "cues.json": (
        lambda path: path.write_text('{"body":[' + '{"from":1,"to":2,"content":"a"},' * 1_900_000 + "{}]}"),
        "too_large",
    ),
    "cues.xml": (lambda path: path.write_text("<i>" + '<d p="1">a</d>' * 4_000_000 + "</i>"), "too_large"),
    "cues.ass": (
        lambda path: path.write_text(
            "[Script Info]\nScriptType: v4.00+\n[V4+ Styles]\n[Events]\n"
            + "Dialogue: 0,0:00:01.00,0:00:02.00,D,,0,0,0,,a\n" * 1_400_000
        ),
        "too_large",
    ),
    "echo.lrc": (lambda path: path.write_text("[00:01.00]" * 400_000 + "la " * 400_000), "too_large"),
    "deep.json": (lambda path: path.write_text('{"events":' + "[" * 1_000_000), "bad_captions"),
    "deep.ttml": (
        lambda path: path.write_text("<tt><body>" + "<div>" * 100_000 + "</div>" * 100_000 + "</body></tt>"),
        "bad_captions",
    ),
    "laughs.ttml": (lambda path: path.write_text(LAUGHS), "bad_captions"),
    "wide.mp4": (lambda path: write_slides(path, (0.1, slide(size=(8400, 8200)))), "too_large"),
    "bomb.png": (lambda path: path.write_bytes(png(30_000, 30_000)), "too_large"),
}


def capped(library, *words):
    """The code of the command's error, given 1 GB and 15 s of processor time."""
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    done = subprocess.run(
        [COMMAND, *map(str, words), "--json"], env=environment(library), capture_output=True, preexec_fn=cap
    )
    assert done.returncode == 1 and b"Traceback" not in done.stderr, done.stderr[-500:]
    reply = json.loads(done.stdout)
    return (reply.get("error") or reply["errors"][0])["code"]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
class TestPastTheLimits:
    @pytest.mark.parametrize("name", OVERSIZED)
    def test_a_file(self, library, tmp_path, name):
        write, code = OVERSIZED[name]
        write(tmp_path / name)
        assert (
            capped(library, *(["similar-frames", "--image"] if name.endswith("png") else ["ingest"]), tmp_path / name)
            == code
        )
        assert library.list_cache().total_videos == 0
        (tmp_path / name).unlink()

    def test_a_query(self, library):
        assert capped(library, "search", "word " * 20_000) == "too_large"

    def test_a_page_that_unpacks_to_gigabytes(self, sites, library):
        packer = zlib.compressobj(1, wbits=31)
        bomb = (
            packer.compress(b"<html>") + b"".join(packer.compress(bytes(1 << 20)) for _ in range(1200)) + packer.flush()
        )
        sites.files["/bomb"] = Answer(bomb, headers={"Content-Encoding": "gzip"})
        assert capped(library, "probe", f"{sites.url}/bomb") == "too_large"


def test_a_request_past_the_limit(library):
    assert call(library, "search_video", query="x" * 2_000_000).structured_content["error"]["code"] == "too_large"


def thorough(test):
    return seed(1)(budget(max_examples=300, deadline=None, database=None)(test))


def or_refused(work, *arguments, **options):
    """Bad input may be refused, but only with Vidence's own error."""
    try:
        return work(*arguments, **options)
    except VidenceError as error:
        assert error.code != "internal" and error.message
        return None


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=4), max_size=14).map("".join)


@thorough
@given(
    st.from_regex(r"[A-Za-z0-9_-]{11}", fullmatch=True),
    st.sampled_from(
        ["youtu.be/{}?x={}", "https://m.youtube.com/watch?x={1}&v={0}", "https://www.youtube.com/shorts/{}/?{}"]
    ),
    st.text(),
)
def test_a_youtube_id_survives_any_spelling(name, form, noise):
    assert (
        platform_id(link_in(form.format(name, quote(noise, safe=""))))
        == platform_id(watch_url(f"youtube:{name}"))
        == f"youtube:{name}"
    )


@thorough
@given(st.integers(1, 10**15 - 2), st.integers(1, 9999))
def test_each_av_number_and_part_has_one_id_of_its_own(number, part):
    one, following = (platform_id(f"https://www.bilibili.com/video/av{n}?p={part}") for n in (number, number + 1))
    assert following != one == platform_id(watch_url(one))


@thorough
@given(
    made_of(
        "https://",
        "youtu.be/",
        "www.bilibili.com/video/",
        "BV1xx411c7mD",
        "?p=",
        "[",
        "]",
        "@",
        ":",
        "av",
        "9" * 30,
        "bilibili:",
        "youtube:",
        "%",
        "℀",
    )
)
def test_any_text_may_be_taken_for_a_name(text):
    assert all(isinstance(name, str) for name in [*possible_ids(text), redacted(text)])


@thorough
@given(st.text(), st.floats(0, 3e6), st.floats(0, 100), st.text(min_size=1))
def test_a_record_id_follows_its_video_time_and_text(text, start, length, more):
    def id_of(video, start, text):
        return identified(
            video, Reading(Provenance("caption", "file", "cue"), [Record(start, start + length, text)], [])
        )[0].id

    assert (
        len(
            {
                id_of("a", start, text),
                id_of("a", start, text),
                id_of("b", start, text),
                id_of("a", start + 1, text),
                id_of("a", start, text + more),
            }
        )
        == 4
    )


@thorough
@given(st.floats(0, 3e6), st.floats(0, 1e4))
def test_a_citation_holds_its_times_and_reads_back(start, length):
    first, last = map(parse_time, citation(start, start + length).strip("[]").split("-"))
    assert (first, parse_time(clock(start))) == (
        int(start),
        int(start),
    ) and start + length <= last < start + length + 1.001


@thorough
@given(made_of("1", "59", "60", ":", "：", ".", "-", "e9", "nan", " ", "٣") | st.floats())
def test_any_time_is_finite_or_refused(time):
    assert 0 <= (or_refused(parse_time, time) or 0) < float("inf")


WORDS = st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1, max_size=8)


@thorough
@given(
    st.lists(WORDS, min_size=1, max_size=8, unique=True),
    st.sampled_from(["utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_captions_read_back_as_they_were_written(words, encoding, ending):
    text = "".join(
        f"{n + 1}\n00:00:{2 * n:02},250 --> 00:00:{2 * n + 1:02},500\n{word}\n\n" for n, word in enumerate(words)
    )
    found = read_captions(text.replace("\n", ending).encode(encoding), "a.srt", "en").records
    assert [(*record.span, record.text) for record in found] == [
        (2 * n + 0.25, 2 * n + 1.5, word) for n, word in enumerate(words)
    ]


@thorough
@given(
    made_of(
        "WEBVTT\n\n",
        "00:00:01,000 --> 00:00:02,000\n",
        "99:99:99.9 --> 0:0.1\n",
        "\n\n",
        "<c>",
        "<00:00:01.500>",
        "[00:01.00]",
        "[offset:-99999]",
        "{",
        '"events":[',
        '{"tStartMs":1e999,"segs":[{"utf8":"a"}]}',
        "]}",
        "<tt><body>",
        '<p begin="1s">',
        "</p></body></tt>",
        "[Events]\n",
        "Dialogue: 0,0:00:01.00,0:00:00.00,,,,,,,a\n",
        "words",
    )
)
def test_any_caption_file_gives_ordered_cues_or_is_refused(text):
    reading = or_refused(read_captions, text.encode(), "a.srt", "en")
    spans = [record.span for record in reading.records] if reading else []
    assert all(0 <= start <= end < 4e6 for start, end in spans) and [start for start, _ in spans] == sorted(
        start for start, _ in spans
    )


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    library = Library(folder / "home", settings(embedding_model=""))
    library.index_transcript(write_srt(folder / "a.srt", "C++ and NEAR the sea", "钱塘江大潮 is not 3.11"))
    return library


@thorough
@given(
    query=made_of(
        '"',
        "'",
        " OR ",
        " NEAR(",
        ")",
        "*",
        "^",
        " -",
        "said:",
        "shown:",
        "sea",
        "C++",
        "大潮",
        "{words}:",
        "\0",
        "\\",
        ";--",
        "%",
        "３",
    )
)
def test_no_query_is_a_syntax_error(small, query):
    if query.strip():
        assert small.search(query).confidence in ("strong", "weak", "none")
    or_refused(small.search, query, every=True)
    or_refused(small.verify_quote, query)
    or_refused(small.context, query)
    or_refused(small.investigate, query, run=False)
