"""Sound and picture over HTTP: ranges, renewal, quality, budget, segments and live streams."""

import re
import time

import pytest
from conftest import DEMO, only_video, records, settings, state, texts, write_srt
from loopback import Answer
from media import clock_face, copy_stream, slide, speech, subtitles_from, time_shown, write_media, write_slides
from sites import Upload
from yt_dlp.aes import aes_cbc_encrypt_bytes

from vidence import Library, VidenceError

YT, BV = "abcDEF12345", "BV1xx411c7mD"
WATCH, VIDEO = f"https://www.youtube.com/watch?v={YT}", f"https://www.bilibili.com/video/{BV}"


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    """Two minutes that tell the time, in about 25 MB."""
    return write_media(tmp_path_factory.mktemp("clock") / "plain.mp4", clock_face, 120, gop=20)


@pytest.fixture
def hosted(sites, clock):
    fragmented = clock.with_name("dash.mp4")
    if not fragmented.exists():
        copy_stream(clock, fragmented)
    sites.youtube[YT] = Upload(seconds=120, pictures={(640, 360, 10): fragmented})
    sites.bilibili[BV] = [sites.youtube[YT]]
    sites.files["/media/clock.mp4"] = sites.files["/clock.mp4"] = clock
    return {"youtube": WATCH, "bilibili": VIDEO, "plain": f"{sites.url}/clock.mp4"}


def shown(reply):
    return [time_shown(image) for image in reply.images]


@pytest.mark.parametrize("site", ["youtube", "bilibili", "plain"])
def test_frames_take_only_the_bytes_near_their_times(sites, library, hosted, clock, site):
    reply = library.frames(hosted[site], [7.3, 64.0, "1:51.9"])
    assert shown(reply) == [frame.seconds for frame in reply.frames] == [7.3, 64.0, 111.9]
    assert {frame.quality for frame in reply.frames} == {"360p10"}
    ranged = [request for request in sites.requests if "range" in request.headers]
    spent = sum(
        int(last) - int(first) + 1 for r in ranged for first, last in re.findall(r"(\d+)-(\d+)", r.headers["range"])
    )
    assert 0 < sites.media_bytes + spent * (site == "plain") < 0.2 * clock.stat().st_size

    sites.requests.clear()
    assert shown(Library(library.settings.home).frames(hosted[site], [64.0])) == [64.0]
    assert sites.requests == []


def test_an_expired_address_is_renewed_once(sites, library, hosted):
    library.frames(VIDEO, [1])
    sites.signature = "second"
    assert (shown(library.frames(VIDEO, [50, 70, 90])), len(sites.asked("playurl"))) == ([50, 70, 90], 2)
    sites.fail("/media/", 403)
    with pytest.raises(VidenceError) as raised:
        library.frames(VIDEO, [110])
    assert (raised.value.code, len(sites.asked("playurl")), "SIGNED" in raised.value.message) == ("blocked", 3, False)


def test_a_broken_connection_is_tried_again(sites, library, hosted):
    library.frames(WATCH, [1])
    breaks = [Answer(b"short", 206, {"Content-Length": 9999})]

    def break_once(request):
        if breaks and "/media/" in request.path:
            whole = sites._serve_media(request)
            return breaks.pop()._replace(headers=whole.headers | {"Content-Length": len(whole.body)})
        return None

    sites.faults.append(break_once)
    assert (shown(library.frames(WATCH, [80])), breaks) == ([80], [])


def test_a_server_without_ranges_is_never_downloaded_whole_for_a_frame(sites, library):
    sites.files["/talk.mp4"], sites.ranges = DEMO, False
    link = f"{sites.url}/talk.mp4"
    library.ingest(link, speech=False)
    assert (state(library, link, "screen_text"), round(library.context(link).duration_seconds)) == ("available", 65)
    reply = Library(library.settings.home).frames(link, [45])
    assert (40.8 < reply.frames[0].seconds < 45, "never downloaded" in reply.notes[0]) == (True, True)


