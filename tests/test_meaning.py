import msgspec
import pytest
from conftest import DEMO, only_video, settings, state, write_srt

from vidence import Library, VidenceError
from vidence.ingest import embedding

ENGLISH = [
    "Leave the dough somewhere warm until it has doubled in size.",
    "The goalkeeper was sent off for a foul outside the box.",
    "Interest rates went up again, so mortgages cost more.",
]
CHINESE = ["月球的引力使海水每天涨落两次。", "感冒的时候要多喝水，好好休息。", "这家公司去年裁掉了三千名员工。"]


@pytest.fixture
def paths(tmp_path):
    return [
        write_srt(tmp_path / f"{name}.srt", *((60 * n, 60 * n + 5, text) for n, text in enumerate(lines)))
        for name, lines in (("english", ENGLISH), ("chinese", CHINESE))
    ]


@pytest.mark.parametrize("method", ["auto", "semantic"])
def test_questions_find_answers_in_other_words_and_the_other_language(hybrid_library, paths, method):
    hybrid_library.index_transcript(*paths)
    for question, answer in {
        "why are home loans dearer?": ENGLISH[2],
        "面团要发酵到什么程度？": ENGLISH[0],
        "what causes the tides?": CHINESE[0],
        "how many people did the firm lay off?": CHINESE[2],
    }.items():
        moment = hybrid_library.search(question, method=method).moments[0]
        assert (moment.quotes[0].text, "meaning" in moment.matched) == (answer, True)


def test_a_single_word_is_found_as_typed_first(hybrid_library, tmp_path):
    lines = [
        "日程已经安排好了。",
        "Scheduling: how to schedule a schedule.",
        "The boats left, ran into fog and came in later than scheduled.",
    ]
    hybrid_library.index_transcript(*(write_srt(tmp_path / f"{n}.srt", text) for n, text in enumerate(lines)))
    assert [moment.title for moment in hybrid_library.search("scheduled").moments][:2] == ["2", "1"]


def test_confidence_tells_an_answer_from_none(demo):
    assert demo.search("Can engineers predict the tide?").confidence == "strong"
    for question in ("How do I change a car tyre?", "红烧肉怎么做？", "Who won the football match?"):
        assert demo.search(question).confidence != "strong"


def test_keywords_work_before_embeddings_and_rebuild_finishes_them(hybrid_library, paths):
    library = hybrid_library
    library.index_transcript(*paths, embed=False)
    reply = library.search("goalkeeper")
    assert (reply.method, len(reply.moments), "Only keywords" in reply.notes[-1]) == ("keyword", 1, True)
    assert ("embeddings", "pending", 2) in map(msgspec.structs.astuple, reply.searched.missing)
    with pytest.raises(VidenceError, match="cache rebuild"):
        library.search("goalkeeper", method="semantic")

    library.rebuild_cache()
    assert (state(library, "english", "embeddings"), library.search("goalkeeper").method) == ("available", "hybrid")


def test_a_video_without_embeddings_is_still_found_beside_one_with_them(hybrid_library, paths):
    hybrid_library.index_transcript(paths[1])
    hybrid_library.index_transcript(paths[0], embed=False)
    assert hybrid_library.search("goalkeeper foul").moments[0].quotes[0].text == ENGLISH[1]


def test_only_new_text_is_embedded(hybrid_library, paths, monkeypatch):
    hybrid_library.index_transcript(paths[0])
    embedded, encode = [], embedding.encode_vectors
    monkeypatch.setattr(
        embedding, "encode_vectors", lambda texts, vectors: embedded.extend(texts) or encode(texts, vectors)
    )
    paths[0].write_text(paths[0].read_text().replace("goalkeeper", "defender"))
    hybrid_library.index_transcript(paths[0])
    assert embedded == [ENGLISH[1].replace("goalkeeper", "defender")]


def test_embeddings_are_tied_to_their_model(demo):
    other = Library(demo.settings.home, settings(embedding_model="sentence-transformers/all-MiniLM-L6-v2"))
    assert other.search("renewable energy").method == "keyword"
    other.rebuild_cache()
    assert other.search("renewable energy", DEMO, method="semantic").moments[0].end_seconds >= 52
    assert demo.search("renewable energy").method == "hybrid"


def test_without_its_model_ingest_succeeds_and_says_so(tmp_path, paths):
    (tmp_path / "empty").mkdir()
    library = Library(tmp_path / "home", settings(embedding_model=str(tmp_path / "empty")))
    video = only_video(library.index_transcript(paths[0]))
    assert (video.capabilities["embeddings"].state, "keywords only" in video.warnings[0]) == ("error", True)
    assert library.search("goalkeeper").moments
