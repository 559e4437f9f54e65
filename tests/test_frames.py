import io
import shutil

import numpy as np
import pytest
from conftest import DEMO, records, texts, write_srt
from media import slide, write_media, write_slides
from PIL import Image

from vidence import VidenceError


def picture(jpeg):
    return Image.open(io.BytesIO(jpeg))


def number_in(jpeg):
    """The frame number that `counter` drew as ten stripes."""
    row = np.array(picture(jpeg).convert("L"))[30, 16::32]
    return sum(1 << bit for bit, level in enumerate(row) if level > 128)


@pytest.fixture(params=[".mp4", ".mkv", ".ts"])
def counter(request, library, tmp_path):
    def draw(time):
        bits = [255 * (round(time * 10) >> bit & 1) for bit in range(10)]
        return Image.fromarray(np.tile(np.repeat(np.array(bits, np.uint8), 32), (64, 1))).convert("RGB")

    path = write_media(tmp_path / f"counter{request.param}", draw, 40)
    library.ingest(path, screen=False)
    return path


def test_the_frame_is_the_one_on_screen_at_that_time(library, counter):
    reply = library.frames(counter, ["0:29.57", 0, 4.9, 5, 39.99])
    assert [frame.seconds for frame in reply.frames] == [29.5, 0, 4.9, 5, 39.9]
    assert [number_in(reply.images[frame.image]) for frame in reply.frames] == [295, 0, 49, 50, 399]


def test_a_range_and_a_burst(library, counter):
    assert list(map(number_in, library.frames(counter, start=10, end=20, count=2).images)) == [125, 175]
    assert list(map(number_in, library.frames(counter, burst=7, count=3, step_seconds=0.1).images)) == [69, 70, 71]


def test_a_frame_once_looked_at_is_cached_and_is_evidence(library, counter):
    first = library.frames(counter, [12.34])
    counter.unlink()
    assert library.frames(counter, [12.34]) == first
    assert library.evidence(ids=[first.frames[0].id]).records[0].start_seconds == 12.3


def test_without_its_file_a_video_gives_stored_frames_and_says_so(library, tmp_path):
    path = write_slides(tmp_path / "v.mp4", (4, slide("First slide")), (4, slide("Second slide")))
    video = library.ingest(path).videos[0].video
    write_slides(path, (8, slide("Another video")))
    reply = library.frames(video, [7], read_text=True)
    assert 4 <= reply.frames[0].seconds < 5
    assert [line.text for line in reply.frames[0].text] == ["Second slide"]
    assert "file is gone" in reply.notes[0]


def test_a_crop_shows_and_reads_only_that_part(demo):
    reply = demo.frames(DEMO, [45], crop=[0, 0, 0.5, 0.25], read_text=True)
    assert picture(reply.images[0]).size == (640, 180)
    assert [line.text for line in reply.frames[0].text] == ["钱塘江大潮"]


def test_a_closer_look_adds_to_the_evidence_and_repeats_nothing(demo, library):
    before = records(demo, DEMO)
    demo.frames(DEMO, start=42, end=48, read_text=True)
    after = records(demo, DEMO)
    assert [record for record in after if record in before] == before
    assert {record.kind for record in after if record not in before} == {"frame"}

    library.ingest(DEMO, speech=False, screen=False)
    library.frames(DEMO, [45], read_text=True)
    assert library.search("钱塘江").moments[0].start_seconds == 45
    library.ingest(DEMO, speech=False)
    assert texts(library, DEMO, "ocr").count("钱塘江大潮") == 1


def test_a_contact_sheet_carries_its_timestamps(demo, library, tmp_path):
    reply = demo.frames(DEMO, ["0:05", "0:25", "0:45", "1:01"], sheet=True)
    assert [frame.image for frame in reply.frames] == [0] * 4
    sheet = picture(reply.images[0])
    path = write_slides(
        tmp_path / "sheet.mp4", (1, sheet.crop((0, 0, sheet.width // 2 * 2, sheet.height // 2 * 2))), fps=1
    )
    library.ingest(path, screen=False)
    read = [line.text for line in library.frames(path, [0], read_text=True).frames[0].text]
    assert {"00:05.0", "00:25.0", "00:45.0", "01:01.0", "Spring and Neap"} <= set(read)


@pytest.mark.parametrize("options", [{"count": 12}, {"count": 64, "sheet": True}])
def test_images_stay_under_a_megabyte_together(library, tmp_path, options):
    noise = Image.fromarray(np.random.default_rng(1).integers(0, 255, (360, 640, 3), np.uint8)).resize((1280, 720))
    library.ingest(write_slides(tmp_path / "v.mp4", (2, noise), fps=2), screen=False)
    assert sum(map(len, library.frames("v", **options).images)) * 4 / 3 < 1_000_000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"times": ["9:00"]}, "past the end"),
        ({"times": ["soon"]}, "not a time"),
        ({"times": [-1]}, "not a time"),
        ({"times": [1], "burst": 2}, "in one way"),
        ({"start": 9, "end": 3}, "before it starts"),
        ({"count": 13}, "contact sheets"),
        ({"times": [1], "crop": [100, 100, 300, 200]}, "fractions"),
    ],
)
def test_bad_requests_name_their_fault(demo, options, cause):
    with pytest.raises(VidenceError, match=cause):
        demo.frames(DEMO, **options)


def test_a_transcript_has_no_frames(library, tmp_path):
    library.index_transcript(write_srt(tmp_path / "talk.srt", "hello"))
    with pytest.raises(VidenceError, match="Ingest its media file"):
        library.frames("talk", [1])


def test_a_picture_is_found_from_a_small_recompressed_copy_with_black_bars(demo, tmp_path):
    frame = demo.frames(DEMO, [25])
    boxed = Image.new("RGB", (480, 360))
    boxed.paste(picture(frame.images[0]).resize((480, 270)), (0, 45))
    boxed.save(tmp_path / "shot.jpg", quality=40)
    for reply in (demo.similar_frames(image=tmp_path / "shot.jpg"), demo.similar_frames(frame.frames[0].id)):
        (found,) = reply.appearances  # the other slides share its layout, and must not pass for it
        assert 19.7 < found.start_seconds < found.end_seconds < 31.5
        assert found.likeness > 0.9


def test_similar_frames_across_videos_and_within_one(library, tmp_path):
    same, other = slide("The same slide", "in two talks"), slide("Quite another", "picture here", colour="tan")
    library.ingest(
        write_slides(tmp_path / "a.mp4", (3, same), (3, other), (3, same)),
        write_slides(tmp_path / "b.mp4", (3, other), (3, same)),
    )
    same.save(tmp_path / "same.png")
    found = library.similar_frames(image=tmp_path / "same.png").appearances
    assert sorted((one.title, int(one.start_seconds)) for one in found) == [("a", 0), ("a", 6), ("b", 3)]
    assert len(library.similar_frames(image=tmp_path / "same.png", video="b").appearances) == 1
    with pytest.raises(VidenceError, match="not a JPEG"):
        library.similar_frames(image=shutil.copy(DEMO, tmp_path))


def test_a_frames_text_is_its_own_even_just_after_a_change(library, tmp_path):
    path = write_slides(tmp_path / "a.mp4", (3.04, slide("The old heading")), (3, slide("A new heading")), fps=25)
    library.ingest(path)
    frames = library.frames(path, [2.9, 3.04, 3.12, 4], read_text=True).frames
    assert [[line.text for line in frame.text] for frame in frames] == [["The old heading"], *[["A new heading"]] * 3]