def test_a_video_that_was_replaced_gives_no_frames_at_wrong_times(sites, library, hosted):
    library.frames(hosted["plain"], [1])
    sites.files["/clock.mp4"] = DEMO
    with pytest.raises(VidenceError, match="times may have moved"):
        Library(library.settings.home).frames(hosted["plain"], [30])


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sizes")
    return {
        (w, h, 30): write_slides(folder / f"{h}.mp4", (0.5, slide(size=(w, h))), fps=30)
        for w, h in [(640, 360), (1920, 1080), (2560, 1440)]
    }


@pytest.mark.parametrize(
    ("quality", "obtained", "warned"),
    [(None, "1080p30", False), ("high", "1440p30", False), ("480p", "360p30", True), ("1080p60", "1080p30", True)],
)
def test_quality_is_what_is_there_up_to_what_is_asked(sites, library, sizes, quality, obtained, warned):
    sites.youtube[YT] = Upload(seconds=1, pictures=sizes)
    library.frames(WATCH, [0.1], quality="360p")
    reply = library.frames(WATCH, [0.1], quality=quality)
    assert (reply.frames[0].quality, bool(reply.notes)) == (obtained, warned)


def test_a_quality_that_is_not_offered_fails_if_the_caller_insists(sites, library, sizes):
    sites.youtube[YT] = Upload(seconds=1, pictures=dict(list(sizes.items())[:1]))
    assert library.frames(WATCH, [0.1]).notes == []
    with pytest.raises(VidenceError, match="1080p30 is not on offer") as raised:
        library.frames(WATCH, [0.1], quality="standard", strict_quality=True)
    assert (
        raised.value.code
        == library.ingest(WATCH, quality="high", strict_quality=True).errors[0].code
        == "quality_unavailable"
    )
    assert "nearest is 360p30" in only_video(library.ingest(WATCH, quality="high")).warnings[0]


@pytest.mark.parametrize("window", [{}, {"start": 10, "end": 100}])
def test_the_media_budget_stops_a_download(sites, tmp_path, hosted, window):
    reply = Library(tmp_path / "home", settings(embedding_model="", media_budget_mb=2)).ingest(WATCH, **window)
    assert ([error.code for error in reply.errors], reply.videos[0].capabilities["frames"].state) == (
        ["over_budget"],
        "error",
    )
    assert sites.media_bytes < 5e6


def test_fetched_media_is_capped_and_evidence_stays(sites, tmp_path, hosted):
    library = Library(tmp_path / "home", settings(embedding_model="", media_cache_mb=2))
    library.frames(WATCH, [1])
    assert 0 < library.health().metrics.cached_media_bytes < 2e6
    library.frames(WATCH, [20, 40, 60, 80, 100])
    assert (library.health().metrics.cached_media_bytes < 2e6, len(records(library, YT, "frame"))) == (True, 6)


def test_a_range_adds_only_its_own_work_at_the_sources_times(sites, library, lecture):
    sites.bilibili[BV] = [lecture()]
    video = only_video(library.ingest(VIDEO, start=41, end=52, model="tiny"))
    assert {video.capabilities[name].state for name in ("speech", "screen_text")} == {"partial"}
    heard, seen = records(library, BV, "asr"), records(library, BV, "ocr")
    assert ("China" in heard[0].text, abs(heard[0].start_seconds - 41.45) < 0.5, heard[-1].end_seconds <= 52) == (
        True,
        True,
        True,
    )
    assert (seen[0].text, seen[0].start_seconds) == ("钱塘江大潮", 41)

    sites.requests.clear()
    library.ingest(VIDEO, start=43, end=50, model="tiny")
    assert sites.requests == []
    library.ingest(VIDEO, model="tiny")
    assert {state(library, BV, name) for name in ("speech", "screen_text")} == {"available"}
    assert {record.id for record in heard + seen} <= {record.id for record in records(library, BV, "asr", "ocr")}
    assert [" ".join(texts(library, BV, "asr")).count(word) for word in ("Welcome", "China", "listening")] == [1, 1, 1]


