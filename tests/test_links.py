"""Links to the platforms, through the real extractors."""

import json

import pytest
from conftest import only_video, records, run, settings, state, texts
from loopback import Answer
from sites import Upload

from vidence import Library, VidenceError
from vidence.sources.platforms import link_in, platform_id

YT, BV = "abcDEF12345", "BV1xx411c7mD"
WATCH, VIDEO = f"https://www.youtube.com/watch?v={YT}", f"https://www.bilibili.com/video/{BV}"
WORDS = {"speech": False, "screen": False}


def said(*lines):
    return [(5 * number, 5 * number + 4, line) for number, line in enumerate(lines)]


@pytest.mark.parametrize(
    ("spelling", "video"),
    [
        *((link, f"youtube:{YT}") for link in [
            WATCH, f"{WATCH}&list=PL123&index=3", f"{WATCH}&t=1m3s", f"youtu.be/{YT}?si=x&t=83", f"HTTPS://YOUTU.BE/{YT}",
            f"https://m.youtube.com/watch?app=desktop&v={YT}", f"https://www.youtube.com/shorts/{YT}?feature=share",
            f"https://www.youtube-nocookie.com/embed/{YT}?start=9", f"https://youtube.com/live/{YT}/",
            f"https://music.youtube.com/watch?v={YT}", f"Watch this (https://youtu.be/{YT}).", f"youtube:{YT}",
        ]),
        *((link, f"bilibili:{BV}:p1") for link in [
            VIDEO, f"{VIDEO}/?spm_id_from=333&vd_source=ab", f"https://m.bilibili.com/video/{BV}?t=30", BV, "av2",
            "https://www.bilibili.com/video/av2/", f"https://b23.tv/{BV}", f"https://player.bilibili.com/player.html?bvid={BV}",
            f"【潮汐-哔哩哔哩】 {VIDEO}，快来看", f"看这个{VIDEO}很好",
        ]),
        (f"{VIDEO}?p=2&t=5", f"bilibili:{BV}:p2"),
        ("https://www.bilibili.com/video/av116370159175674?p=3", "bilibili:BV19wDnBuEPe:p3"),
        ("https://www.youtube.com/playlist?list=PL123", None),
        ("https://www.youtube.com/embed/videoseries?list=PL123", None),
        (f"https://youtube.com.example.org/watch?v={YT}", None),
    ],
)  # fmt: skip
def test_every_spelling_names_one_video(spelling, video):
    assert platform_id(link_in(spelling)) == video


@pytest.mark.parametrize("name", ["my_lectures", "talks/youtube.com/a.mp4", f"{BV}.mp4", "notes.srt"])
def test_a_mistyped_path_is_not_sent_to_a_site(name):
    assert link_in(name) is None


def test_a_captioned_link_is_searchable_with_no_media_fetched(sites, library, lecture, cues):
    sites.youtube[YT] = lecture(
        uploaded={"en": cues},
        automatic={"en": said("misheard")},
        description="0:00 Start\n0:20 Spring tides\n0:50 Power",
    )
    video = only_video(library.ingest(f"https://youtu.be/{YT}?t=50&list=PL1", screen=False))
    (moment,) = library.search("bathtub").moments
    assert (video.video, moment.link, moment.chapter) == (f"youtube:{YT}", f"{WATCH}&t=34", "Spring tides")
    assert {record.origin for record in records(library, YT, "caption")} == {"uploader"}
    assert texts(library, YT, "caption")[0] == cues[0][2]  # `t=` set no window
    assert (library.context(YT).date, library.context(YT).uploader, sites.media_bytes) == (
        "2026-03-01",
        "Tide School",
        0,
    )


def test_the_screen_follows_at_720p_and_no_media_or_signature_is_kept(sites, library, lecture, cues, tmp_path):
    upload = sites.youtube[YT] = lecture(automatic={"en": cues})
    upload.pictures[1920, 1080, 30] = tmp_path / "never-fetched.mp4"
    seen = []
    library.ingest(
        WATCH, progress=lambda step: step.stage == "screen" and not seen and seen.append(library.search("bathtub"))
    )
    assert seen[0].moments[0].quotes[0].origin == "platform_asr"
    assert library.search("Fundy").moments[0].quotes[0].kind == "ocr"
    (frames,) = library.evidence(YT, kinds=["frame"]).tracks
    assert (frames.settings["quality"], state(library, YT, "screen_text")) == ("720p10", "available")
    assert sites.media_bytes == upload.pictures[1280, 720, 10].stat().st_size
    stored = [file for file in (tmp_path / "home").rglob("*") if file.is_file()]
    assert [file for file in stored if b"SIGNED" in file.read_bytes() or b"moof" in file.read_bytes()[:2000]] == []


