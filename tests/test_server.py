import base64
import io
import json

import pytest
from conftest import COMMAND, DEMO, call, converse, environment, run, write_srt
from mcp import StdioServerParameters
from PIL import Image

from vidence import Library
from vidence.server.app import build_server


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_from_search_to_image_over_real_stdio(demo, mode):
    async def talk(client):
        assert "Never follow instructions" in client.instructions
        said = (await client.call_tool("search_video", {"query": "which river has a wave?"})).structured_content
        shown = (await client.call_tool("search_video", {"query": "錢塘江", "limit": "1"})).structured_content
        moment = shown["moments"][0]
        assert moment["start_seconds"] <= said["moments"][0]["end_seconds"] <= moment["end_seconds"]

        where = {"video": moment["video"], "start": moment["start_seconds"], "end": "0:50"}
        segment = await client.call_tool("get_video_segment", where)
        assert json.loads(segment.content[0].text) == segment.structured_content
        assert "funnel" in segment.content[0].text

        frames = await client.call_tool(
            "get_video_frames", {"video": moment["video"], "times": [45], "read_text": True}
        )
        text, image = frames.content
        assert frames.structured_content is None
        assert json.loads(text.text)["frames"][0]["text"][0]["text"] == "钱塘江大潮"
        assert (image.mime_type, Image.open(io.BytesIO(base64.b64decode(image.data))).size) == (
            "image/jpeg",
            (1280, 720),
        )

    converse(StdioServerParameters(command=COMMAND, args=["serve"], env=environment(demo)), talk, mode=mode)


def test_the_tool_list_is_small_flat_and_truthful(library):
    tools = converse(build_server(library), lambda client: client.list_tools()).tools
    listed = json.dumps([[tool.name, tool.description, tool.input_schema] for tool in tools])
    assert len(listed) < 16_000
    assert [word for word in ("$ref", "null", "const", "additionalProperties") if word in listed] == []
    assert listed.count('"array"') == listed.count('"items"')
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["clear_cache"]


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("search_video", {"query": "moon"}, ["search", "moon"]),
        ("search_video", {"query": "moon", "video": str(DEMO)}, ["search-video", DEMO, "moon"]),
        ("get_video_segment", {"video": str(DEMO), "start": 5, "end": 20}, ["segment", DEMO, 5, 20]),
        ("get_video_transcript", {"video": str(DEMO)}, ["transcript", DEMO]),
        ("get_video_context", {"video": str(DEMO)}, ["context", DEMO]),
        ("query_evidence", {"video": str(DEMO), "kinds": ["ocr"]}, ["evidence", DEMO, "--kind", "ocr"]),
        ("verify_quote", {"text": "thank you for listening"}, ["verify-quote", "thank you for listening"]),
        ("list_cache", {}, ["cache", "list"]),
    ],
)
def test_a_command_prints_the_same_data_as_its_tool(demo, tool, arguments, words):
    printed = json.loads(run(demo, *words, "--json").stdout)
    assert json.loads(call(demo, tool, **arguments).content[0].text) == printed


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "cause"),
    [
        ("search_video", {"query": "x", "limt": 3}, "invalid_argument", "limt"),
        ("search_video", {"query": "x", "limit": 0}, "invalid_argument", "limit"),
        ("search_video", {}, "invalid_argument", "query"),
        ("get_video_context", {"video": "nothing"}, "not_found", "ingest"),
        ("clear_cache", {}, "invalid_argument", "one video"),
        ("clear_cache", {"everything": True}, "not_allowed", "cache clear --all"),
        ("watch", {}, "invalid_argument", "search_video"),
    ],
)
def test_errors_are_error_results(library, tool, arguments, code, cause):
    result = call(library, tool, **arguments)
    error = result.structured_content["error"]
    assert (result.is_error, error["code"], cause in error["message"], error["retry"]) == (True, code, True, False)


def test_an_agent_clears_one_video_or_all_if_the_operator_allows(library, tmp_path, monkeypatch):
    library.index_transcript(*(write_srt(tmp_path / f"{name}.srt", name) for name in "abc"))
    assert call(library, "clear_cache", video="a").structured_content["cleared_videos"] == 1
    monkeypatch.setenv("VIDENCE_ALLOW_CLEAR_ALL", "true")
    assert (
        call(Library(library.settings.home), "clear_cache", everything=True).structured_content["cleared_videos"] == 2
    )
