import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from conftest import DEMO, only_video, records, run, state, texts
from media import footage, slide, write_media, write_slides
from PIL import Image, ImageDraw, ImageFont

from vidence.indexers.screen.reader import tesseract_languages

WORDS = """anchor breaker current dolphin estuary fathom gannet harbour island jetty kelp lagoon mangrove narwhal
ocean pelican quay reef sandbar trawler urchin voyage walrus xebec yacht zephyr beacon coral delta eddy""".split()
DEJAVU = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")


def lines(library, path):
    only_video(library.ingest(path))
    return [(r.text, r.start_seconds, r.end_seconds) for r in records(library, path, "ocr")]


def close_to(expected):
    return [(text, pytest.approx(start, abs=0.3), pytest.approx(end, abs=0.3)) for text, start, end in expected]


def test_the_demos_lines_are_read_in_order_for_as_long_as_they_are_shown(demo, truth):
    found = [(r.text.replace(" ", ""), r.start_seconds, r.end_seconds) for r in records(demo, DEMO, "ocr")]
    shown = [(line.replace(" ", ""), s["start"], s["end"]) for s in truth["shown"] for line in s["text"].split("\n")]
    assert found == close_to(shown)
    title = records(demo, DEMO, "ocr")[0]
    assert title.box == pytest.approx((0.07, 0.12, 0.82, 0.24), abs=0.04)


def test_lines_far_apart_keep_their_places(library, tmp_path):
    places = {"North west": (30, 20), "North east": (1050, 20), "Middle": (590, 340), "South east": (1050, 660)}
    image, font = slide(size=(1280, 720)), ImageFont.load_default(30)
    draw = ImageDraw.Draw(image)
    for text, place in places.items():
        draw.text(place, text, "black", font)
    path = write_slides(tmp_path / "v.mp4", (2, image))
    library.ingest(path)
    assert {r.text: np.multiply(r.box, (1280, 720) * 2).tolist() for r in records(library, path, "ocr")} == {
        text: pytest.approx(draw.textbbox(place, text, font), abs=14) for text, place in places.items()
    }


def test_huge_letters_are_read(library, tmp_path):
    image = slide("HILL TOP", size=(1280, 720), top=200, font_size=250)
    assert lines(library, write_slides(tmp_path / "v.mp4", (2, image))) == close_to([("HILL TOP", 0, 2)])


def test_every_change_of_text_is_caught_and_keeps_a_frame(library, tmp_path):
    path = write_slides(tmp_path / "v.mp4", *((1, slide("Word of the day", f"Today: {word}")) for word in WORDS))
    expected = [("Word of the day", 0, 30), *((f"Today: {word}", n, n + 1) for n, word in enumerate(WORDS))]
    assert lines(library, path) == close_to(expected)
    assert {int(frame.start_seconds) for frame in records(library, path, "frame")} == set(range(30))


def test_a_single_changed_digit_is_a_new_record(library, tmp_path):
    first, second = (f"The harbour was deepened in {year} at great cost" for year in (1983, 1988))
    path = write_slides(tmp_path / "v.mp4", (3, slide(first, font_size=22)), (3, slide(second, font_size=22)))
    assert lines(library, path) == close_to([(first, 0, 3), (second, 3, 6)])


def test_a_line_that_leaves_and_returns_is_two_records(library, tmp_path):
    shown, dark = slide("Mind the gap", colour="black", ink="white"), slide()
    path = write_slides(tmp_path / "v.mp4", (2, shown), (1.5, dark), (2, shown))
    assert lines(library, path) == close_to([("Mind the gap", 0, 2), ("Mind the gap", 3.5, 5.5)])


def test_a_still_picture_keeps_frames_at_a_bounded_gap(library, tmp_path):
    path = write_slides(tmp_path / "v.mp4", (45, slide("Nothing changes")), fps=5)
    library.ingest(path)
    times = [frame.start_seconds for frame in records(library, path, "frame")]
    assert len(times) == 5
    assert library.context(path).largest_frame_gap_seconds == round(max(b - a for a, b in pairwise(times)), 1) <= 10


