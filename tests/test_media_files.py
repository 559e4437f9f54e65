import shutil
from fractions import Fraction
from pathlib import Path

import av
import pytest
from conftest import DEMO, only_video, records, state, texts
from media import slide, speech, write_blank, write_slides
from PIL import Image

from vidence.hardware import cgroup_quota


def test_ingesting_again_or_after_a_move_does_no_work(demo, tmp_path):
    steps = []
    before = {file: file.stat().st_mtime_ns for file in Path(demo.settings.home, "videos").rglob("*")}
    first = only_video(demo.ingest(DEMO, progress=steps.append))
    assert not first.changed
    assert {file: file.stat().st_mtime_ns for file in before} == before
    moved = only_video(demo.ingest(shutil.copy(DEMO, tmp_path / "other name.mp4"), progress=steps.append))
    assert (moved.video, moved.records) == (first.video, first.records)
    assert {step.stage for step in steps} == {"embeddings"}


def test_a_later_ingest_adds_what_an_earlier_one_left_out(library):
    library.ingest(DEMO, speech=False)
    assert state(library, DEMO, "speech") == "not_requested"
    shown = records(library, DEMO, "ocr")
    library.ingest(DEMO, screen=False)
    assert (state(library, DEMO, "speech"), records(library, DEMO, "ocr")) == ("available", shown)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp4", b"", "is empty"),
        ("page.mp4", b"<html>Sign in to continue</html>" * 50, "not media"),
        ("notes.txt", b"Some notes on tides.\n" * 500, "cannot be read"),
        ("header.mp4", DEMO.read_bytes()[:300], "cannot be read"),
        ("list.mp4", f"ffconcat version 1.0\nfile {DEMO.name}\n".encode(), "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_media_is_refused_and_leaves_no_video(library, tmp_path, name, content, cause):
    shutil.copy(DEMO, tmp_path)
    (tmp_path / name).write_bytes(content)
    (error,) = library.ingest(tmp_path / name).errors
    assert (error.code, cause in error.message, name in error.message) == ("bad_media", True, True)
    assert library.list_cache().videos == []


def test_a_still_image_is_not_a_video(library, tmp_path):
    slide("Hello").save(tmp_path / "a.png")
    assert [error.code for error in library.ingest(tmp_path / "a.png").errors] == ["bad_media"]


@pytest.mark.parametrize(("suffix", "options"), [(".mp4", {"movflags": "+faststart"}), (".mkv", {}), (".flv", {})])
def test_a_file_cut_short_is_partial_with_the_range_really_read(library, tmp_path, suffix, options):
    whole = write_blank(tmp_path / f"whole{suffix}", 30, sound=speech(0, 30), options=options)
    cut = tmp_path / f"cut{suffix}"
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 5])
    video = only_video(library.ingest(cut))
    assert {video.capabilities[name].state for name in ("speech", "frames", "screen_text")} == {"partial"}
    for track in library.context(cut).tracks[1:]:
        assert track.covered == [pytest.approx((0, 12.5), abs=2.5)]
    assert library.search("volcano").searched.largest_gap.citation.endswith(("-00:30]", "-00:31]", "-00:32]"))
    assert not only_video(library.ingest(cut)).changed


def test_a_picture_that_ends_before_the_sound_is_not_damage(library, tmp_path):
    path = write_blank(tmp_path / "v.mkv", 2, sound=speech(0, 9))
    assert only_video(library.ingest(path, speech=False)).capabilities["frames"].state == "available"


def test_a_folder_gives_rotated_unindexed_and_flash_video(library, tmp_path):
    sideways = slide("Held upright", size=(360, 640)).transpose(Image.ROTATE_90)
    write_slides(tmp_path / "phone.MOV", (2, sideways), prepare=lambda c: c.streams.video[0].set_display_rotation(-90))
    write_slides(tmp_path / "old.flv", (2, slide("Flash video")))
    write_slides(tmp_path / "live.webm", (2, slide("No duration")), codec="libvpx", options={"live": "1"})
    (tmp_path / "broken.mp4").touch()
    with av.open(str(tmp_path / "live.webm")) as container:
        assert container.duration is None

    reply = library.ingest(tmp_path)
    assert [Path(error.source).name for error in reply.errors] == ["broken.mp4"]
    assert [texts(library, video.video, "ocr") for video in reply.videos] == [
        ["No duration"],
        ["Flash video"],
        ["Held upright"],
    ]
    assert library.context("live").duration_seconds == pytest.approx(2, abs=0.15)
    assert library.frames("live", [1.5]).frames[0].seconds == pytest.approx(1.5)


