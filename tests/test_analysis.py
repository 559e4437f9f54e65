"""Analysis without a provider, comparisons, inquiries and the depth policy."""

import json

import msgspec
import pytest
from conftest import COMMAND, DEMO, call, converse, environment, eventually, records, run, state, write_srt
from mcp import StdioServerParameters
from media import slide, write_media

from vidence import VidenceError
from vidence.analysis.planning import topic_of
from vidence.depth import decide
from vidence.reading.budget import REPLY_BYTES

YT = "abcDEF12345"
WATCH = f"https://www.youtube.com/watch?v={YT}"
FILLER = "Here the speaker goes on about item {} of the agenda, at some length and to little effect."


def kinds(result):
    return {item.kind for item in result.evidence}


@pytest.mark.parametrize(
    ("question", "options", "depth"),
    [
        ("when is the deadline?", {}, "lite"),
        ("截止日期是哪天", {}, "lite"),
        ("what does the chart show?", {}, "intelligence"),
        ("第三张PPT上写了什么", {}, "intelligence"),
        ("总结一下", {}, "intelligence"),
        ("summarise it", {"duration_seconds": 9000}, "deep"),
        ("find every pricing discussion", {}, "deep"),
        ("列出所有提到价格的地方", {}, "deep"),
        ("when?", {"pictures": True}, "intelligence"),
        ("when?", {"sources": 2}, "intelligence"),
        ("when?", {"sources": 11, "budget_seconds": 10}, "deep"),
        ("find every one", {"budget_seconds": 120}, "intelligence"),
        ("find every one", {"budget_seconds": 30}, "lite"),
    ],
)
def test_auto_depth(question, options, depth):
    assert decide("auto", question, **options).depth == depth


def test_depth_bounds_an_analysis_and_an_explicit_limit_wins(demo):
    lite = demo.analyze(DEMO, "why?", depth="lite")
    assert (kinds(lite), lite.depth.turned_off, len(lite.evidence) <= 8, lite.images) == (
        {"asr"},
        ["screen_text", "frames"],
        True,
        [],
    )
    assert sum(item.kind != "frame" for item in demo.analyze(DEMO, "why?", depth="deep", limit=3).evidence) == 3
    deep = demo.analyze(DEMO, "why?", depth="deep", start=10, end=40)
    assert (deep.largest_frame_gap_seconds <= 3, len(deep.images)) == (True, 1)  # a contact sheet
    with pytest.raises(VidenceError, match="1 sources at most"):
        demo.analyze(DEMO, "why?", videos=["another"], depth="lite")


def test_depth_shapes_ingest_and_search(library, demo, tmp_path):
    path = write_media(tmp_path / "a.mp4", lambda at: slide("The same words"), 20, fps=2)
    assert (library.ingest(path, depth="lite").depth.turned_off, state(library, path, "frames")) == (
        ["screen_text", "frames"],
        "not_requested",
    )
    gaps = []
    for depth in ("lite", "intelligence", "deep"):
        library.ingest(path, depth=depth, screen=True)
        gaps.append(library.context(path).largest_frame_gap_seconds)
    assert gaps[0] > 10 >= gaps[1] > 3 >= gaps[2]
    assert demo.search("Fundy", method="keyword", depth="lite").moments == []
    assert demo.search("shown: Fundy", method="keyword", depth="lite").moments
    assert (
        demo.search("tide", depth="deep").depth.limits.evidence_items,
        len(demo.search("tide", depth="deep", limit=1).moments),
    ) == (64, 1)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("language", {"asr"}),
        ("vision", {"ocr", "frame"}),
        ("multimodal", {"asr", "ocr", "frame"}),
        (None, {"asr", "ocr", "frame"}),
    ],
)
def test_each_mode_uses_its_own_evidence(demo, mode, expected):
    result = demo.analyze(DEMO, "Where is the tidal bore?", mode=mode)
    assert (result.version, result.status, kinds(result), bool(result.images)) == (
        1,
        "complete",
        expected,
        "frame" in expected,
    )
    assert [(part.how, part.citation) for part in result.examined] == [("close", "[00:00-01:05]")]
    assert demo.evidence(ids=[item.id for item in result.evidence]).unknown_ids == []
    assert [item.start_seconds for item in result.evidence] == sorted(item.start_seconds for item in result.evidence)
    assert (result.processing.provider, result.processing.uploaded_bytes) == (None, 0)