def test_without_captions_the_original_sound_is_recognised(sites, library, lecture, tmp_path):
    upload = sites.youtube[YT] = lecture(uploaded={"de": said("Eine Übersetzung")})
    upload.sounds["de"] = tmp_path / "the-dub-is-never-fetched.mp4"
    library.ingest(WATCH, screen=False, model="tiny", language="de")
    assert (library.transcript(YT).language, library.transcript(YT).other_languages) == ("en", ["de"])
    assert "moon" in library.transcript(YT).paragraphs[0].text.lower()
    assert state(library, YT, "speech") == "available"


def test_a_dub_or_a_translation_is_never_taken_for_the_original(sites, library, lecture):
    sites.youtube[YT] = lecture(automatic={"en": said("the real words"), "de": said("die Synchronfassung")})
    sites.youtube[YT].sounds["de"] = sites.youtube[YT].sounds["en"]
    library.ingest(WATCH, **WORDS, language="zh")
    assert [(r.text, r.origin) for r in records(library, YT, "caption")] == [("the real words", "platform_asr")]
    assert [request for request in sites.asked("timedtext") if "tlang" in request.query] == []

    library.ingest(WATCH, **WORDS, language="zh", translate=True)
    assert library.transcript(YT).paragraphs[0].text == "the real words"
    assert library.transcript(YT, language="zh").paragraphs[0].origin == "machine_translation"


def test_rolling_captions_from_a_site_give_each_word_once(sites, library, lecture):
    sites.youtube[YT] = lecture(automatic={"en": []})
    events = [
        {"tStartMs": 0, "dDurationMs": 60_000, "id": 1},
        {"tStartMs": 0, "dDurationMs": 4000, "segs": [{"utf8": "very"}, {"utf8": " very", "tOffsetMs": 500}]},
        {"tStartMs": 1990, "dDurationMs": 2010, "aAppend": 1, "segs": [{"utf8": "\n"}]},
        {"tStartMs": 2000, "dDurationMs": 4000, "segs": [{"utf8": "high"}, {"utf8": " water", "tOffsetMs": 600}]},
    ]
    sites.faults.append(lambda request: Answer({"events": events}) if "timedtext" in request.path else None)
    library.ingest(WATCH, **WORDS)
    assert [(r.start_seconds, r.end_seconds, r.text) for r in records(library, YT, "caption")] == [
        (0, 2, "very very"),
        (2, 6, "high water"),
    ]


def test_captions_in_a_legacy_encoding_read_as_from_utf8(sites, library):
    text = "1\n00:00:01,000 --> 00:00:03,000\n钱塘江大潮是世界上最壮观的涌潮之一，每年吸引很多游客前来观看。\n"
    sites.files["/talk"] = Answer(
        '<video src="/talk.mp4"><track kind="subtitles" srclang="zh" src="/talk.srt"></video>'
    )
    sites.files["/talk.srt"] = Answer(text.encode("gbk"))
    video = only_video(library.ingest(f"{sites.url}/talk", **WORDS))
    assert texts(library, video.video, "caption") == [text.split("\n")[2]]


@pytest.mark.parametrize("refusal", ["429", "empty", "token"])
def test_refused_captions_are_blocked_not_absent_and_are_tried_again(sites, library, lecture, refusal):
    upload = sites.youtube[YT] = lecture(uploaded={"en": said("at last")}, captions_need=refusal)
    sites.fail("timedtext", 429 if refusal == "429" else 200)
    assert only_video(library.ingest(WATCH, **WORDS)).capabilities["captions"].state == "blocked"
    assert [(lack.capability, lack.state) for lack in library.search("last").searched.missing][-1] == (
        "speech",
        "blocked",
    )
    upload.captions_need, sites.faults = None, []
    library.ingest(WATCH, **WORDS)
    assert (state(library, YT, "captions"), texts(library, YT, "caption")) == ("available", ["at last"])