def test_a_plain_file_gives_its_embedded_subtitles_and_a_signed_address_is_not_kept(sites, library, tmp_path):
    captions = subtitles_from(write_srt(tmp_path / "a.srt", "written by a person"), "eng")
    sites.files["/a.mkv"] = write_media(tmp_path / "a.mkv", sound=speech(0, 4), prepare=captions)
    video = only_video(library.ingest(f"{sites.url}/a.mkv?token=SECRET"))
    assert texts(library, video.video, "caption", "asr") == ["written by a person"]
    assert (video.capabilities["frames"].state, "SECRET" in repr(video) + repr(library.manifest(video.video))) == (
        "absent",
        False,
    )


def test_each_video_of_a_page_is_its_own(sites, library, hosted):
    sites.files |= {
        "/two": Answer('<video src="/clock.mp4"></video><video src="/tides.mp4"></video>'),
        "/tides.mp4": DEMO,
    }
    videos = [video.video for video in library.ingest(f"{sites.url}/two", speech=False, screen=False).videos]
    assert [round(library.context(video).duration_seconds) for video in videos] == [120, 65]
    assert shown(Library(library.settings.home).frames(videos[0], [33.3])) == [33.3]


def host_hls(sites, source, folder, name="show", **options):
    folder = folder / name
    folder.mkdir()
    copy_stream(source, folder / "list.m3u8", options={"hls_time": "4", "hls_list_size": "0"} | options, format="hls")
    sites.files |= {f"/{name}/{file.name}": file for file in folder.iterdir()}
    return (folder / "list.m3u8").read_text()


@pytest.mark.parametrize("options", [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}])
def test_hls_frames_take_only_the_segments_near_their_times(sites, library, clock, tmp_path, options):
    host_hls(sites, clock, tmp_path, **options)
    reply = library.frames(f"{sites.url}/show/list.m3u8", [0, 61.7, 119.9])
    assert shown(reply) == [frame.seconds for frame in reply.frames] == [0, 61.7, 119.9]
    assert sum(sites.sent.values()) < 0.2 * clock.stat().st_size


def test_dash_frames_keep_their_times(sites, library, clock, tmp_path):
    copy_stream(clock, tmp_path / "list.mpd", options={"seg_duration": "4"}, format="dash")
    sites.files |= {f"/{file.name}": file for file in tmp_path.glob("*.m4s")}
    sites.files["/list.mpd"] = Answer(
        (tmp_path / "list.mpd").read_bytes(), headers={"Content-Type": "application/dash+xml"}
    )
    assert shown(library.frames(f"{sites.url}/list.mpd", [2.5, 99.1])) == [2.5, 99.1]


def test_encrypted_hls_with_a_break_in_its_clock_is_read_whole(sites, library, tmp_path):
    lines, key = ["#EXTM3U", "#EXT-X-TARGETDURATION:9", '#EXT-X-KEY:METHOD=AES-128,URI="key"'], b"sixteen byte key"
    for number, (title, sound) in enumerate([("First part", speech(0, 8)), ("Second part", speech(52, 60))]):
        part = write_slides(
            tmp_path / f"{number}.ts", (8, slide(title)), sound=sound, offset=1000 - 900 * number
        ).read_bytes()
        padding = 16 - len(part) % 16
        sites.files[f"/{number}.ts"] = aes_cbc_encrypt_bytes(
            part + bytes([padding]) * padding, key, number.to_bytes(16)
        )
        lines += ["#EXT-X-DISCONTINUITY"] * number + ["#EXTINF:8.0,", f"{number}.ts"]
    sites.files |= {"/key": key, "/list.m3u8": "\n".join([*lines, "#EXT-X-ENDLIST"]).encode()}
    video = only_video(library.ingest(f"{sites.url}/list.m3u8", model="tiny"))
    assert {video.capabilities[name].state for name in ("speech", "screen_text")} == {"available"}
    assert [(r.text, round(r.start_seconds)) for r in records(library, video.video, "ocr")] == [
        ("First part", 0),
        ("Second part", 8),
    ]
    assert 8 < library.search("wind").moments[0].start_seconds < 9.5
    assert len(sites.asked("/1.ts")) == 1


