import base64
import json
import re
import shutil
import zipfile
from html.parser import HTMLParser

import av
import msgspec
import numpy as np
import pytest
from conftest import DEMO, only_video, records, run, texts, write_srt
from media import RATE, clock_face, copy_stream, silence, slide, speech, time_shown, write_media, write_slides
from PIL import Image
from sites import Upload

from vidence import VidenceError
from vidence.evidence.manifest import decode_manifest, encode_manifest
from vidence.evidence.records import digest

AWKWARD = "a <b> & *c* {d} C:\\New [e](f) 潮汐"


@pytest.mark.parametrize("ending", ["srt", "vtt"])
def test_exported_captions_read_back_the_same(demo, library, tmp_path, ending):
    demo.export.transcript(DEMO, tmp_path / f"out.{ending}")
    library.index_transcript(tmp_path / f"out.{ending}")
    before, after = records(demo, DEMO, "asr"), records(library, "out", "caption")
    assert [(r.start_seconds, r.end_seconds, r.text) for r in after] == [
        (r.start_seconds, r.end_seconds, r.text) for r in before
    ]


def test_a_videos_text_stays_text_in_each_format(library, tmp_path):
    (tmp_path / "a.json").write_text(
        json.dumps({"segments": [{"start": 3601.5, "end": 3603, "text": AWKWARD, "speaker": "Host <1>"}]})
    )
    library.index_transcript(tmp_path / "a.json")
    library.export.transcript("a", tmp_path / "b.vtt")
    library.index_transcript(tmp_path / "b.vtt")
    assert [(r.start_seconds, r.text, r.speaker) for r in records(library, "b", "caption")] == [
        (3601.5, AWKWARD, "Host <1>")
    ]
    markdown = pytest.importorskip("markdown_it").MarkdownIt().render(library.export.transcript("a", format="md").text)
    assert (
        f"[1:00:01-1:00:03] <strong>Host &lt;1&gt;:</strong> {AWKWARD.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')}"
        in markdown
    )
    (record,) = json.loads(run(library, "export", "transcript", "a", "--format", "json").stdout)["records"]
    assert (record["text"], record["origin"], record["id"]) == (
        AWKWARD,
        "external_model",
        records(library, "a", "caption")[0].id,
    )


def test_an_export_replaces_nothing_by_accident_and_names_what_is_wrong(demo, library, tmp_path):
    (mine := tmp_path / "mine.srt").write_text("mine")
    library.ingest(DEMO, speech=False, screen=False)
    for attempt, cause in [
        (lambda: demo.export.transcript(DEMO, mine), "exists"),
        (lambda: demo.export.transcript(DEMO, tmp_path / "a.doc"), "Name the format"),
        (lambda: demo.export.clip(DEMO, 60, 90, tmp_path / "a.mp4"), "lasts 01:04"),
        (lambda: library.export.transcript(DEMO), "no speech"),
        (lambda: library.export.slides(DEMO, tmp_path / "slides"), "Ingest it with its screen"),
    ]:
        with pytest.raises(VidenceError, match=cause):
            attempt()
    assert (mine.read_text(), sorted(path.name for path in tmp_path.iterdir())) == (
        "mine",
        ["demo-home", "home", "mine.srt"],
    )
    assert (
        run(demo, "export", "transcript", DEMO, "-o", mine, "--force", "--start", 62.5).returncode,
        mine.read_text().count("-->"),
    ) == (0, 1)


@pytest.mark.parametrize("remote", [False, True])
def test_a_clip_is_cut_to_the_frame_with_its_sound_in_step(sites, library, tmp_path, remote):
    beep = np.concatenate([silence(12), np.sin(np.arange(RATE) / 3, dtype=np.float32) / 2, silence(17)])
    source = write_media(tmp_path / "clock.mp4", clock_face, 30, sound=beep)
    picture, sound = (copy_stream(source, tmp_path / f"{kind}.mp4", kind, {}) for kind in ("video", "audio"))
    sites.youtube["abcDEF12345"] = Upload(seconds=30, pictures={(640, 360, 10): picture}, sounds={"en": sound})
    library.ingest(source, speech=False, screen=False)
    library.export.clip("youtu.be/abcDEF12345" if remote else source, 11.3, "0:14", tmp_path / "clip.mp4")
    with av.open(str(tmp_path / "clip.mp4")) as clip:
        assert [time_shown(frame.to_image()) for frame in clip.decode(video=0)] == pytest.approx(
            np.arange(113, 140) / 10
        )
        clip.seek(0)
        loud = [frame.time for frame in clip.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.1]
    assert (loud[0], loud[-1]) == pytest.approx((0.7, 1.7), abs=0.04)
    assert sites.media_bytes < 0.6 * picture.stat().st_size


def test_a_clip_of_sound_alone(library, tmp_path):
    library.ingest(write_media(tmp_path / "a.m4a", sound=speech(0, 9)), speech=False)
    library.export.clip("a", 2, 5, tmp_path / "clip.m4a")
    with av.open(str(tmp_path / "clip.m4a")) as clip:
        assert (len(clip.streams), clip.duration / av.time_base) == (1, pytest.approx(3, abs=0.05))