@pytest.mark.parametrize("step_seconds", [0.1, 1.0], ids=["smoothly", "line by line"])
def test_a_scrolling_line_is_one_record(library, tmp_path, step_seconds):
    page = [f"The {word} is here" for word in WORDS]
    path = write_media(
        tmp_path / "v.mp4", lambda time: slide(*page, top=30 - int(time // step_seconds * step_seconds * 44)), 23
    )
    found = lines(library, path)
    assert [text for text, _, _ in found][:27] == page[:27]  # the rest are at the edge when the video ends
    assert len(found) <= len(page)
    assert all(end - start > 4 for text, start, end in found if text in page[8:22])
    assert len(records(library, path, "frame")) <= 25


def test_typing_leaves_the_finished_line(library, tmp_path):
    command = "git commit --amend --no-edit"
    path = write_media(tmp_path / "v.mp4", lambda time: slide(command[: 3 + int(time * 6)]), 8)
    assert [text for text, _, _ in lines(library, path)] == [command]


def test_subtitles_over_moving_footage(library, tmp_path):
    shown = [("The boats come in at dawn", 3, 5), ("and leave at dusk", 5, 6.5), ("Nobody stays", 9, 11)]

    def picture(time):
        image = footage(time)
        for text, start, end in shown:
            if start <= time < end:
                ImageDraw.Draw(image).text(
                    (120, 300), text, "white", ImageFont.load_default(28), stroke_width=2, stroke_fill="black"
                )
        return image

    assert lines(library, write_media(tmp_path / "v.mp4", picture, 14)) == close_to(shown)


def test_footage_without_text_is_absent_and_keeps_few_frames(library, tmp_path):
    path = write_media(tmp_path / "v.mp4", footage, 20)
    assert lines(library, path) == []
    assert state(library, path, "screen_text") == "absent"
    assert len(records(library, path, "frame")) <= 5


def test_two_columns_are_read_one_after_the_other(library, tmp_path):
    page = slide("High water comes", "twice every day")
    page.paste(slide("Low water lies", "half way between", size=(300, 360)), (330, 0))
    found = lines(library, write_slides(tmp_path / "v.mp4", (2, page)))
    assert [text for text, _, _ in found] == [
        "High water comes",
        "twice every day",
        "Low water lies",
        "half way between",
    ]


@pytest.fixture
def russian(tmp_path):
    if not DEJAVU.exists():
        pytest.skip("needs the DejaVu font for Cyrillic")
    image = Image.new("RGB", (640, 360), "white")
    for row, line in enumerate(["Приливы и отливы", "Луна притягивает воду", "ВСЕ О МОРЕ И ВОЛНАХ"]):
        ImageDraw.Draw(image).text((40, 40 + 70 * row), line, "black", ImageFont.truetype(DEJAVU, 32))
    return write_slides(tmp_path / "ru.mp4", (3, image))


def test_a_script_that_cannot_be_read_is_unsupported_not_nonsense(library, russian, tmp_path):
    assert run(library, "ingest", russian, "--no-embed", PATH=str(tmp_path)).returncode == 0
    assert (state(library, russian, "screen_text"), texts(library, russian, "ocr")) == ("unsupported", [])


def test_tesseract_reads_it_once_it_is_installed(library, russian, tmp_path):
    if not shutil.which("tesseract") or "rus" not in tesseract_languages():
        pytest.skip("needs Tesseract with Russian")
    run(library, "ingest", russian, "--no-embed", PATH=str(tmp_path))
    library.ingest(russian)
    assert texts(library, russian, "ocr")[:2] == ["Приливы и отливы", "Луна притягивает воду"]
    assert state(library, russian, "screen_text") == "available"
    assert library.search("прилив").confidence == "strong"
