import pytest
from conftest import DEMO, write_srt

CUES = [
    "Good morning, everyone.",
    "The barrier is not safe to cross at",
    "high water, and it cost 3.5 million pounds.",
    "It was -5 degrees, and prices rose 20%.",
    "Twenty five boats came back.",
    "我们不支持这个方案，",
    "因为要花三十五万元。",
]


@pytest.fixture
def talk(library, tmp_path):
    library.index_transcript(
        write_srt(tmp_path / "talk.srt", *CUES, seconds_each=10), write_srt(tmp_path / "other.srt", "Mind the gap.")
    )
    return library


@pytest.mark.parametrize(
    ("text", "citation"),
    [
        ("good morning everyone", "[00:00-00:10]"),
        ("“Not safe to cross at high water”", "[00:10-00:30]"),
        ("it cost 3.5 million pounds", "[00:20-00:30]"),
        ("我們不支持這個方案 因為要花", "[00:50-01:10]"),
    ],
)
def test_exact(talk, text, citation):
    reply = talk.verify_quote(text)
    assert (reply.verdict, [match.moment.citation for match in reply.matches]) == ("exact", [citation])


@pytest.mark.parametrize(
    ("text", "real"),
    [
        ("The barrier is safe to cross", "not"),
        ("safe to cross at high water", "not"),
        ("The barrier is", "not"),
        ("it cost 35 million pounds", "3.5"),
        ("and it cost 3.5", "million"),
        ("It was 5 degrees", "-"),
        ("5 degrees, and prices", "-"),
        ("prices rose $20", "%"),
        ("five boats came back", "twenty"),
        ("我们支持这个方案", "不"),
        ("支持这个方案", "不"),
        ("因为要花三十万元", "五"),
        ("Good evening, everyone", "morning"),
    ],
)
def test_a_changed_number_or_dropped_not_is_only_near(talk, text, real):
    reply = talk.verify_quote(text)
    assert reply.verdict == "near"
    assert any(real in difference.partition("evidence has")[2] for difference in reply.matches[0].differences)


def test_elsewhere_gives_the_right_place(talk):
    assert talk.verify_quote("boats came back", "talk", at="0:43").verdict == "exact"
    later = talk.verify_quote("boats came back", "talk", at=5)
    assert (later.verdict, later.matches[0].moment.start_seconds) == ("elsewhere", 40)
    other = talk.verify_quote("mind the gap", "talk")
    assert (other.verdict, other.matches[0].moment.title) == ("elsewhere", "other")


def test_not_found(talk):
    reply = talk.verify_quote("the volcano is about to erupt")
    assert (reply.verdict, reply.matches, reply.searched.videos) == ("not_found", [], 2)


def test_a_viewers_words_are_not_the_videos(talk, tmp_path):
    (tmp_path / "d.xml").write_text('<i><d p="2,1">this is all made up</d></i>')
    talk.index_transcript(tmp_path / "d.xml", video="talk")
    assert talk.verify_quote("this is all made up").verdict == "not_found"


def test_screen_text_is_checked_across_lines(demo):
    reply = demo.verify_quote("Bay of Fundy, Canada. About 16 metres", DEMO, at=35)
    assert (reply.verdict, reply.matches[0].moment.quotes[0].kind) == ("exact", "ocr")
    assert demo.verify_quote("About 18 metres from low to high", DEMO).verdict == "near"