def test_slides_are_distinct_and_at_their_fullest(demo, library, tmp_path):
    assert [path[-13:] for path in demo.export.slides(DEMO, tmp_path / "demo").files][::5] == [
        "001-00-00.jpg",
        "006-00-52.jpg",
    ]
    lines = ["Harbour works", "First the breakwater", "Then the lock gates"]
    shown = [
        slide(*lines[:1]),
        slide(*lines[:2]),
        slide(*lines),
        slide("Something else entirely", top=200),
        slide(*lines),
    ]
    library.ingest(write_slides(tmp_path / "talk.mp4", *zip([3, 3, 25, 3, 3], shown, strict=True), fps=4))
    first, second = library.export.slides("talk", tmp_path / "talk").files
    for path, expected in ((first, shown[2]), (second, shown[3])):
        assert np.abs(np.asarray(Image.open(path), int) - np.asarray(expected)).mean() < 1.5


def test_a_report_is_self_contained_and_its_text_inert(sites, library, lecture, tmp_path):
    hostile = '<script>alert(1)</script><img src="https://evil.example/x"> $query'
    sites.youtube["abcDEF12345"] = lecture(
        title=hostile, uploaded={"en": [(34, 40, f"A bathtub {hostile}".replace("<", "<\u2060"))]}
    )
    library.ingest("youtu.be/abcDEF12345")
    assert run(library, "export", "report", "bathtubs", '"><i>', "-o", tmp_path / "report.html").returncode == 0
    page, tags = (tmp_path / "report.html").read_text("utf-8"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert {tag for tag, _ in tags} & {"script", "link", "i"} == set()
    ((_, image),), ((_, link),) = ([one for one in tags if one[0] == name] for name in ("img", "a"))
    assert (base64.b64decode(image["src"].partition(",")[2])[:2], link["href"][-5:]) == (b"\xff\xd8", "&t=34")
    assert "<mark>bathtub</mark>" in page and records(library, "abcDEF12345", "caption")[0].id in page


@pytest.fixture
def bundle(demo, tmp_path):
    demo.index_transcript(write_srt(tmp_path / "old.srt", "first draft"), video=DEMO, embed=False, tags=["private tag"])
    demo.index_transcript(write_srt(tmp_path / "old.srt", "second draft"), video=DEMO, embed=False)
    demo.export.bundle(DEMO, tmp_path / "tides.zip")
    return tmp_path / "tides.zip"


def test_a_bundle_carries_all_evidence_and_nothing_private(demo, hybrid_library, bundle, tmp_path):
    video = only_video(hybrid_library.import_bundle(bundle))
    assert hybrid_library.evidence(video.video) == demo.evidence(DEMO)
    assert (hybrid_library.verify_cache().ok, video.capabilities["embeddings"].state) == (True, "available")
    assert hybrid_library.search("which river has a wave?").moments[0].start_seconds > 40
    assert 40.8 < hybrid_library.frames(video.video, [45]).frames[0].seconds < 45
    with zipfile.ZipFile(bundle) as opened:
        assert not re.search(
            f"{re.escape(str(tmp_path))}|private tag|{re.escape(str(DEMO.parent))}",
            opened.read("manifest.json").decode(),
        )
        assert any(b"first draft" in opened.read(name) for name in opened.namelist())
    assert json.loads(run(hybrid_library, "import-bundle", bundle, "--json").stdout)["videos"][0]["changed"] is False


def test_a_bundle_adds_to_what_a_library_has(library, bundle, tmp_path):
    library.index_transcript(
        write_srt(tmp_path / "mine.srt", (50, 55, "my own words")), video=shutil.copy(DEMO, tmp_path / "copy.mp4")
    )
    library.import_bundle(bundle)
    assert ("my own words" in texts(library, DEMO, "caption"), library.search("Fundy").moments != []) == (True, True)
    assert library.frames(DEMO, [45]).frames[0].seconds == 45


def with_record(change):
    """As someone would who knew the format, and made the hashes fit."""

    def alter(members):
        manifest = decode_manifest(members["manifest.json"])
        track = next(track for track in manifest.tracks if track.provenance.kind == "frame")
        first, *others = json.loads(members[f"{track.sha256}.json"])
        content = msgspec.json.encode([first | change, *others])
        track.sha256 = digest(content)
        return members | {f"{track.sha256}.json": content, "manifest.json": encode_manifest(manifest)}

    return alter


@pytest.mark.parametrize(
    ("alter", "code"),
    [
        (lambda members: {name: content.replace(b"Fundy", b"Fungi") for name, content in members.items()}, "damaged"),
        (lambda members: {name: content for name, content in members.items() if not name.endswith(".jpg")}, "damaged"),
        (
            lambda members: members | {"manifest.json": members["manifest.json"].replace(b'"format":1', b'"format":9')},
            "newer_format",
        ),
        (lambda members: members | {"padding": bytes(300 << 20)}, "too_large"),
        (lambda members: {}, "damaged"),
        (with_record({"image": "../../../outside"}), "damaged"),
        (with_record({"image_hash": "not hex"}), "damaged"),
        (with_record({"start_seconds": -5}), "damaged"),
    ],
)
def test_a_bundle_that_does_not_verify_leaves_nothing(library, bundle, alter, code):
    with zipfile.ZipFile(bundle) as opened:
        members = alter({name: opened.read(name) for name in opened.namelist()})
    with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as altered:
        for name, content in members.items():
            altered.writestr(name, content)
    assert ([error.code for error in library.import_bundle(bundle).errors], library.list_cache().total_videos) == (
        [code],
        0,
    )