def test_a_window_is_all_that_is_ingested(sites, library, lecture):
    sites.youtube[YT] = lecture(comments=[("The place at 0:45 is actually Haining, not Hangzhou", 3)])
    result = library.analyze(WATCH, "Where is this?", start="0:41", end=52, include_comments=True)
    assert (result.status, kinds(result)) == ("complete", {"asr", "ocr", "frame", "comment"})
    assert all(
        41 <= record.start_seconds <= record.end_seconds <= 52 for record in records(library, YT, "asr", "ocr", "frame")
    )
    assert (result.capabilities["speech"].state, result.processing.downloaded_bytes > 0) == ("partial", True)
    assert next(item for item in result.evidence if item.kind == "asr").link == f"{WATCH}&t=41"


def test_vision_mode_fetches_no_sound_or_captions_and_language_mode_no_media(sites, library, lecture, cues):
    sites.youtube[YT] = lecture(uploaded={"en": cues})
    library.analyze(WATCH, "What is shown?", mode="vision", start=0, end=5)
    assert sites.asked("timedtext") + sites.asked("audio") == []
    sites.requests.clear()
    assert kinds(library.analyze(WATCH, "What is said?", mode="language")) == {"caption"}
    assert sites.asked("/media/") == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": 5}, "both its start and its end"),
        ({"start": 5, "end": 90}, "lasts 01:04"),
        ({"start": 0, "end": 901}, "900 seconds"),
        ({"budget_seconds": 901}, "900"),
        ({"mode": "audio"}, "mode"),
        ({"quality": "best"}, "not a quality"),
    ],
)
@pytest.mark.parametrize("wait_seconds", [None, 30])
def test_bad_requests_are_errors(demo, options, cause, wait_seconds):
    with pytest.raises(VidenceError, match=cause):
        demo.analyze(DEMO, "why?", wait_seconds=wait_seconds, **options)


def test_a_preferred_language_never_makes_recognition_translate(library):
    result = library.analyze(DEMO, "为什么？", mode="language", language="zh", start=8, end=19)
    assert ("moon" in result.evidence[0].text.lower(), library.context(DEMO).languages) == (True, ["en"])


def test_a_source_that_cannot_be_had_is_unavailable_and_an_error_result(sites, library):
    result = call(library, "analyze_video", video="youtu.be/goneGone123", question="why?")
    assert (result.is_error, result.structured_content["status"], result.structured_content["errors"][0]["code"]) == (
        True,
        "unavailable",
        "removed",
    )


def test_the_deadline_covers_a_site_that_hangs(sites, library, lecture, cues):
    sites.youtube[YT], sites.delay_seconds = lecture(uploaded={"en": cues}), 15
    result = library.analyze(WATCH, "why?", mode="multimodal", budget_seconds=6)
    assert (result.status, kinds(result), {error["code"] for error in result.errors}) == (
        "partial",
        {"caption"},
        {"timeout"},
    )
    assert (result.depth.missing, result.processing.seconds["total"] < 15) == (["screen_text at [00:00-01:04]"], True)


@pytest.fixture
def meeting(tmp_path):
    """Forty minutes, with pricing spoken of twice, and on a slide the first time."""
    lines = [FILLER.format(number) for number in range(400)]
    lines[100], lines[300] = "Our pricing starts at nine dollars.", "We will revisit pricing in June."
    write_srt(tmp_path / "meeting.srt", *lines, seconds_each=6)
    return write_media(
        tmp_path / "meeting.mp4",
        lambda at: slide("Nine dollars a seat" if 590 <= at < 620 else "Agenda", size=(320, 96)),
        2400,
        fps=1,
    )


def test_in_a_long_video_search_picks_the_windows_and_only_they_are_scanned(library, meeting):
    result = library.analyze(meeting, "pricing")
    assert [
        (part.how, part.start_seconds < at < part.end_seconds)
        for part, at in zip(result.examined, (603, 1803), strict=True)
    ] == [("close", True)] * 2
    assert {"Nine dollars a seat"} <= {line for item in result.evidence for line in item.text.split("\n")}
    assert (
        result.status,
        sum(end - start for start, end in library.evidence(meeting, kinds=["ocr"]).tracks[0].covered) < 200,
    ) == ("complete", True)


def test_a_question_about_the_whole_gets_a_coarse_pass_and_then_a_close_look(library, meeting):
    result = library.analyze(meeting, "Summarise this meeting")
    coarse, *close = result.examined
    assert (coarse.how, coarse.end_seconds, close[0].start_seconds < 300, close[-1].end_seconds > 2100) == (
        "coarse",
        2400,
        True,
        True,
    )
    assert sum(part.end_seconds - part.start_seconds for part in close) <= 900
    assert (bool(result.outline), sum(item.kind == "frame" for item in result.evidence) <= 24) == (True, True)
    assert len(msgspec.json.encode(msgspec.structs.replace(result, images=[]))) < REPLY_BYTES


