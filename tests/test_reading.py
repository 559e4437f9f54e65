import msgspec
import pytest
from conftest import DEMO, write_srt

from vidence import VidenceError
from vidence.timecodes import citation, parse_time


@pytest.mark.parametrize(
    ("given", "seconds"), [(83.5, 83.5), ("83.5", 83.5), ("1:23", 83), ("1:02:03.5", 3723.5), ("100:00", 6000)]
)
def test_times(given, seconds):
    assert parse_time(given) == seconds


@pytest.mark.parametrize("given", ["", "1:75", "-3", "1e3", "nan", float("inf"), "1:2:3:4"])
def test_what_is_not_a_time(given):
    with pytest.raises(VidenceError, match="not a time"):
        parse_time(given)


def test_a_citation_holds_all_of_its_evidence():
    assert (citation(59.9, 61.1), citation(3599, 3600.5)) == ("[00:59-01:02]", "[59:59-1:00:01]")


def test_a_segment_aligns_speech_screen_text_and_frames(demo):
    timeline = demo.segment(DEMO, "0:44", "0:46").timeline
    assert sorted(entry.kind for entry in timeline) == ["asr", "frame", "ocr"]
    by_kind = {entry.kind: entry for entry in timeline}
    assert "funnel" in by_kind["asr"].text
    assert by_kind["ocr"].text.startswith("钱塘江大潮\n")
    assert [entry.start_seconds for entry in timeline] == sorted(entry.start_seconds for entry in timeline)
    assert demo.evidence(ids=[name for entry in timeline for name in entry.ids]).total == 6


def test_a_segment_says_what_it_lacks_and_refuses_a_range_past_the_end(library, tmp_path):
    library.index_transcript(write_srt(tmp_path / "t.srt", "one", "two", "three"))
    reply = library.segment("t", 4, 8)
    assert ([entry.text for entry in reply.timeline], list(reply.missing)) == (["two"], ["screen_text"])
    with pytest.raises(VidenceError, match="ends at 00:12"):
        library.segment("t", 100, 200)


def test_a_transcript_of_20000_characters_comes_whole(library, tmp_path):
    library.index_transcript(
        write_srt(tmp_path / "t.srt", *[f"line {n:04} of this rather long lecture" for n in range(525)])
    )
    reply = library.transcript("t")
    assert (reply.next_cursor, 19_000 < sum(len(p.text) for p in reply.paragraphs) <= 20_000) == (None, True)


@pytest.mark.parametrize(
    ("words", "count"),
    [("the tide rises ", 3000), ("潮水又涨起来了", 6000), ("潮" * 30_000, 2)],
    ids=["en", "zh", "huge"],
)
@pytest.mark.parametrize(("read", "field"), [("transcript", "paragraphs"), ("segment", "timeline")])
def test_long_replies_are_bounded_and_their_pages_lose_nothing(library, tmp_path, words, count, read, field):
    said = [f"{words}{n}" for n in range(count)]
    library.index_transcript(write_srt(tmp_path / "t.srt", *said))
    pages = [getattr(library, read)("t")]
    while cursor := pages[-1].next_cursor:
        assert f"cursor={cursor}" in pages[-1].note
        pages.append(getattr(library, read)("t", cursor=str(cursor) if len(pages) % 2 else cursor))
    assert len(pages) > 1
    assert max(len(msgspec.json.encode(page)) for page in pages) < 44_000
    whole = "".join(entry.text for page in pages for entry in getattr(page, field))
    assert whole.replace(" ", "") == "".join(said).replace(" ", "")


def test_evidence_is_filtered_and_paged(demo):
    everything = demo.evidence(DEMO)
    assert {record.kind for record in everything.records} == {"asr", "ocr", "frame", "metadata"}
    first = demo.evidence(DEMO, limit=30)
    assert first.records + demo.evidence(DEMO, limit=30, cursor=first.next_cursor).records == everything.records
    shown = demo.evidence(DEMO, kinds=["ocr"], start=25, end=25)
    assert (shown.total, [track.origin for track in shown.tracks]) == (3, ["local_model"])
    assert demo.evidence(ids=[shown.records[0].id, "nothing"]).unknown_ids == ["nothing"]


@pytest.mark.parametrize(
    "topics",
    [
        ["knead the dough and bake the bread", "the goalkeeper saved the penalty", "interest rates and inflation"],
        ["面粉和酵母做成面包", "守门员扑出了点球", "银行调整利率和贷款"],
    ],
)
def test_an_outline_finds_the_topics(library, tmp_path, topics):
    library.index_transcript(
        write_srt(tmp_path / "t.srt", *[f"so you know, {topic}" for topic in topics for _ in range(30)])
    )
    outline = library.context("t").outline
    assert [(section.start_seconds, section.end_seconds) for section in outline] == [(0, 120), (120, 240), (240, 360)]
    for section, topic in zip(outline, topics, strict=True):
        assert section.key_terms
        assert all(term in topic for term in section.key_terms)