def test_times_count_from_where_a_player_starts(library, tmp_path):
    slides = (4, slide("First slide")), (4, slide("Second slide"))
    path = write_slides(tmp_path / "broadcast.ts", *slides, sound=speech(0, 8), offset=1000)
    library.ingest(path)
    assert [line.start_seconds for line in records(library, path, "ocr")] == pytest.approx([0, 4], abs=0.35)
    assert records(library, path, "asr")[0].start_seconds == pytest.approx(0.6, abs=0.4)
    assert [line.text for line in library.frames(path, [4.5], read_text=True).frames[0].text] == ["Second slide"]


def test_chapters_and_metadata_are_kept(library, tmp_path):
    def prepare(container):
        container.metadata.update(title="Harbours", description="How ports are dredged.")
        container.set_chapters([
            {"id": n, "start": 3 * n, "end": 3 * n + 3, "time_base": Fraction(1), "metadata": {"title": title}}
            for n, title in enumerate(["Silt", "港口"])
        ])  # fmt: skip

    context = library.context(only_video(library.ingest(write_blank(tmp_path / "v.mkv", 6, prepare=prepare))).video)
    assert (context.title, context.description) == ("Harbours", "How ports are dredged.")
    assert [(c.start_seconds, c.title) for c in context.chapters] == [(0, "Silt"), (3, "港口")]


def test_a_slide_held_by_a_single_frame_is_read(library, tmp_path):
    with av.open(str(tmp_path / "v.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, width=640, height=360)
        for number, seconds in enumerate([0, 3, 25, 27, 31]):
            frame = av.VideoFrame.from_image(slide("Sparse frames", f"Number {number * 111}"))
            frame.pts = seconds * 30
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    library.ingest(tmp_path / "v.mp4")
    found = [(r.text, r.start_seconds) for r in records(library, tmp_path / "v.mp4", "ocr")]
    assert found[1:5] == [("Number 0", 0), ("Number 111", 3), ("Number 222", 25), ("Number 333", 27)]


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_containers_quota_limits_the_workers(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content + "\n")
    assert cgroup_quota(tmp_path) == cores


def test_every_reference_video_ingests(library, shared):
    reply = library.ingest(shared / "video", model="base")
    assert (reply.errors, len(reply.videos)) == ([], len(list((shared / "video").iterdir())) - 1)
    assert {video.capabilities["frames"].state for video in reply.videos} == {"available"}
    speech = {(video.title, video.capabilities["speech"].state) for video in reply.videos}
    unheard = {(title, found) for title, found in speech if found in ("partial", "error")}
    assert unheard <= {("film-dialogue", "partial")}  # its actors talk over each other
    for query, title in {
        '"nuclear fusion"': "lecture-astronomy-vfr",
        "shown: 确定可以信任的人类朋友": "hardsub-zh-strip-10min",
        "said: workers of the world": "speech-en-audiobook-still",
        'shown: "Connecting to Bitcoin Core"': "screencast-terminal",
    }.items():
        assert library.search(query).moments[0].title == title
    assert texts(library, "street-bangkok", "asr") == texts(library, "nature-flower", "ocr") == []
    assert texts(library, shared / "video" / "nasa-multi-stream.mp4", "caption")


def test_a_title_in_a_legacy_encoding_does_not_fail_the_file(library, tmp_path):
    def titled(container):
        container.metadata["title"] = "caf# talk"

    path = write_blank(tmp_path / "a.mkv", 1, prepare=titled, options={"write_crc32": "0"})
    path.write_bytes(path.read_bytes().replace(b"caf#", b"caf\xe9"))
    assert only_video(library.ingest(path)).title == "caf talk"
