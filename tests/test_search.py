import json
import random

import msgspec
import pytest
from conftest import DEMO, write_srt

from vidence import VidenceError


@pytest.fixture
def said(library, tmp_path):
    """Imports one video whose lines are a minute apart."""

    def add(*lines, name="talk"):
        cues = [(60 * n, 60 * n + 4, text) for n, text in enumerate(lines)]
        assert library.index_transcript(write_srt(tmp_path / f"{name}.srt", *cues)).errors == []

    return add


def quotes(library, query, **options):
    return [moment.quotes[0].text for moment in library.search(query, **options).moments]


@pytest.mark.parametrize(
    ("query", "text", "how"),
    [
        ("running tides", "the tide runs", "words"),
        ("红利", "我们谈谈人口红利的问题", "words"),
        ("潮", "今天讲钱塘江大潮", "words"),
        ("人口红利", "人口紅利正在消失", "words"),
        ("人口紅利", "人口红利正在消失", "words"),
        ("CAFE creme", "un café crème", "words"),
        ("ＧＰＵ", "一块gpu很贵", "words"),
        ("приливы", "причина приливов", "words"),
        ("データ", "このデータベースは速い", "words"),
        ("바다", "우리는 바다에서 만났다", "words"),
        ("don't", "we dont know", "words"),
        ("25", "about twenty-five boats", "number"),
        ("three hundred and twelve", "exactly 312", "number"),
        ("nineteen ninety nine", "back in 1999", "number"),
        ("2024", "二零二四年的事", "number"),
        ("一百零五", "一共105个", "number"),
        ("3.5", "three point five metres", "number"),
        ("database", "a data base", "split_or_joined"),
        ("light house", "the lighthouse", "split_or_joined"),
        ("pyhton", "we use python", "spelling"),
        ("PyTorch", "we trained it in pie torch", "sound"),
        ("pie torch", "we trained it in PyTorch", "sound"),
        ("Kubernetes", "it runs on cubernetes", "sound"),
        ("征信系统", "覆盖全民的争信系统", "sound"),
    ],
)
def test_a_line_is_found_and_says_how_it_matched(library, said, query, text, how):
    said("nothing of interest", text, "别的内容")
    (moment,) = library.search(query).moments
    assert (moment.quotes[0].text, moment.citation) == (text, "[01:00-01:04]")
    assert how in moment.matched


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("i am", "here i am", "this team"),
        ("C++", "written in C++", "pass -c to it"),
        ("C#", "written in C#", "written in C"),
        (".NET", "runs on .NET", "cast a net"),
        ("3.11", "needs Python 3.11", "3 of the 11"),
        ("art", "modern art", "start the party"),
    ],
)
def test_whole_words_keep_their_meaning(library, said, query, right, wrong):
    said(wrong, right)
    assert quotes(library, query) == [right]


@pytest.mark.parametrize("query", ['"{}"', "{}"])
@pytest.mark.parametrize(
    ("cues", "phrase"),
    [
        (["we have long argued about what makes the highest spring", "tides happen along this particular stretch of coast"], "spring tides"),
        (["我们今天要花一点时间认真地讨论一下人口", "红利到底是怎么消失的以及接下来怎么办"], "人口红利"),
        (["我们今天讨论很多事情\nwe have long argued about the highest spring", "还有一些别的事情\ntides along this particular stretch of coast"], "spring tides"),
    ],
    ids=["English", "Chinese", "bilingual"],
)  # fmt: skip
def test_a_phrase_across_two_cues_is_found_with_its_span(library, tmp_path, cues, phrase, query):
    filler = "闲话\nchat" if "\n" in cues[0] else "filler"
    library.index_transcript(write_srt(tmp_path / "t.srt", *[filler] * 9, *cues, *[filler] * 9))
    (moment,) = library.search(query.format(phrase)).moments
    assert (moment.start_seconds, moment.end_seconds, len(moment.quotes[0].ids)) == (36, 44, 2)