def test_a_slide_is_found_in_a_long_video_by_pictures_alone(library, meeting):
    result = library.analyze(meeting, "nine dollars a seat", mode="vision")
    assert (
        [part.how for part in result.examined],
        result.examined[1].start_seconds < 600 < result.examined[1].end_seconds,
    ) == (["coarse", "close"], True)
    assert kinds(result) == {"ocr", "frame"}


def test_a_dense_chinese_window_stays_within_a_reply(library, tmp_path):
    library.index_transcript(
        write_srt(
            tmp_path / "a.srt",
            *(f"第{number}句话讲的是潮汐发电站的建设成本和维护费用以及环境影响" * 3 for number in range(300)),
            seconds_each=3,
        )
    )
    result = call(library, "analyze_video", video="a", question="成本", mode="language", depth="deep")
    assert (
        len(result.content[0].text.encode()) < REPLY_BYTES,
        "was cut" in result.structured_content["warnings"][-1],
    ) == (True, True)


def test_an_analysis_that_outlasts_its_wait_is_a_job_whose_batch_can_be_fetched(demo, tmp_path):
    demo.index_transcript(write_srt(tmp_path / "notes.srt", "Tides follow the moon."), embed=False)
    job = demo.analyze(DEMO, "why?", videos=["notes", "missing.mp4"], wait_seconds=0)
    assert (job.kind, job.status in ("queued", "running")) == ("analysis", True)
    text, *images = call(demo, "get_ingest_status", job=job.job, wait_seconds=120).content
    result = json.loads(text.text)["result"]
    assert ([one["status"] for one in result["results"]], result["status"], bool(images)) == (
        ["complete", "complete", "unavailable"],
        "partial",
        True,
    )
    assert [listed.job for listed in demo.job_status().jobs] == [job.job]
    demo.clear_cache("notes")
    assert (
        demo.job_status(job.job).result,
        b"follow the moon" in (tmp_path / "demo-home" / "jobs.sqlite").read_bytes(),
    ) == (None, False)


def test_cancelling_a_call_cancels_its_analysis(sites, library, lecture):
    import anyio

    sites.youtube[YT], sites.delay_seconds = lecture(), 30

    async def talk(client):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "analyze_video", {"video": WATCH, "question": "why?"})
            await anyio.to_thread.run_sync(eventually, lambda: sites.asked("/media/"))
            tasks.cancel_scope.cancel()
        await anyio.to_thread.run_sync(eventually, lambda: library.job_status().jobs[0].status == "cancelled")

    converse(StdioServerParameters(command=COMMAND, args=["serve"], env=environment(library)), talk)


@pytest.fixture
def talks(tmp_path):
    def talk(name, *lines):
        return write_srt(tmp_path / "talks" / f"{name}.srt", *lines, seconds_each=20)

    talk(
        "solar",
        "Solar panels make electricity from sunlight.",
        "A battery stores the electricity for the night.",
        "Solar panels cost less every year.",
        "Without a battery, the lights go out at dusk.",
        "Most roofs have room for solar panels.",
    )
    talk(
        "wind",
        "A wind turbine makes electricity at sea.",
        "The battery smooths out calm days.",
        "Each wind turbine needs a deep foundation.",
        "On stormy days we charge the battery.",
        "A wind turbine lasts for twenty years.",
    )
    talk("bread", "Knead the dough for ten minutes.", "Let the dough rise overnight.")
    talk("储能", "电池可以储存多余的电力。", "抽水蓄能电站需要两个水库。", "电池的成本每年都在下降。")
    return tmp_path / "talks"


def test_videos_are_compared_on_a_question_and_the_silent_ones_named(hybrid_library, talks):
    hybrid_library.index_transcript(talks)
    hybrid_library.ingest(DEMO, speech=False, screen=False)
    reply = hybrid_library.compare(["solar", "储能", "bread", DEMO], "Does a battery store electricity?")
    assert [side.verdict for side in reply.sides] == [
        "addresses_it",
        "addresses_it",
        "says_nothing",
        "not_searchable",
    ]
    assert (reply.silent, "电池" in reply.sides[1].moments[0].quotes[0].text) == ([reply.videos[2].id], True)


