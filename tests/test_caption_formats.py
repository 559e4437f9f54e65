import json
import re

import pytest

from vidence import VidenceError
from vidence.indexers.captions.reader import read_captions


def cues(text):
    content = text if isinstance(text, bytes) else text.encode()
    return [(round(r.start_seconds, 3), round(r.end_seconds, 3), r.text) for r in read_captions(content, "x").records]


TWO = [(1.5, 3.0, "Salt & water"), (63.0, 64.25, "潮汐")]
SRT = "1\n00:00:01,500 --> 00:00:03,000\n<i>Salt</i> & water\n\n2\n00:01:03,000 --> 00:01:04,250\n潮汐\n"
FORMATS = {
    "srt": SRT,
    "vtt": "WEBVTT\n\nNOTE made by hand\n\nfirst\n00:01.500 --> 00:03.000 line:0\nSalt &amp; water\n\n"
    "NOTE an aside\nof two lines\n\nsecond\n01:03.000 --> 01:04.250\n<c.blue>潮汐</c>\n",
    "sbv": "0:00:01.500,0:00:03.000\nSalt & water\n\n0:01:03.000,0:01:04.250\n潮汐\n",
    "ass": "[Script Info]\n[V4+ Styles]\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:01:03.00,0:01:04.25,Default,,0,0,0,,{\\pos(1,2)}潮汐\n"
    "Comment: 0,0:00:01.50,0:00:03.00,Default,,0,0,0,,not shown\n"
    "Dialogue: 0,0:00:01.50,0:00:03.00,Default,,0,0,0,,{\\p1}m 0 0 l 9 9{\\p0}\n"
    "Dialogue: 0,0:00:01.50,0:00:03.00,Default,,0,0,0,,{\\k20}Salt & wa{\\k9}ter\n",
    "lrc": "[ti:x]\n[offset:500]\n[00:02.00]Salt <00:02.50>& water\n[00:03.50]\n[01:03.50]潮汐\n[01:04.75]\n",
    "ttml": '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:p="p" p:frameRate="20"><body><div>'
    '<p begin="1500ms" dur="1.5s">Salt\n <span>&amp;</span> water</p></div>'
    '<div begin="1m"><p begin="00:00:03" end="00:00:04:05">潮汐</p></div></body></tt>',
    "srv1": '<transcript><text start="1.5" dur="1.5">Salt &amp;amp; water</text>'
    '<text start="63" dur="1.25">潮汐</text></transcript>',
    "srv3": '<timedtext><body><p t="1500" d="1500">Salt &amp; water</p><p t="9" d="1"> </p>'
    '<p t="63000" d="1250">潮汐</p></body></timedtext>',
    "json3": json.dumps(
        {"events": [{"tStartMs": 0}]
         + [{"tStartMs": a * 1000, "dDurationMs": (b - a) * 1000, "segs": [{"utf8": t}]} for a, b, t in TWO]}
    ),
    "bilibili": json.dumps({"body": [{"from": a, "to": b, "content": t} for a, b, t in TWO]}),
    "whisper": json.dumps({"segments": [{"start": a, "end": b, "text": f" {t}", "p": float("nan")} for a, b, t in TWO]}),
    "whisper.cpp": json.dumps(
        {"transcription": [{"offsets": {"from": a * 1000, "to": b * 1000}, "text": t} for a, b, t in TWO]}
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("new_line", ["\n", "\r\n", "\r"])
def test_every_format_gives_the_same_cues(name, encoding, new_line):
    assert cues(FORMATS[name].replace("\n", new_line).encode(encoding)) == TWO


@pytest.mark.parametrize(
    "damaged",
    [
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n"),
        SRT.replace(",", "."),
        SRT.replace("\n", " \n"),
        SRT.replace(" --> ", "-->"),
        SRT.replace(",500", ",5").replace("00:0", "0:0"),
        re.sub(r"(?m)^\d\n", "", SRT),
        "Notes on tides\n\n" + SRT,
        SRT.replace("\n2\n", "\n\ufeff2\n"),
    ],
)
def test_srt_as_people_save_it(damaged):
    assert cues(damaged) == TWO


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "今天我们讨论潮汐是怎样形成的，以及月亮的作用。"),
        ("big5", "今天我們討論潮汐是怎樣形成的，以及月亮的作用。"),
        ("cp1251", "Сегодня мы обсудим, как возникают приливы и отливы в океане."),
        ("cp1252", "Aujourd’hui, nous étudions les marées, déjà très connues à Saint-Malo, près de la côte."),
        ("utf-16-le", "潮汐 and tides"),
        ("utf-32", "潮汐 and tides"),
    ],
)
def test_legacy_encodings_give_the_same_text(encoding, text):
    assert cues(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n".encode(encoding)) == [(1, 2, text)]


def test_text_that_only_looks_like_markup_or_numbering_stays():
    said = ["use vector<int> when 2<3 and 5>1", "open C:\\New\\home {now}", "R&D&copy", "42", "a --> b"]
    srt = "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},500\n{text}\n\n" for n, text in enumerate(said))
    assert [text for *_, text in cues(srt)] == said


ROLLING = """WEBVTT
Kind: captions

00:00:01.000 --> 00:00:01.990
SPACE
the<00:00:01.400><c> tide</c>

00:00:01.990 --> 00:00:02.000
the tide
SPACE

00:00:02.000 --> 00:00:02.990
the tide
rises

00:00:02.990 --> 00:00:03.000
rises
SPACE

00:00:03.000 --> 00:00:04.000
rises
rises
"""


