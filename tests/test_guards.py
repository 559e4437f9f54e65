"""What an agent may not be talked into. Address rules are tried as pure functions, and on loopback stand-ins."""

import json
import os
import stat
from ipaddress import ip_address
from pathlib import Path

import pytest
from conftest import DEMO, call, converse, run, settings, write_srt
from loopback import Answer, Server
from media import slide
from sites import Upload

from vidence import Library, VidenceError
from vidence.addresses import is_public, literal_address, redacted, storable
from vidence.server.app import build_server

YT = "abcDEF12345"


@pytest.mark.parametrize(
    "host",
    [
        "127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "0.0.0.0", "localhost", "a.LOCALHOST", "::1", "::",
        "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.7", "100.64.0.1", "224.0.0.1", "255.255.255.255",
        "fe80::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1", "::ffff:10.0.0.1", "::ffff:7f00:1", "64:ff9b::a00:1", "2002:a00:1::",
    ],
)  # fmt: skip
def test_addresses_that_are_not_public(host):
    assert not is_public(literal_address(host))


def test_public_addresses_and_names():
    assert all(
        is_public(ip_address(address))
        for address in ("8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808", "198.18.0.5")
    )
    assert [literal_address(name) for name in ("example.org", "localhost.example.org", "")] == [None] * 3


@pytest.mark.parametrize(
    ("address", "shown", "stored"),
    [
        ("https://a.example/watch?v=1&p=2", "https://a.example/watch?v=1&p=2", True),
        ("https://a.example/v.mp4?v=1&sig=SECRET", "https://a.example/v.mp4?…", False),
        ("https://a.example/v.mp4?SECRET", "https://a.example/v.mp4?…", False),
        ("https://me:SECRET@a.example/v.mp4", "https://a.example/v.mp4", False),
        ("socks5://me:SEC@RET@a.example:1080", "socks5://a.example:1080", False),
    ],
)
def test_what_may_be_a_secret_is_neither_shown_nor_stored(address, shown, stored):
    assert (redacted(f"at {address} it failed"), storable(address) is not None) == (f"at {shown} it failed", stored)


class Inside(Server):
    """A private service that nothing should reach."""

    def answer(self, request):
        return Answer(DEMO.read_bytes(), headers={"Content-Type": "video/mp4"})


@pytest.fixture
def inside():
    server = Inside()
    yield server
    server.close()


def code_of(result):
    reply = result.structured_content
    return (reply.get("error") or reply["errors"][0])["code"]