def test_without_a_question_topics_are_shared_or_particular_and_all_cited(hybrid_library, talks):
    hybrid_library.index_transcript(talks)
    reply = hybrid_library.compare(["solar", "wind", "储能"])
    assert (
        next(topic for topic in reply.shared if len(topic.mentions) == 3 and "battery" in topic.topic).topic
        == "battery / 电池"
    )
    particular = hybrid_library.compare(["solar", "wind"]).particular.values()
    assert [found[0].topic for found in particular] == ["solar panels", "wind turbine"]
    for topic in [*reply.shared, *(topic for found in [*particular, *reply.particular.values()] for topic in found)]:
        for mention in topic.mentions:
            (record,) = hybrid_library.evidence(ids=[mention.id]).records
            assert (
                record.video,
                record.citation,
                any(name[:4] in record.text.lower() for name in topic.topic.split(" / ")),
            ) == (mention.video, mention.citation, True)
    assert "Only in wind" in run(hybrid_library, "compare", "--collection", "talks").stdout
    with pytest.raises(VidenceError, match="two or more"):
        hybrid_library.compare(["solar", "solar"])


@pytest.mark.parametrize(
    ("request_text", "topic"),
    [
        ("find every pricing discussion and look at its slides", "pricing"),
        ("Find all mentions of gradient descent, then show me the slides", "gradient descent"),
        ("compare what they say about battery life", "battery life"),
        ('find "all the time" in these videos', '"all the time"'),
        ("找出所有关于定价的讨论，并查看相关幻灯片", "定价"),
        ("对比这些视频中对学习率的说法", "学习率"),
        ("找出讲土壤湿度传感器的幻灯片，给我看看", "土壤湿度传感器"),
        ("Show me the slide about soil moisture sensors", "soil moisture sensors"),
        ("research and development costs", "research and development costs"),
        ("linked list and time complexity", "linked list and time complexity"),
    ],
)
def test_the_topic_of_a_request(request_text, topic):
    assert topic_of(request_text) == topic


def test_a_plan_is_shown_without_doing_anything(sites, library, meeting):
    request = f"find every pricing discussion in {WATCH} and look at its slides, then compare them"
    plan = library.investigate(request, [meeting], run=False)
    assert [step.action for step in plan.steps] == ["ingest", "ingest", "search", "search", "read", "look", "compare"]
    assert (plan.status, plan.depth.depth, plan == library.investigate(request, [meeting], run=False)) == (
        "planned",
        "deep",
        True,
    )
    assert (sites.requests, library.list_cache().total_videos) == ([], 0)


def test_an_inquiry_retries_isolates_failures_and_audits_each_step(sites, library, meeting, lecture, cues):
    sites.youtube[YT] = lecture(uploaded={"en": cues})
    sites.fail("/down", 503)
    found = library.investigate(
        "find every pricing discussion and look at its slides",
        [meeting, WATCH, f"{sites.url}/down"],
        depth="intelligence",
    )
    assert [(step.action, step.status, step.attempts) for step in found.steps] == [
        ("ingest", "done", 1), ("ingest", "done", 1), ("ingest", "failed", 3),
        ("search", "done", 1), ("search", "done", 1), ("search", "skipped", 0), ("look", "done", 1), ("read", "done", 1),
    ]  # fmt: skip
    (lead,) = found.leads
    text = "\n".join(item.text for item in lead.evidence)
    assert (found.status, len(lead.examined), bool(found.images)) == ("partial", 2, True)
    assert all(words in text for words in ("starts at nine dollars", "revisit pricing", "Nine dollars a seat"))
    audited = [(entry.action, entry.outcome) for entry in library.health(audit=50).audit]
    assert (len(audited), ("investigate.ingest", "network") in audited) == (7, True)


def test_an_inquiry_into_the_library_compares_the_videos_that_it_finds(library, talks):
    library.index_transcript(talks)
    found = library.investigate("compare what they say about the battery", wait_seconds=60)
    assert ({lead.video.title for lead in found.leads}, len(found.comparison.sides), found.status) == (
        {"solar", "wind"},
        2,
        "complete",
    )
    assert "== solar: addresses it" in run(library, "job-status", found.job).stdout


def test_the_command_line_saves_an_analysis_images(demo, tmp_path):
    printed = json.loads(
        run(demo, "analyze", DEMO, "what?", "--start", 41, "--end", 50, "--out", tmp_path / "out", "--json").stdout
    )
    assert sorted(printed["images"]) == sorted(map(str, (tmp_path / "out").iterdir())) != []
    assert "钱塘江大潮" in run(demo, "analyze", DEMO, "what?").stdout
