import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import DEMO, environment, only_video, run, settings, texts, write_srt
from media import slide, write_slides

from vidence import Library, VidenceError
from vidence.evidence.records import video_key


def home_of(library):
    return Path(library.settings.home)


def reopened(library):
    return Library(settings=library.settings)


def files_holding(library, *needles):
    files = (file for file in home_of(library).rglob("*") if file.is_file())
    return [file.name for file in files if any(needle.encode() in file.read_bytes() for needle in needles)]


@pytest.fixture
def two(library, tmp_path):
    """A library of two transcripts; gives the first one's folder."""
    paths = write_srt(tmp_path / "a.srt", "zanzibar quokka 麒麟"), write_srt(tmp_path / "b.srt", "ordinary words")
    return home_of(library) / "videos" / video_key(library.index_transcript(*paths).videos[0].video)


def test_the_same_content_has_the_same_ids_in_any_library(library, two, tmp_path):
    other = Library(tmp_path / "other", library.settings)
    other.index_transcript(tmp_path / "a.srt")
    assert other.evidence("a").records[0].id == library.evidence("a").records[0].id


@pytest.mark.parametrize("harm", ["delete", "overwrite", "truncate", "scribble"])
def test_a_lost_or_damaged_catalog_is_rebuilt_under_a_running_library(library, two, harm):
    catalog = home_of(library) / "catalog.sqlite"
    content = catalog.read_bytes()
    if harm == "delete":
        catalog.unlink()
    else:
        scribbled = content[:8192] + b"\xff" * (len(content) - 8192)
        catalog.write_bytes({"overwrite": b"junk" * 2000, "truncate": content[:5000], "scribble": scribbled}[harm])
    assert library.search("quokka").moments[0].title == "a"
    assert library.verify_cache().ok


def test_the_catalog_is_rebuilt_with_no_model(demo):
    before = demo.search("what makes tides stronger")
    (home_of(demo) / "catalog.sqlite").unlink()
    assert run(demo, "cache", "rebuild", VIDENCE_MODELS=str(home_of(demo) / "no-models")).returncode == 0
    assert demo.search("what makes tides stronger") == before


def test_a_catalog_from_a_backup_catches_up(library, two, tmp_path):
    catalog = home_of(library) / "catalog.sqlite"
    old = catalog.read_bytes()
    library.index_transcript(write_srt(tmp_path / "c.srt", "latecomer"))
    library.clear_cache("a")
    catalog.write_bytes(old)
    assert [moment.title for moment in reopened(library).search("latecomer quokka").moments] == ["c"]


@pytest.mark.parametrize("name", ["manifest.json", "track"])
def test_damage_is_found_and_affects_only_its_video(library, two, tmp_path, name):
    file = two / name if name != "track" else next(f for f in two.iterdir() if f.name != "manifest.json")
    file.write_bytes(
        file.read_bytes().replace(b"a", b"e", 1)
        if name == "track"
        else file.read_bytes().replace(b'"title":"a"', b'"title":"x"')
    )

    report = library.verify_cache()
    assert not report.ok
    assert [str(file) in damage.message for damage in report.damage] == [True]
    with pytest.raises(VidenceError) as raised:
        library.transcript("a")
    assert raised.value.code == "damaged"
    assert not library.rebuild_cache().ok
    assert library.search("ordinary").searched.damaged_videos == 1
    assert texts(library, "b") == ["ordinary words"]

    library.clear_cache(two.name)
    library.index_transcript(tmp_path / "a.srt")
    assert library.verify_cache().ok


def test_verify_finds_a_missing_manifest_and_a_changed_frame(demo, library, two):
    next(home_of(demo).rglob("*.jpg")).write_bytes(b"not the frame")
    (two / "manifest.json").unlink()
    assert "does not match" in demo.verify_cache().damage[0].message
    assert "is missing" in library.verify_cache().damage[0].message
    assert len(list(two.iterdir())) == 1  # its records are kept for whoever restores the manifest


def test_a_newer_format_is_refused_untouched(library, two):
    (home_of(library) / "library.json").write_text(json.dumps({"format": 99}))
    before = {file: file.stat().st_mtime_ns for file in home_of(library).rglob("*")}
    with pytest.raises(VidenceError, match="Upgrade"):
        reopened(library)
    assert {file: file.stat().st_mtime_ns for file in home_of(library).rglob("*")} == before


def test_clearing_leaves_none_of_a_videos_text_in_any_file(library, two, tmp_path):
    library.index_transcript(write_srt(tmp_path / "a.srt", "zanzibar wombat 麒麟"))
    secrets = "zanzibar", "quokka", "wombat", "麒麟", "a.srt"
    assert all(files_holding(library, secret) for secret in secrets)
    library.clear_cache("a")
    assert files_holding(library, *secrets) == []
    assert texts(library, "b") == ["ordinary words"]
    assert (tmp_path / "a.srt").exists()


def test_clearing_everything_keeps_the_users_files_even_inside_the_library(library):
    own = write_slides(home_of(library) / "videos" / "mine.mp4", (2, slide("Harbour lights")))
    video = only_video(library.ingest(own)).video
    library.frames(video, [1])
    assert library.clear_cache(everything=True).cleared_videos == 1
    assert list((home_of(library) / "videos").iterdir()) == [own]
    assert files_holding(library, "Harbour", "harbour") == []


def test_sizes_are_true(demo):
    listing = demo.list_cache()
    folder = home_of(demo) / "videos" / video_key(listing.videos[0].video)
    assert listing.videos[0].bytes == sum(file.stat().st_size for file in folder.iterdir())
    assert listing.total_bytes == sum(file.stat().st_size for file in home_of(demo).rglob("*") if file.is_file())