def test_a_phrase_longer_than_a_passage_is_found(library, tmp_path):
    cues = [f"step {n} follows" for n in range(40)]
    library.index_transcript(write_srt(tmp_path / "t.srt", *cues))
    (moment,) = library.search(f'"{" ".join(cues[7:27])}"').moments
    assert (moment.start_seconds, moment.end_seconds) == (28, 108)


def test_a_long_cue_gives_a_tight_quote_and_admits_that_its_times_are_estimated(library, tmp_path):
    chat = "and so we went on talking for quite a while. " * 20
    library.index_transcript(write_srt(tmp_path / "t.srt", (0, 120, f"{chat}Then a narwhal surfaced. {chat}")))
    (moment,) = library.search("narwhal").moments
    assert len(moment.quotes[0].text) < 200
    assert 50 < moment.start_seconds < moment.end_seconds < 72
    assert moment.quotes[0].times_estimated


def test_any_length_is_searchable(library, tmp_path):
    library.index_transcript(write_srt(tmp_path / "t.srt", *["more talk"] * 9000, "the final word"))
    assert library.search("final").moments[0].citation.endswith("10:00:04]")


def test_exact_phrases_and_exclusions(library, said):
    said("a spring tide", "the tides of spring", "spring tides in the bay", "run git -c here")
    assert quotes(library, '"spring tide"') == ["a spring tide"]
    assert quotes(library, "“spring tides” bay") == ["spring tides in the bay"]
    assert sorted(quotes(library, "spring -bay")) == ["a spring tide", "the tides of spring"]
    assert quotes(library, 'spring -"spring tide"') == ["the tides of spring"]
    assert quotes(library, "git -c") == ["run git -c here"]
    assert library.search('"tide spring"').confidence == "none"
    loose = library.search('where is the "tide spring" bay')
    assert (loose.confidence, "not found exactly" in loose.notes[0]) == ("weak", True)


def test_no_query_is_a_syntax_error(library, said):
    said("near the end AND beyond")
    pieces = ['"', "'", "-", "*", "(", ")", "NEAR", "AND", "OR", "said:", "shown:", "words:", "^", "\\", "\0", " ", "潮", "🌊", "+", "%", "\udc80", "٣", "²"]  # fmt: skip
    chance = random.Random(7)
    for _ in range(500):
        query = "".join(chance.choices(pieces, k=chance.randint(1, 7))) + chance.choice(["?", "end"])
        assert library.search(query).searched.videos == 1
    assert quotes(library, "NEAR(end AND") == ["near the end AND beyond"]


def test_every_occurrence_is_listed_once_in_pages(library, tmp_path):
    library.index_transcript(write_srt(tmp_path / "t.srt", *["tide after tide", "tides"] * 30))
    starts, cursor = [], 0
    while cursor is not None:
        page = library.search("tide", every=True, limit=25, cursor=str(cursor))
        assert page.total == 60
        starts, cursor = starts + [moment.start_seconds for moment in page.moments], page.next_cursor
    assert starts == [8 * n for n in range(30) for _ in range(2)]


def test_filters(library, tmp_path):
    for name, folder, uploader, date in [
        ("a", "physics", "Sea School", "20230101"),
        ("b", "history", "Port TV", "20240615"),
    ]:
        path = write_srt(tmp_path / folder / f"{name}.en.srt", (0, 4, "early tide"), (100, 104, "late tide"))
        info = {"id": name, "extractor": "youtube", "title": name, "uploader": uploader, "upload_date": date}
        (path.parent / f"{name}.info.json").write_text(json.dumps(info | {"playlist_title": f"List {name}"}))
        library.index_transcript(path, tags=[f"tag-{name}"])
    library.index_transcript(write_srt(tmp_path / "c.fr.srt", "le mot tide"))

    def titles(**options):
        return "".join(sorted({moment.title[0] for moment in library.search("tide", limit=20, **options).moments}))

    assert titles() == "abc"
    assert titles(video="a") == titles(uploader="sea") == titles(before="2023") == titles(collection="physics") == "a"
    assert titles(after="2024-06") == titles(collection="tag-b") == titles(collection="list b") == "b"
    assert titles(collection=str(tmp_path / "history")) == "b"
    assert titles(videos=["a", "c.fr"]) == "ac"
    assert titles(language="fr") == "c"
    assert titles(kinds=["ocr"]) == titles(collection="phys") == ""
    assert quotes(library, "tide", video="a", start="1:00") == ["late tide"]
    assert quotes(library, "tide", video="a", end=50) == ["early tide"]
    with pytest.raises(VidenceError, match="after"):
        library.search("tide", after="last week")