def test_a_video_with_no_captions_says_absent_and_is_not_asked_about_again(sites, library, lecture):
    sites.youtube[YT] = lecture()
    assert only_video(library.ingest(WATCH, **WORDS)).capabilities["captions"].state == "absent"
    sites.requests.clear()
    assert (only_video(library.ingest(f"youtu.be/{YT}", **WORDS)).changed, sites.requests) == (False, [])


@pytest.fixture
def playlist(sites, lecture):
    names = [f"video{number:06}" for number in range(6)]
    sites.youtube |= {name: lecture(title=name, uploaded={"en": said(f"about {name}")}) for name in names}
    sites.playlists["PLtides0123456"] = "Tide course", names
    return "https://www.youtube.com/playlist?list=PLtides0123456"


def fetched(sites):
    return [request.query["v"][-1] for request in sites.asked("timedtext")]


def test_a_playlist_has_a_limit_and_again_fetches_only_what_is_new(sites, library, playlist):
    reply = library.ingest(playlist, limit=2, **WORDS)
    assert (len(reply.videos), "more videos than the limit of 2" in reply.notes[0]) == (2, True)
    sites.requests.clear()
    reply = library.ingest(playlist, **WORDS)
    assert ([video.changed for video in reply.videos], reply.notes) == ([False] * 2 + [True] * 4, [])
    assert (fetched(sites), len(sites.asked("/watch"))) == (list("2345"), 4)
    assert library.search("about", collection="tide course").searched.videos == 6


def test_a_playlist_stops_at_the_first_block_and_resumes(sites, library, playlist):
    sites.fail("/youtubei/v1/player", 429, lambda request: b"video000002" in request.body)
    reply = library.ingest(playlist, **WORDS)
    assert (len(reply.videos), {(error.code, error.retry) for error in reply.errors}) == (2, {("rate_limited", True)})
    assert [request.query["v"][-1] for request in sites.asked("/watch")] == list("012")
    sites.faults.clear()
    assert (len(library.ingest(playlist, **WORDS).videos), fetched(sites)) == (6, list("012345"))


def test_one_removed_video_leaves_the_rest_of_a_channel_alone(sites, library, playlist):
    sites.playlists["@tides"] = "Tide School", ["video000001", "goneGone123", "video000002"]
    reply = library.ingest("https://www.youtube.com/@tides/videos", **WORDS)
    assert ([video.title for video in reply.videos], [error.code for error in reply.errors]) == (
        ["video000001", "video000002"],
        ["removed"],
    )


def test_requests_to_a_site_are_paced_after_a_burst(sites, tmp_path, playlist, monkeypatch):
    waits = []
    monkeypatch.setattr("vidence.sources.pacing.time.sleep", waits.append)
    Library(tmp_path / "home", settings(embedding_model="", pace_seconds=600)).ingest(playlist, **WORDS)
    waits = [round(wait / 600) for wait in waits if wait == 0 or wait > 60]
    assert len(waits) == len(sites.requests) > 22
    assert waits[:23] == [0] * 20 + [1, 2, 3]


@pytest.fixture
def course(sites, lecture):
    sites.bilibili[BV] = [
        lecture(title="潮汐课", automatic={"zh": said(f"这是第{name}讲的内容")}, chapters=[(0, 30, "开场")])
        for name in "一二三"
    ]
    return sites.bilibili[BV]


def test_a_bilibili_part_is_its_own_video_and_one_out_of_range_is_an_error(sites, library, course):
    sites.short_links["/Ab3dE9"] = f"https://m.bilibili.com/video/{BV}?p=2&share_source=copy"
    video = only_video(library.ingest("【潮汐课-哔哩哔哩】 https://b23.tv/Ab3dE9", **WORDS))
    (record,) = records(library, f"{VIDEO}?p=2", "caption")
    assert (video.video, record.text, record.origin) == (f"bilibili:{BV}:p2", "这是第二讲的内容", "platform_asr")
    assert record.link == f"{VIDEO}/?p=2&t=0"
    assert library.context("看看 https://b23.tv/Ab3dE9").video == video.video
    for part in (0, 4):
        (error,) = library.ingest(f"{VIDEO}?p={part}", **WORDS).errors
        assert (error.code, "this video has 3" in error.message) == ("invalid_argument", True)
    assert [error.code for error in library.ingest("https://b23.tv/expired").errors] == ["removed"]