def test_a_live_stream_is_recorded_for_the_stated_time_as_a_video_of_its_own(sites, library, tmp_path):
    segments = re.findall(
        r"#EXTINF.*\n.*\n",
        host_hls(
            sites,
            write_media(tmp_path / "a.mp4", lambda at: slide(f"Second number {int(at) // 2 * 2}"), 40, gop=20),
            tmp_path,
            hls_time="2",
        ),
    )
    began = time.monotonic()

    def sliding(_):
        first = min(16, 2 + int((time.monotonic() - began) * 1.5))
        return f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:{first}\n{''.join(segments[first : first + 4])}".encode()

    sites.files["/show/list.m3u8"], link = sliding, f"{sites.url}/show/list.m3u8"
    assert (library.probe(link).kind, "live_seconds" in library.ingest(link).errors[0].message) == ("live", True)
    first, second = (only_video(library.ingest(link, live_seconds=6)).video for _ in range(2))
    assert (first != second, round(library.context(first).duration_seconds), library.context(first).url) == (
        True,
        6,
        None,
    )
    seen = [(int(record.text.split()[-1]), record.start_seconds) for record in records(library, first, "ocr")]
    assert [(number - seen[0][0], round(start)) for number, start in seen] == [(0, 0), (2, 2), (4, 4)]
    assert seen[0][0] >= 10
    assert list((tmp_path / "home" / "scratch").iterdir()) == []


def test_a_live_stream_in_one_endless_response_is_cut_at_the_stated_time(sites, library, tmp_path):
    """As Bilibili's live rooms are served."""
    stream = write_slides(tmp_path / "room.flv", (3, slide("Opening words")), (60, slide("Later words")), offset=5000)

    def room(request):
        if "get_info" in request.path:
            return Answer({"code": 0, "data": {"live_status": 1, "title": "直播间"}})
        if "getRoomPlayInfo" in request.path:
            codec = {
                "current_qn": int(request.query["qn"]),
                "codec_name": "avc",
                "base_url": "/room.flv",
                "url_info": [{"host": sites.url, "extra": ""}],
            }
            return Answer(
                {
                    "code": 0,
                    "data": {
                        "playurl_info": {
                            "playurl": {"stream": [{"format": [{"format_name": "flv", "codec": [codec]}]}]}
                        }
                    },
                }
            )
        return None

    sites.faults.append(room)
    sites.files["/room.flv"] = stream
    video = only_video(library.ingest("https://live.bilibili.com/42", live_seconds=8)).video
    assert [(r.text, round(r.start_seconds), round(r.end_seconds)) for r in records(library, video, "ocr")] == [
        ("Opening words", 0, 3),
        ("Later words", 3, 8),
    ]


def test_a_lasting_link_to_a_signed_address_is_one_video_whose_address_is_renewed(sites, library, clock):
    sites.files["/latest.mp4"] = lambda _: Answer("", 302, {"Location": f"{sites.url}/file.mp4?sig={sites.signature}"})
    sites.files["/file.mp4"] = lambda request: clock if request.query["sig"] == sites.signature else Answer("", 403)
    first = library.frames(f"{sites.url}/latest.mp4", [5])
    sites.signature = "second"
    for one, seconds in ((library, 60), (Library(library.settings.home), 90)):
        later = one.frames(f"{sites.url}/latest.mp4", [seconds])
        assert (later.video, shown(later)) == (first.video, [seconds])
