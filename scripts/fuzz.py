"""Coverage-guided fuzzing of Vidence's own parsers. Needs `pip install atheris`.

    python scripts/fuzz.py captions|playlists|text [CORPUS_FOLDER] [-max_total_time=300] [-timeout=5]

A parser may refuse its input with a VidenceError. Any other exception, or a hang, is a fault.
"""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["vidence", "m3u8", "pysubs2"]):
    import msgspec

    from vidence.addresses import literal_address, redacted, storable
    from vidence.analysis.findings import parse_answer
    from vidence.analysis.planning import topic_of
    from vidence.depth import intent_of
    from vidence.errors import VidenceError
    from vidence.evidence.records import identified
    from vidence.indexers.captions.reader import read_captions
    from vidence.indexers.comments import read_comments
    from vidence.search.query import parse_query
    from vidence.search.text import terms
    from vidence.sources.platforms import link_in, plain_link, possible_ids
    from vidence.sources.playlists import hls_playlist
    from vidence.sources.quality import parse_quality
    from vidence.timecodes import parse_time


def captions(content: bytes) -> None:
    # The mark spares each run the guessing of an encoding, which is a library's work.
    reading = read_captions(b"\xef\xbb\xbf" + content, "fuzz", "en")
    assert all(0 <= record.span[0] <= record.span[1] < 1e7 for record in reading.records)
    msgspec.json.decode(
        msgspec.json.encode(identified("video", reading)), type=type(reading).__annotations__["records"]
    )


def playlists(content: bytes) -> None:
    assert all(0 <= segment.start_seconds < 1e7 for segment in hls_playlist(content, "https://a.example/").segments)


def text(content: bytes) -> None:
    given = content.decode(errors="ignore")
    plain_link(link_in(given) or "")
    read_comments([(given, given, 0)], 1e4)
    readers = (possible_ids, redacted, storable, literal_address, parse_answer, topic_of, intent_of, terms)
    for read in (*readers, parse_query, parse_time, parse_quality):
        with suppress(VidenceError):
            read(given)


def main() -> None:
    target = {"captions": captions, "playlists": playlists, "text": text}[sys.argv.pop(1)]

    def run(content: bytes) -> None:
        with suppress(VidenceError):
            target(content)

    atheris.Setup(sys.argv, run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