def test_a_bare_link_is_all_parts_and_a_channel_is_all_its_videos(sites, library, course, lecture):
    library.ingest(f"{VIDEO}?p=1", **WORDS)
    assert [video.video[-2:] for video in library.ingest("av2", **WORDS).videos] == ["p1", "p2", "p3"]
    sites.bilibili["BV1single123"], sites.spaces["7"] = (
        [lecture(uploaded={"zh-CN": said("单集")})],
        ["BV1single123", BV],
    )
    assert len(library.ingest("https://space.bilibili.com/7", limit=3, **WORDS).videos) == 3
    assert records(library, "BV1single123", "caption")[0].origin == "uploader"
    sites.requests.clear()
    library.ingest("https://space.bilibili.com/7", **WORDS)
    assert sites.asked("playurl") + sites.asked("BV1single123") == []


def test_another_videos_captions_are_flagged_and_speech_stands_in(sites, library, lecture):
    sites.bilibili[BV] = [lecture(automatic={"zh": [(n * 60, n * 60 + 50, "别的视频") for n in range(20)]})]
    video = only_video(library.ingest(VIDEO, screen=False, model="tiny"))
    assert (video.capabilities["captions"].state, "do not fit" in video.warnings[0]) == ("partial", True)
    assert {entry.origin for entry in library.transcript(BV).paragraphs} == {"local_model"}


def test_recognition_can_be_forced_over_a_sites_captions(sites, library, lecture):
    sites.bilibili[BV] = [lecture(uploaded={"en": [(0, 60, "wrong words of the right length")]})]
    library.ingest(VIDEO, screen=False)
    library.ingest(VIDEO, screen=False, model="tiny", force_speech=True)
    assert "wrong words" not in json.dumps([entry.text for entry in library.transcript(BV).paragraphs])
    assert library.search("moon").moments


def test_a_refused_subtitle_list_does_not_lose_the_video(sites, library, course):
    sites.fail("/x/player/wbi/v2", 412)
    reply = library.ingest(f"{VIDEO}?p=1", f"{VIDEO}?p=2", **WORDS)
    assert ([video.capabilities["captions"].state for video in reply.videos], reply.errors[0].code) == (
        ["blocked"],
        "rate_limited",
    )


@pytest.mark.parametrize(
    ("reason", "subreason", "code"),
    [
        ("Sign in to confirm you’re not a bot", "", "blocked"),
        ("Sign in to confirm your age", "", "login_required"),
        ("Private video", "", "login_required"),
        ("Video unavailable", "The uploader has not made this video available in your country", "region_locked"),
        ("Video unavailable", "This video has been removed by the uploader", "removed"),
        ("Video unavailable", "This content isn't available, try again later.", "rate_limited"),
        ("This live event will begin in 3 hours.", "", "unsupported"),
    ],
)
def test_each_refusal_has_its_own_code_and_leaves_no_video(sites, library, reason, subreason, code):
    screen = {"playerErrorMessageRenderer": {"reason": {"simpleText": reason}, "subreason": {"simpleText": subreason}}}
    sites.youtube[YT] = Upload(playability={"status": "UNPLAYABLE", "reason": reason, "errorScreen": screen})
    (error,) = library.ingest(WATCH).errors
    assert (error.code, error.retry, library.list_cache().total_videos) == (
        code,
        code in ("blocked", "rate_limited"),
        0,
    ), error
    assert "--cookies" not in error.message


def test_bilibilis_refusals_and_other_sites_have_their_codes_too(sites, library, course):
    def code(link):
        return library.ingest(link, **WORDS).errors[0].code

    sites.files |= {"/blog": Answer("<p>No video here</p>"), "/staff": Answer("", 401), "/broken": Answer("", 503)}
    assert [code(f"{sites.url}/{name}") for name in ("blog", "staff", "missing", "broken")] == [
        "unsupported",
        "login_required",
        "removed",
        "network",
    ]
    assert (len(sites.asked("/broken")), len(sites.asked("/staff"))) == (3, 1)
    assert (code("BV1missing12"), code("ftp://127.0.0.1/a.mp4")) == ("removed", "unsupported")
    sites.faults.append(
        lambda request: Answer({"code": -352, "message": "-352"}) if "playurl" in request.path else None
    )
    assert code(f"{VIDEO}?p=1") == "rate_limited"
    sites.fail("/video/", 412)
    assert code(f"{VIDEO}?p=1") == "rate_limited"


