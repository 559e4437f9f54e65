import json
import shutil

import pytest
from conftest import only_video, records, state, texts, write_srt
from media import write_blank

from vidence import VidenceError

INFO = {
    "id": "abcDEF12345",
    "extractor": "youtube",
    "title": "Tides 🌊",
    "duration": 20,
    "language": "en-US",
    "uploader": "Sea School",
    "upload_date": "20240506",
    "description": "All about tides.",
    "chapters": [
        {"start_time": 0, "end_time": 10, "title": "Moon"},
        {"start_time": 10, "end_time": 20, "title": "Sun"},
    ],
    "subtitles": {"fr": []},
    "automatic_captions": {"en": [], "de": [{"url": "https://example.com/?signature=SECRET"}]},
    "cookies": "SESSION=SECRET",
}


def write_info(path, **changes):
    path.write_text(json.dumps(INFO | changes), "utf-8")


def test_a_transcript_alone_becomes_a_video_and_importing_again_changes_nothing(library, tmp_path):
    path = write_srt(tmp_path / "talk.en.srt", "hello there")
    first, again = (only_video(library.index_transcript(path)) for _ in range(2))
    assert (first.title, first.changed, again.changed, again.video) == ("talk.en", True, False, first.video)
    assert texts(library, first.video) == ["hello there"]


def test_an_edited_file_keeps_its_video_and_old_ids_still_resolve(library, tmp_path):
    path = write_srt(tmp_path / "talk.srt", "the neep tide", "is small")
    video = only_video(library.index_transcript(path)).video
    wrong, unchanged = records(library, video)
    write_srt(path, "the neap tide", "is small")

    assert only_video(library.index_transcript(path)).video == video
    assert texts(library, video) == ["the neap tide", "is small"]
    assert library.search('"neep"').moments == []
    found = library.evidence(ids=[wrong.id, unchanged.id]).records
    assert [(r.text, r.superseded) for r in found] == [("the neep tide", True), ("is small", False)]


def test_a_moved_file_is_the_same_video(library, tmp_path):
    path = write_srt(tmp_path / "a.srt", "hello there")
    video = only_video(library.index_transcript(path)).video
    assert only_video(library.index_transcript(path.rename(tmp_path / "b.srt"))).video == video
    assert len(library.context(video).tracks) == 1


def test_editing_one_of_two_copies_hides_neither(library, tmp_path):
    original = write_srt(tmp_path / "a.srt", "first words")
    copy = shutil.copy(original, tmp_path / "b.srt")
    library.index_transcript(original, copy)
    library.index_transcript(write_srt(copy, "second words"))
    assert texts(library, original) == ["first words"]
    assert texts(library, copy) == ["second words"]
    assert library.search("words", every=True).total == 2


def test_a_file_like_an_edited_ones_old_text_does_not_replace_it(library, tmp_path):
    library.index_transcript(write_srt(tmp_path / "a.srt", "first words"))
    library.index_transcript(write_srt(tmp_path / "a.srt", "second words"))
    library.index_transcript(write_srt(tmp_path / "b.srt", "first words"))
    assert (texts(library, "a"), texts(library, "b")) == (["second words"], ["first words"])


def test_one_bad_file_is_reported_and_the_rest_go_in(library, tmp_path):
    folder = tmp_path / "course"
    write_srt(folder / "one.srt", "first")
    write_srt(folder / "deeper" / "two.SRT", "second")
    (folder / "bad.vtt").write_text("nothing here")
    (folder / "notes.txt").write_text("not captions")
    (folder / "._one.srt").write_bytes(b"\0\5\26\7")
    reply = library.index_transcript(folder, tmp_path / "missing.srt")
    assert [video.title for video in reply.videos] == ["one", "two"]
    assert [error.code for error in reply.errors] == ["not_found", "bad_captions"]
    assert library.list_cache().total_videos == 2


def test_a_broken_edit_leaves_the_earlier_import(library, tmp_path):
    path = write_srt(tmp_path / "talk.srt", "hello there")
    library.index_transcript(path)
    path.write_text("")
    assert len(library.index_transcript(path).errors) == 1
    assert texts(library, "talk") == ["hello there"]


def test_it_attaches_to_a_neighbouring_media_file(library, tmp_path):
    media = write_blank(tmp_path / "talk.mp4", 8)
    other = write_blank(tmp_path / "talk.part2.mp4", 6)
    video = only_video(library.index_transcript(write_srt(tmp_path / "talk.zh-Hans.srt", "潮汐"))).video
    write_srt(tmp_path / "talk.part2.srt", "the second part")
    assert only_video(library.ingest(media)).video == video
    library.ingest(other)
    assert (texts(library, media, "caption"), texts(library, other, "caption")) == (["潮汐"], ["the second part"])