@pytest.mark.parametrize("space", [" ", ""], ids=["as served", "trimmed by an editor"])
def test_rolling_captions_give_each_word_once_and_keep_real_repetition(space):
    reading = read_captions(ROLLING.replace("SPACE", space).encode(), "x")
    assert [(r.start_seconds, r.text) for r in reading.records] == [(1, "the tide"), (2, "rises"), (3, "rises")]
    assert reading.records[0].words == ((1, "the"), (1.4, "tide"))
    assert reading.provenance.origin == "platform_asr"


def test_a_repeated_line_in_ordinary_captions_is_not_taken_for_rolling():
    said = ["Row!", "Row!", "Row!\nFaster!", "Stop."]
    srt = "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{text}\n\n" for n, text in enumerate(said))
    assert [text for *_, text in cues(srt)] == said


def test_automatic_cues_end_when_the_next_begins():
    events = [
        {"tStartMs": 0, "dDurationMs": 5000, "segs": [{"utf8": "high"}, {"utf8": " tide", "tOffsetMs": 500}]},
        {"tStartMs": 1990, "dDurationMs": 3000, "aAppend": 1, "segs": [{"utf8": "\n"}]},
        {"tStartMs": 2000, "dDurationMs": 3000, "segs": [{"utf8": "low"}]},
    ]
    assert cues(json.dumps({"events": events})) == [(0, 2, "high tide"), (2, 5, "low")]


@pytest.mark.parametrize(
    "body",
    [
        "00:01.000 --> 00:02.000\n<v Host>Hello.</v>\n<v.loud Guest>Hi.\n\n00:03.000 --> 00:04.000\n<v Host>Bye.",
        "00:01.000 --> 00:02.000\nHost: Hello.\n\n00:02.000 --> 00:03.000\nGuest: Hi.\n\n00:03.000 --> 00:04.000\nHost: Bye.",
    ],
)
def test_speakers_are_kept(body):
    found = read_captions(f"WEBVTT\n\n{body}\n".encode(), "x").records
    assert [(r.speaker, r.text) for r in found] == [("Host", "Hello."), ("Guest", "Hi."), ("Host", "Bye.")]


def test_an_lrc_line_with_several_times_is_sung_at_each():
    assert cues("[00:01.00][00:09.00]chorus\n[00:05.00]verse\n") == [
        (1, 5, "chorus"),
        (5, 9, "verse"),
        (9, 14, "chorus"),
    ]


def test_danmaku_are_timed_comments():
    reading = read_captions('<i><d p="7.5,1,25">好\x08看</d><d p="1,7,25">[0,0,"code"]</d></i>'.encode(), "x")
    assert (reading.provenance.kind, reading.provenance.origin) == ("comment", "viewer")
    assert [(r.start_seconds, r.text) for r in reading.records] == [(7.5, "好看")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Just some notes.", "no timed cues"),
        (bytes(range(256)) * 8, "not a text file"),
        (b'{"segments": [{"start": 1', "not valid JSON"),
        (b'{"segments": [{"start": 1, "text": "x"}]}', "`end`"),
        (b'{"segments": [{"start": NaN, "end": 1, "text": "x"}]}', "1,000 hours"),
        (b'{"name": "a package"}', "has no `events`"),
        (b'{"a":' * 100_000, "not valid JSON"),
        (b"<html></html>", "<html>"),
        (b'<!DOCTYPE i [<!ENTITY a "b">]><i><d p="1">&a;</d></i>', "Entit"),
        (b"WEBVTT\n\n00:01.000 --> 00:02.000\n\n", "no cues with text"),
        (SRT.replace("00:01:03,000", "00:01:O3,000").encode(), "line 6"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_their_fault(content, cause):
    with pytest.raises(VidenceError, match=cause) as raised:
        read_captions(content, "bad.srt")
    assert raised.value.code == "bad_captions"
    assert "bad.srt" in raised.value.message


def test_every_reference_file_reads_cleanly(shared):
    found = {f.name: read_captions(f.read_bytes(), f.name).records for f in (shared / "captions").glob("*-*")}
    found["whispercpp.en.json"] = read_captions((shared / "captions/whispercpp.en.json").read_bytes(), "x").records
    for name, records in found.items():
        assert all(0 <= r.start_seconds <= r.end_seconds for r in records), name
        assert not [r for r in records if re.search(r"\ufffd|&\w+;|&#|\{\\|</?(c|i|font|v)\b|-->", r.text)], name
    counts = {"srt-utf8.fr.srt": 1332, "srt-player-capability.srt": 37, "srt-bom-utf-32-le.srt": 7, "sbv-short.sbv": 5}
    assert {name: len(found[name]) for name in counts} == counts

    def words(name):
        return [record.text for record in found[name]]

    assert words("youtube-auto-manifesto.en.vtt") == words("youtube-auto-manifesto.en.srt")
    assert words("srt-windows-1252.fr.srt") == words("srt-utf8.fr.srt")
    assert words("srt-bom-utf-16-le.srt") == words("srt-bom-utf-8.srt")
    assert words("youtube-auto-old-colour-tags.en.vtt")[2] == "this will happen is I'm telling"