def test_a_title_helps_ranking(library, said):
    said("the level rises", "filler one", name="Bread baking")
    said("the level rises", "filler two", name="Harbour tides")
    assert library.search("harbour level").moments[0].title == "Harbour tides"
    assert library.search("bread level").moments[0].title == "Bread baking"


def test_comments_are_marked_and_never_outrank_the_videos_own_words(library, said, tmp_path):
    said("今天的潮水很大")
    (tmp_path / "d.xml").write_text('<i><d p="2,1">钱塘江潮水</d></i>', "utf-8")
    library.index_transcript(tmp_path / "d.xml", video="talk")
    found = [moment.quotes[0] for moment in library.search("钱塘江潮水").moments]
    assert [(quote.kind, quote.origin) for quote in found] == [("caption", "file"), ("comment", "viewer")]


def test_an_absent_topic_is_not_found_and_the_reply_says_what_was_searched(library, said):
    said("the tide rises in the bay", "and then it falls")
    reply = library.search("how is the volcano formed")
    assert (reply.confidence, reply.moments, reply.searched.kinds) == ("none", [], ["caption"])
    assert ("screen_text", "not_requested") in [(s.capability, s.state) for s in reply.searched.missing]
    assert (reply.searched.largest_gap.lacks, reply.searched.largest_gap.citation) == ("screen_text", "[00:00-01:04]")
    assert "contact sheet" in reply.notes[-1]
    assert library.search("tide volcano eruption").confidence == "weak"
    assert library.search("tide bay").confidence == "strong"


def test_speech_and_screen_text_at_one_time_make_one_moment(demo):
    (moment,) = demo.search("bathtub Fundy", method="keyword").moments
    by_kind = {quote.kind: quote for quote in moment.quotes}
    assert "bathtub" in by_kind["asr"].text
    assert "Fundy" in by_kind["ocr"].text
    cited = demo.evidence(ids=by_kind["asr"].ids).records
    assert " ".join(record.text for record in cited) == by_kind["asr"].text


@pytest.mark.parametrize("method", ["keyword", "auto"])
def test_said_with_shown_needs_both_at_once(demo, method):
    def starts(query):
        return [moment.start_seconds for moment in demo.search(query, DEMO, method=method).moments]

    assert 41 < starts("said: water shown: 钱塘江")[0] < 52
    assert 20 < starts("said: water shown: neap")[0] < 32
    assert starts('said: "bathtub" shown: 钱塘江') == starts('shown: "bathtub"') == starts('said: "Fundy"') == []


@pytest.mark.parametrize("words", ["the tide rises over the long flat sand again", "潮水再一次漫过了又长又平的沙滩"])
def test_a_default_reply_is_under_5000_characters(library, tmp_path, words):
    library.index_transcript(write_srt(tmp_path / f"{'long title ' * 20}.srt", *[words * 4] * 400, seconds_each=1))
    reply = library.search(f"{words} but what else is there")
    assert reply.moments
    assert len(msgspec.json.encode(reply).decode()) < 5000
    assert len(msgspec.json.encode(library.search(words, limit=50))) < 44_000


def test_an_overlong_or_empty_query_is_refused(library):
    for query, cause in (("tide " * 500, "limit"), ("  ", "nothing to look for")):
        with pytest.raises(VidenceError, match=cause):
            library.search(query)