def test_attaching_moves_a_transcript_that_stood_alone(library, tmp_path):
    path = write_srt(tmp_path / "notes" / "talk.srt", "hello there")
    library.index_transcript(path)
    cited = records(library, path)[0].id
    video = only_video(library.index_transcript(path, video=write_blank(tmp_path / "talk.mp4", 4))).video
    assert [moment.video for moment in library.search("hello").moments] == [video]
    assert only_video(library.index_transcript(path)).video == video
    assert (library.context("talk").video, library.search("hello").searched.videos) == (video, 1)
    assert library.evidence(ids=[cited]).records[0].superseded


def test_attaching_to_an_unknown_video_is_an_error(library, tmp_path):
    with pytest.raises(VidenceError, match="No video"):
        library.index_transcript(write_srt(tmp_path / "a.srt", "hello"), video="nothing")


def test_an_info_file_gives_the_platform_id_chapters_and_links(library, tmp_path):
    write_info(tmp_path / "t.info.json")
    library.index_transcript(write_srt(tmp_path / "t.en.srt", (12.5, 15, "solar gravity")))
    (moment,) = library.search("gravity").moments
    assert (moment.video, moment.title, moment.chapter) == ("youtube:abcDEF12345", "Tides 🌊", "Sun")
    assert moment.link == "https://www.youtube.com/watch?v=abcDEF12345&t=12"
    for name in ("abcDEF12345", "youtu.be/abcDEF12345?t=3", "https://m.youtube.com/shorts/abcDEF12345", "tides 🌊"):
        assert library.context(name).video == moment.video
    assert not [file for file in (tmp_path / "home").rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()]


def test_machine_captions_are_labelled_and_translations_come_only_on_request(library, tmp_path):
    write_info(tmp_path / "t.info.json")
    for tag, text in {"de": "die Gezeiten", "en": "the tides", "fr": "les marées"}.items():
        write_srt(tmp_path / f"t.{tag}.srt", text)
    library.index_transcript(tmp_path / "t.de.srt", tmp_path / "t.fr.srt", tmp_path / "t.en.srt")

    def read(language):
        return [(p.text, p.origin) for p in library.transcript("abcDEF12345", language=language).paragraphs]

    assert read(None) == [("the tides", "platform_asr")]
    assert read("fr") == [("les marées", "uploader")]
    assert read("de") == [("die Gezeiten", "machine_translation")]
    assert library.search("Gezeiten").moments == []
    assert library.search("Gezeiten", language="de").moments[0].quotes[0].origin == "machine_translation"


def test_a_bilibili_part_is_in_the_id(library, tmp_path):
    for part in (1, 2):
        write_info(tmp_path / f"{part}.info.json", id=f"BV1xx411c7mD_p{part}", extractor="BiliBili", language=None)
        library.index_transcript(write_srt(tmp_path / f"{part}.ai-zh.srt", f"第{part}集"))
    (record,) = records(library, "https://www.bilibili.com/video/BV1xx411c7mD/?p=2", "caption")
    assert (record.video, record.text, record.origin) == ("bilibili:BV1xx411c7mD:p2", "第2集", "platform_asr")
    assert texts(library, "BV1xx411c7mD", "caption") == ["第1集"]


@pytest.mark.parametrize(
    ("changes", "takes_the_id"), [({}, True), ({"duration": 600}, False), ({"is_live": True}, False)]
)
def test_a_file_takes_a_platform_id_only_when_their_clocks_agree(library, tmp_path, changes, takes_the_id):
    write_info(tmp_path / "t.info.json", **changes)
    video = only_video(library.ingest(write_blank(tmp_path / "t.mp4", 20)))
    assert video.video.startswith("youtube:" if takes_the_id else "file:")
    assert len(library.context(video.video).chapters) == (2 if takes_the_id else 0)
    assert bool(video.warnings) == ("duration" in changes)


def test_captions_that_do_not_fit_the_duration_are_flagged(library, tmp_path):
    write_info(tmp_path / "t.info.json")
    video = only_video(library.index_transcript(write_srt(tmp_path / "t.srt", (900, 905, "another video"))))
    assert state(library, video.video, "captions") == "partial"
    assert "do not fit" in video.warnings[0]


def test_a_title_that_two_videos_share_is_ambiguous(library, tmp_path):
    library.index_transcript(
        write_srt(tmp_path / "a" / "talk.srt", "one"), write_srt(tmp_path / "b" / "talk.srt", "two")
    )
    with pytest.raises(VidenceError, match="2 videos") as raised:
        library.context("talk")
    assert raised.value.code == "ambiguous_video"


def test_reference_info_files_are_read(library, shared, tmp_path):
    for info in (shared / "platform").glob("*.info.json"):
        shutil.copyfile(info, tmp_path / info.name)
        path = write_srt(tmp_path / info.name.replace(".info.json", ".srt"), "hello")
        context, given = (
            library.context(only_video(library.index_transcript(path)).video),
            json.loads(info.read_bytes()),
        )
        assert given["id"] in context.video
        assert len(context.chapters) == len(given.get("chapters") or ())