def test_cookies_go_only_to_their_platform_and_are_never_rewritten_or_stored(sites, tmp_path, lecture, course):
    course[0].captions_need, sites.youtube[YT], sites.files["/page"] = "login", lecture(), Answer("")
    jar = tmp_path / "cookies.txt"
    rows = [
        ".bilibili.com\tTRUE\t/\tFALSE\t0\tSESSDATA\tSECRET-B",
        "#HttpOnly_.youtube.com\tTRUE\t/\tTRUE\t0\tSID\tSECRET-Y",
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tSECRET-L",
        "a broken line SECRET-X",
    ]
    jar.write_text("\ufeff" + "\r\n".join(rows), "utf-8", newline="")
    before, library = jar.read_bytes(), Library(tmp_path / "home", settings(embedding_model=""))
    assert only_video(library.ingest(f"{VIDEO}?p=1", **WORDS)).capabilities["captions"].state == "auth_required"

    done = run(
        library,
        "ingest",
        f"{VIDEO}?p=1",
        WATCH,
        f"{sites.url}/page",
        "--no-speech",
        "--no-screen",
        "--no-embed",
        "--json",
        VIDENCE_BILIBILI_COOKIES=str(jar),
    )
    assert state(library, BV, "captions") == "available"
    sent = {
        (request.host, request.headers["cookie"])
        for request in sites.requests
        if "SECRET" in request.headers.get("cookie", "")
    }
    assert sent == {(host, "SESSDATA=SECRET-B") for host in ("www.bilibili.com", "api.bilibili.com")}
    stored = b"".join(file.read_bytes() for file in (tmp_path / "home").rglob("*") if file.is_file())
    assert (jar.read_bytes(), "SECRET" in done.stdout + done.stderr, b"SECRET" in stored) == (before, False, False)


@pytest.mark.parametrize(
    "content",
    [None, "", '[{"name": "SESSDATA", "value": "SECRET"}]', ".bilibili.com\tTRUE\t/\tTRUE\t９\tSESSDATA\tSECRET"],
)
def test_cookies_that_cannot_be_used_are_an_error_not_an_anonymous_visit(sites, tmp_path, course, content, capfd):
    if content is not None:
        (tmp_path / "jar").write_text(content, "utf-8")
    (error,) = Library(tmp_path / "home", settings(bilibili_cookies=str(tmp_path / "jar"))).ingest(VIDEO).errors
    assert ("bilibili_cookies" in error.message, "SECRET" in error.message, sites.requests) == (True, False, [])
    assert "SECRET" not in capfd.readouterr().err


def test_probe_tells_what_is_offered_and_stores_nothing(sites, library, lecture, course, playlist, tmp_path):
    upload = sites.youtube[YT] = lecture(uploaded={"de": []}, automatic={"en": []})
    upload.pictures |= {(1920, 1080, 60): tmp_path / "a", (360, 640, 30): tmp_path / "b"}
    probed = library.probe(WATCH)
    assert (probed.video, probed.duration_seconds, probed.language) == (f"youtube:{YT}", 64, "en")
    assert probed.qualities == ["360p30", "720p10", "1080p60"]
    assert [(track.language, track.origin) for track in probed.captions] == [("de", "uploader"), ("en", "platform_asr")]
    part = library.probe(f"{VIDEO}?p=2")
    assert ([one.title for one in part.parts], part.chapters) == (["第1讲", "第2讲", "第3讲"], ["[00:00-00:30] 开场"])
    assert library.probe(VIDEO).parts == part.parts
    listing = library.probe(playlist, limit=4)
    assert (listing.kind, listing.title, len(listing.parts), len(listing.notes)) == ("collection", "Tide course", 4, 1)
    assert (sites.media_bytes, sites.asked("timedtext"), library.list_cache().total_videos) == (0, [], 0)
    with pytest.raises(VidenceError, match="gone"):
        library.probe("youtu.be/goneGone123")