@pytest.mark.parametrize("proxied", [False, True])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_an_agent_cannot_reach_a_private_address(sites, inside, tmp_path, proxied, host, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    library = Library(tmp_path / "home", settings(embedding_model="", proxy=sites.url if proxied else ""))
    link = inside.url.replace("127.0.0.1", host) + "/a.mp4"
    results = [call(library, "probe_video", video=link), call(library, "get_video_frames", video=link)]
    if host == "127.0.0.1":
        results += [
            call(library, "submit_ingest", video=link, wait_seconds=30),
            call(library, "analyze_video", video=link, question="what?"),
        ]
    assert {(result.is_error, code_of(result)) for result in results} == {(True, "not_allowed")}
    assert inside.requests + sites.requests == []


def test_nor_through_a_redirect_a_playlist_or_a_format(sites, library, inside):
    agent = library.for_agent()
    sites.short_links["/bounce"] = f"{inside.url}/a.mp4"
    feed = f"<rss><channel><title>Feed</title><item><title>One</title><link>{inside.url}/a.mp4</link></item></channel></rss>"
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{inside.url}/a.ts\n#EXT-X-ENDLIST"
    pages = {
        "/feed": Answer(feed, headers={"Content-Type": "application/rss+xml"}),
        "/list.m3u8": Answer(playlist),
        "/page": Answer(f'<video src="{inside.url}/a.mp4"></video>'),
    }
    sites.faults.append(lambda request: pages.get(request.path))
    for link in ("https://b23.tv/bounce", *(f"https://i0.hdslb.com{path}" for path in pages)):
        assert [error.code for error in agent.ingest(link, speech=False).errors] == ["not_allowed"], link
    assert (inside.requests, [request for request in sites.requests if "127.0.0.1" in request.host]) == ([], [])


def test_the_operator_can_allow_private_addresses_and_the_user_always_may(inside, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    allowed = Library(tmp_path / "home", settings(proxy="", allow_private_addresses=True))
    assert call(allowed, "probe_video", video=f"{inside.url}/a.mp4").structured_content["kind"] == "video"
    assert Library(tmp_path / "home", settings(proxy="")).probe(f"{inside.url}/a.mp4").kind == "video"


@pytest.mark.parametrize("kind", ["concat", "hls", "dash"])
def test_media_that_points_elsewhere_is_not_followed(sites, library, inside, tmp_path, kind):
    (tmp_path / "private.mp4").write_bytes(DEMO.read_bytes())
    content = {
        "concat": "ffconcat version 1.0\nfile private.mp4\n",
        "hls": f"#EXTM3U\n#EXT-X-TARGETDURATION:70\n#EXTINF:65,\n{inside.url}/a.mp4\n#EXTINF:65,\nprivate.mp4\n#EXT-X-ENDLIST\n",
        "dash": f'<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period><AdaptationSet contentType="video"><Representation id="1"><BaseURL>{inside.url}/a.mp4</BaseURL></Representation></AdaptationSet></Period></MPD>',
    }[kind]
    (trap := tmp_path / "trap.mp4").write_text(content)
    sites.youtube[YT] = Upload(pictures={(640, 360, 30): trap})
    assert [error.code for error in library.ingest(trap, f"youtu.be/{YT}").errors] == ["bad_media"] * 2
    assert inside.requests == []


def test_a_playlist_cannot_name_a_local_file(sites, library):
    sites.files["/list.m3u8"] = (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:70\n#EXTINF:65,\n{DEMO.as_uri()}\n#EXT-X-ENDLIST".encode()
    )
    reply = library.ingest(f"{sites.url}/list.m3u8")
    assert (len(reply.errors), set(reply.videos[0].records)) == (1, {"metadata"})


def test_a_remote_caller_reads_only_inside_the_roots_links_included(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "root-not"
    secret = write_srt(outside / "secret.srt", "classified words")
    slide("classified").save(outside / "secret.png")
    write_srt(root / "open.srt", "public words")
    (root / "talk.mp4").write_bytes(DEMO.read_bytes())
    (root / "talk.srt").symlink_to(secret)
    (root / "linked.mp4").symlink_to(DEMO)
    (root / "door").symlink_to(outside)
    remote = Library(tmp_path / "home", settings(embedding_model="", roots=(str(root),))).for_agent(remote=True)

    for path in (
        secret,
        outside / "missing.mp4",
        root / "linked.mp4",
        root / "door" / "secret.srt",
        root / ".." / "root-not",
    ):
        assert [error.code for error in remote.ingest(path).errors] == ["not_allowed"]
        for attempt in (
            remote.probe,
            lambda path: remote.analyze(path, "what?"),
            lambda path: remote.similar_frames(image=path),
        ):
            with pytest.raises(VidenceError, match="outside the folders"):
                attempt(path)
    assert remote.submit_ingest(videos=[secret, outside], wait_seconds=30).errors[0].code == "not_allowed"
    assert [video.title for video in remote.ingest(root, root / "open.srt", speech=False, screen=False).videos] == [
        "Why the Sea Rises and Falls",
        "open",
    ]
    assert (remote.search("classified").moments, len(remote.search("public").moments)) == ([], 1)


def test_an_agent_chooses_only_among_whispers_own_models(library):
    assert {
        code_of(call(library, "submit_ingest", video=str(DEMO), model=model)) for model in ("stranger/model", "/")
    } == {"not_allowed"}


def test_annotations_are_true(demo):
    """A tool that calls itself read-only changes no evidence, and one that calls itself closed takes no link."""
    tools = {
        tool.name: tool.annotations for tool in converse(build_server(demo), lambda client: client.list_tools()).tools
    }
    video, videos = str(DEMO), Path(demo.settings.home, "videos")
    arguments = {
        "search_video": {"query": "moon", "method": "keyword"},
        "verify_quote": {"text": "moon"},
        "list_cache": {},
        "get_health": {},
        "get_ingest_status": {},
    }
    arguments |= {
        "compare_videos": {"videos": [video, "other"]},
        "find_similar_frames": {"frame": demo.evidence(video, kinds=["frame"]).records[0].id},
    }
    demo.index_transcript(write_srt(videos.parent.parent / "other.srt", "the moon"), embed=False)
    before = {file: file.stat().st_mtime_ns for file in videos.rglob("*")}
    for name in (name for name, hints in tools.items() if hints.read_only_hint):
        assert not call(demo, name, **arguments.get(name, {"video": video})).is_error, name
    assert {file: file.stat().st_mtime_ns for file in videos.rglob("*")} == before
    assert {name for name, hints in tools.items() if hints.open_world_hint} == {
        "probe_video",
        "submit_ingest",
        "get_video_frames",
        "analyze_video",
        "investigate",
    }


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps a profile private by its own lists")
def test_the_library_is_private_even_in_a_folder_that_is_not(tmp_path):
    (tmp_path / "open").mkdir(0o755)
    for home in (tmp_path / "new", tmp_path / "open"):
        Library(home, settings(embedding_model="")).ingest(write_srt(tmp_path / "a.srt", "private words"))
        assert [path.name for path in home.iterdir() if path.stat().st_mode & 0o077] == ["library.json"]
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o700


def test_no_setting_that_is_a_secret_is_ever_told(sites, library):
    secrets = {
        "VIDENCE_PROXY": sites.url.replace("//", "//me:SECRET@"),
        "VIDENCE_PROVIDER": "openai",
        "VIDENCE_PROVIDER_URL": "http://me:SECRET@127.0.0.1/v1?key=SECRET",
        "VIDENCE_PROVIDER_KEY": "SECRET",
        "VIDENCE_HTTP_TOKEN": "SECRET",
    }
    commands = (
        ["doctor"],
        ["health", "--audit", "9"],
        ["ingest", f"{sites.url}/a.mp4?token=SECRET"],
        ["context", "https://me:SECRET@a.example/"],
        ["serve", "--transport", "streamable-http"],
    )
    told = [run(library, *words, **secrets) for words in commands]
    assert ["SECRET" in done.stdout + done.stderr or "Traceback" in done.stderr for done in told] == [False] * 5
    assert [
        file for file in Path(library.settings.home).rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()
    ] == []


def test_a_hostile_title_stays_text(sites, library, lecture, tmp_path):
    title = "../../x'; DROP TABLE videos;-- \x1b[2J\u202e <script>\" OR NEAR(a b) 🌊\r\nSet-Cookie: a=b"
    sites.youtube[YT] = lecture(title=title, uploaded={"en": [(0, 5, title)]})
    sites.playlists["PLtides0123456"] = title, [YT]
    (video,) = library.ingest("https://www.youtube.com/playlist?list=PLtides0123456", screen=False).videos
    assert (library.context(video.title).video, len(library.search(title).moments) > 0) == (video.video, True)
    (tmp_path / "out").mkdir()
    for words in (
        ["cache", "list"],
        ["search", "drop table"],
        ["probe", f"youtu.be/{YT}"],
        ["frames", YT, 1],
        ["analyze", YT, "what?", "--mode", "language"],
    ):
        done = run(library, *words, cwd=tmp_path / "out")
        assert (done.returncode, {"\x1b", "\u202e"} & set(done.stdout)) == (0, set()), words
    assert [file.name[:6] for file in (tmp_path / "out").iterdir()] == ["frame-"]
    assert not any("DROP" in json.dumps(request.headers) for request in sites.requests)