def test_clearing_a_video_stops_its_ingest(library, tmp_path):
    path = write_slides(tmp_path / "v.mp4", (2, slide("First slide")), (2, slide("Second slide")))

    def clear_it(step):
        if step.stage == "screen" and library.list_cache().videos:
            library.clear_cache(path)

    assert [error.code for error in library.ingest(path, progress=clear_it).errors] == ["cancelled"]
    assert [*(home_of(library) / "videos").iterdir(), *(home_of(library) / "scratch").iterdir()] == []


# Dies just before its nth change to the library's files.
DYING = """
import os, sys
from vidence import Library
left = int(sys.argv[1])
library = Library()
library.list_cache()
def count(event, arguments):
    global left
    writes = event == "open" and isinstance(arguments[2], int) and arguments[2] & os.O_CREAT
    if (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")) and "locks" not in str(arguments[0]):
        left -= 1
        if left < 0:
            os._exit(9)
sys.addaudithook(count)
library.clear_cache("a") if sys.argv[2] == "clear" else library.index_transcript(sys.argv[2], language="en", embed=False)
"""


@pytest.mark.parametrize("work", ["new", "edit", "clear"])
def test_a_crash_at_any_step_leaves_a_whole_library(library, two, tmp_path, work):
    argument = {"clear": "clear", "new": tmp_path / "c.srt", "edit": tmp_path / "a.srt"}[work]
    if work != "clear":
        write_srt(argument, "fresh quokka")
    outcomes = set()
    for step in range(100):
        copy = Library(shutil.copytree(home_of(library), tmp_path / f"home{step}"), library.settings)
        variables = environment(copy, PYTHONDONTWRITEBYTECODE="1")
        died = subprocess.run([sys.executable, "-c", DYING, str(step), argument], env=variables).returncode
        assert died in (0, 9)

        found = sorted(moment.quotes[0].text for moment in copy.search("quokka").moments)
        stored = [text for video in copy.list_cache().videos for text in texts(copy, video.video) if "quokka" in text]
        assert found == sorted(stored)
        assert copy.verify_cache().ok
        assert texts(copy, "b") == ["ordinary words"]
        assert [*home_of(copy).rglob("*.draft"), *home_of(copy).rglob("*.note")] == []
        assert len(list((home_of(copy) / "videos").iterdir())) == copy.list_cache().total_videos
        assert bool(files_holding(copy, "quokka")) == bool(found)
        outcomes.add(tuple(found))
        if not died:
            break
    assert len(outcomes) == 2  # as it was before, or as it is after


def test_processes_that_share_a_library_lose_nothing(library, tmp_path):
    target = only_video(library.index_transcript(write_srt(tmp_path / "target.en.srt", "shared base"))).video

    def work(number):
        own = write_srt(tmp_path / f"own{number}.en.srt", f"common word{number}")
        added = write_srt(tmp_path / f"add{number}.en.srt", (10 * number + 10, 10 * number + 12, f"extra {number}"))
        commands = [
            ["index-transcript", own, "--no-embed"],
            ["index-transcript", added, "--video", target, "--no-embed"],
        ]
        return [run(library, *words).stderr for words in [*commands, ["search", "common"]]]

    with ThreadPoolExecutor(6) as pool:
        assert {error for errors in pool.map(work, range(6)) for error in errors} == {""}
    assert library.search("common", every=True).total == 6
    assert len(texts(library, target)) == 7
    assert library.verify_cache().ok


def test_a_long_import_is_indexed_as_it_goes(library, tmp_path):
    paths = [write_srt(tmp_path / f"{n}.en.srt", f"common word{n}") for n in range(3)]
    journal, notes_left = home_of(library) / "journal", []

    def dawdle(step):
        if step.fraction == 1 / 3:
            time.sleep(2)  # long enough for the import to count as a long one
        elif step.fraction == 2 / 3:
            deadline = time.monotonic() + 60
            while any(journal.iterdir()) and time.monotonic() < deadline:
                time.sleep(0.05)
            notes_left.append(len(list(journal.iterdir())))

    library.index_transcript(*paths, embed=False, progress=dawdle)
    assert (notes_left, library.search("common", every=True).total) == ([0], 3)


def test_two_ingests_of_one_file_do_the_work_once(library):
    def reads_the_screen(_):
        reports = []
        assert not reopened(library).ingest(DEMO, speech=False, progress=reports.append).errors
        return "screen" in {report.stage for report in reports}

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(reads_the_screen, range(2))) == [False, True]


def released(name, folder):
    old = Library(shutil.copytree(Path(__file__).parent.parent / "fixtures" / name, folder / name), settings())
    assert old.verify_cache().ok
    return old


def test_links_comments_and_jobs_written_in_the_first_format_open_whole(tmp_path):
    old = released("library-1-links", tmp_path)
    assert {video.video for video in old.list_cache().videos} == {"youtube:abcDEF12345", "bilibili:BV1xx411c7mD:p1"}
    assert old.search("bathtub").moments[0].link == "https://www.youtube.com/watch?v=abcDEF12345&t=34"
    assert old.search("钱塘江").moments[0].start_seconds == 45
    assert [comment.likes for comment in old.context("BV1xx411c7mD").comments] == [40]
    job = old.job_status("job-4d65497f4653")
    assert (job.status, job.videos[0].records["caption"]) == ("completed", 13)
    assert [entry.actor for entry in old.health(audit=5).audit if entry.action == "ingest"] == ["user", "job"]


def test_files_written_in_the_first_format_open_whole(tmp_path):
    old = released("library-1", tmp_path)
    assert [video.records for video in old.list_cache().videos] == [2, 43]
    assert old.search("钱塘江").moments[0].citation == "[00:41-00:52]"
    assert old.frames("Why the Sea Rises and Falls", [45]).images[0].startswith(b"\xff\xd8")