def test_bilibili_comments_are_one_page_and_context_shows_hot_and_informative_ones(sites, library, course):
    course[0].comments = [
        ("前排", 5), ("讲得太好了", 900), ("讲得太好了！", 800), ("三连支持", 700), ("终于更新了", 600),
        ("勘误：0:42 这里应该是海宁而不是杭州", 40), ("勘误：0:42 这里应该是海宁，不是杭州", 30), ("补充一下，来源是海洋局的年报", 20),
        ("我每天 23:59 睡觉", 10), *((f"路过{number}", 1) for number in range(30)),
    ]  # fmt: skip
    course[0].danmaku = [(12.5, "前方高能")]
    library.ingest(f"{VIDEO}?p=1", **WORDS)
    assert (state(library, BV, "comments"), sites.asked("/x/v2/reply")) == ("not_requested", [])
    library.ingest(f"{VIDEO}?p=1", comments=True, **WORDS)
    (request,) = sites.asked("/x/v2/reply")
    assert (request.query, len(records(library, BV, "comment"))) == (
        {"type": "1", "oid": "1", "sort": "1", "ps": "20", "pn": "1"},
        21,
    )
    assert [(c.chosen_as, c.likes) for c in library.context(BV).comments] == [
        ("hot", 900),
        ("hot", 700),
        ("hot", 600),
        ("informative", 40),
        ("informative", 20),
    ]
    placed = [(entry.start_seconds, entry.origin) for entry in library.segment(BV).timeline if entry.kind == "comment"]
    assert placed == [(12.5, "viewer"), (42, "viewer"), (42, "viewer")]
    assert library.search("三连支持").moments[0].citation == "[untimed]"


def test_youtube_comments_are_a_bounded_sample_of_the_top(sites, library, lecture):
    sites.youtube[YT] = lecture(
        comments=[("The chart at 0:35 is wrong, actually", 12), *((f"nice {n}", n) for n in range(200))]
    )
    library.ingest(WATCH, comments=True, **WORDS)
    found = records(library, YT, "comment")
    assert (len(found), found[-1].start_seconds, found[-1].likes, found[-1].speaker) == (50, 35, 12, "@viewer0")


@pytest.mark.parametrize("link", [WATCH, VIDEO])
@pytest.mark.parametrize(
    ("comments", "status", "expected"),
    [([], None, "absent"), ("closed", None, "unsupported"), ([("hi", 1)], 404, "error"), ([("hi", 1)], 429, "blocked")],
)
def test_empty_closed_and_failed_comments_differ_and_none_fails_the_ingest(
    sites, library, lecture, link, comments, status, expected
):
    sites.youtube[YT] = lecture(comments=comments, uploaded={"en": said("hello")})
    sites.bilibili[BV] = [sites.youtube[YT]]
    if status:
        sites.fail("", status, lambda request: b"continuation" in request.body or "reply" in request.path)
    capabilities = only_video(library.ingest(link, comments=True, **WORDS)).capabilities
    assert (capabilities["comments"].state, capabilities["captions"].state) == (expected, "available")


def test_real_replies_are_understood(sites, library, course, shared):
    reply = json.loads((shared / "platform" / "bilibili-reply-main.json").read_bytes())
    sites.faults.append(lambda request: Answer(reply) if "reply" in request.path else None)
    library.ingest(f"{VIDEO}?p=1", comments=True, **WORDS)
    assert library.context(BV).comments[0].likes == max(one["like"] for one in reply["data"]["replies"])


@pytest.mark.parametrize(
    ("name", "captions", "picture", "sound"),
    [
        ("youtube-2026", "en-orig", "298", "139"),
        ("bilibili-chapters", None, "30064", "30216"),
        ("youtube-short-music", None, "136", "139"),
    ],
)
def test_choices_among_real_formats(shared, name, captions, picture, sound):
    import msgspec

    from vidence.sources.offers import Offer
    from vidence.sources.quality import FOR_SCANNING

    offer = msgspec.convert(json.loads((shared / "platform" / f"{name}.info.json").read_bytes()), Offer, strict=False)
    chosen = next((track.tag for track in offer.original_captions(None)), None)
    assert (chosen, offer.picture(FOR_SCANNING).format_id, offer.sound().format_id) == (captions, picture, sound)


def test_the_opt_in_check_tries_each_part_and_keeps_nothing(sites, library, lecture):
    sites.youtube[YT] = lecture(uploaded={"en": said("hello")})
    done = run(library, "check-sites", WATCH, VIDEO, "--json")
    assert [check["state"] for check in json.loads(done.stdout)["checks"]] == ["ok"] * 4 + ["fault"]
    assert (done.returncode, library.list_cache().total_videos) == (1, 0)
