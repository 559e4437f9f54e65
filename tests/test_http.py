"""The HTTP server, as a process of its own, and what an operator sees."""

import asyncio
import base64
import json
import re
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl

import httpx2
import jwt
import pytest
from conftest import COMMAND, DEMO, call, converse, environment, run, settings, write_srt
from cryptography.hazmat.primitives.asymmetric import rsa
from loopback import Answer, Server
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from vidence import Library
from vidence.server.app import build_server

TOKEN = "a-long-enough-SECRET-token"
PUBLIC = "https://vidence.example/mcp"
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


@contextmanager
def serving(library, **variables):
    """Yields a plain HTTP client for it."""
    command = [COMMAND, "serve", "--transport", "streamable-http", "--port", "0"]
    with subprocess.Popen(command, env=environment(library, **variables), stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"(http://127\.0\.0\.1:\d+)/mcp", server.stderr.readline())[1]
            with httpx2.Client(base_url=address, trust_env=False, timeout=60) as http:
                yield http
        finally:
            server.terminate()
        assert not re.search("SECRET|Traceback", server.stderr.read())


def greet(http, token=None, **headers):
    headers |= {"Accept": "application/json, text/event-stream"} | (
        {"Authorization": f"Bearer {token}"} if token else {}
    )
    return http.post("/mcp", json=HELLO, headers=headers).status_code


def transport(http, token=None):
    own = httpx2.AsyncClient(
        trust_env=False, timeout=120, headers={"Authorization": f"Bearer {token}"} if token else {}
    )
    return streamable_http_client(str(http.base_url.join("/mcp")), http_client=own)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_tools_work_over_http_with_a_token_and_are_counted(library, tmp_path, mode):
    library.index_transcript(write_srt(tmp_path / "a.srt", "hello there"))

    async def talk(client):
        assert (await client.call_tool("search_video", {"query": "hello"})).structured_content["moments"]
        assert (await client.call_tool("probe_video", {"video": str(DEMO)})).structured_content["error"][
            "code"
        ] == "not_allowed"
        await client.call_tool("made-up-SECRET", {})

    with serving(library, VIDENCE_HTTP_TOKEN=TOKEN) as http:
        assert [greet(http), greet(http, "wrong"), greet(http, TOKEN), http.get("/metrics").status_code] == [
            401,
            401,
            200,
            401,
        ]
        converse(transport(http, TOKEN), talk, mode=mode)
        metrics = http.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        assert (http.get("/healthz").json(), http.get("/readyz").json()) == ({"alive": True}, {"ready": True})
    for line in (
        'calls_total{outcome="ok",tool="search_video"} 1',
        'outcome="invalid_argument",tool="unknown"} 1',
        "vidence_videos 1",
        'refusals_total{status="401"} 3',
    ):
        assert line in metrics
    assert [(entry.actor, entry.action, entry.outcome) for entry in library.health(audit=3).audit][::-1] == [
        ("http", "search_video", "ok"),
        ("http", "probe_video", "not_allowed"),
        ("http", "unknown", "invalid_argument"),
    ]


def test_host_origin_size_and_rate_are_checked_everywhere(library, tmp_path):
    with serving(library, VIDENCE_REQUESTS_PER_MINUTE="20") as http:
        for path in ("/mcp", "/healthz", "/readyz", "/metrics", "/other"):
            assert http.get(path, headers={"Host": "evil.example"}).status_code == 421
            assert {
                http.get(path, headers={"Origin": origin}).status_code
                for origin in ("https://evil.example", "null", "http://127.0.0.1.evil.example")
            } == {403}
        assert greet(http, Origin="http://localhost:6274") == 200
        assert http.post("/mcp", json=HELLO | {"pad": "x" * (2 << 20)}).status_code == 413
        (tmp_path / "home" / "scratch").rmdir()
        assert (http.get("/readyz").status_code, http.get("/healthz").status_code) == (503, 200)
        answers = [http.get("/healthz") for _ in range(30)]
        assert (answers[10].status_code, answers[-1].status_code, int(answers[-1].headers["Retry-After"]) <= 3) == (
            200,
            429,
            True,
        )


@pytest.mark.parametrize(
    ("words", "variables", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "no authentication"),
        ([], {"VIDENCE_PUBLIC_URL": PUBLIC}, "no authentication"),
        ([], {"VIDENCE_HTTP_TOKEN": "short"}, "16 characters"),
        ([], {"VIDENCE_AUTH_JWKS_URL": "https://id.example/keys"}, "needs auth_issuer"),
        (
            [],
            {
                "VIDENCE_AUTH_JWKS_URL": "http://id.example/keys",
                "VIDENCE_AUTH_ISSUER": "https://id.example",
                "VIDENCE_PUBLIC_URL": PUBLIC,
            },
            "must be https",
        ),
    ],
)
def test_it_will_not_start_unguarded(library, words, variables, cause):
    done = run(library, "serve", "--transport", "streamable-http", "--port", 0, *words, **variables)
    assert (done.returncode > 0, cause in done.stderr) == (True, True)


class IdentityProvider(Server):
    def __init__(self):
        super().__init__()
        self.key, self.known = rsa.generate_private_key(65537, 2048), {}
        self.variables = {
            "VIDENCE_AUTH_ISSUER": "https://id.example",
            "VIDENCE_PUBLIC_URL": PUBLIC,
            "VIDENCE_AUTH_SCOPES": "videos",
        }

    def claims(self, **changes):
        return {
            "iss": "https://id.example",
            "aud": PUBLIC,
            "exp": int(time.time()) + 600,
            "scope": "videos other",
        } | changes

    def answer(self, request):
        if request.path == "/keys":
            return Answer(
                {"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": "one"}]}
            )
        if request.headers.get("authorization") != f"Basic {base64.b64encode(b'vidence:SECRET').decode()}":
            return Answer("", 401)
        found = self.known.get(dict(parse_qsl(request.body.decode()))["token"], {"active": False})
        return Answer(found) if found else Answer("down", 500)


@pytest.fixture
def identity():
    server = IdentityProvider()
    yield server
    server.close()


WRONG_CLAIMS = [{"aud": "https://other.example"}, {"iss": "https://other.example"}, {"exp": 1000}]


def test_jwts_are_validated(library, identity):
    def signed(key=identity.key, algorithm="RS256", kid="one", **changes):
        return jwt.encode(identity.claims(**changes), key, algorithm, {"kid": kid})

    with serving(library, **identity.variables, VIDENCE_AUTH_JWKS_URL=f"{identity.url}/keys") as http:
        assert [
            greet(http, signed()),
            greet(http, signed(), Host="vidence.example"),
            greet(http, signed(scope="other")),
        ] == [200, 200, 403]
        forged = [
            signed(rsa.generate_private_key(65537, 2048)),
            signed(None, "none"),
            signed("k" * 32, "HS256"),
            signed(kid="two"),
            "a.b.c",
        ]
        assert {greet(http, token) for token in [*forged, *(signed(**wrong) for wrong in WRONG_CLAIMS)]} == {401}
        assert http.get("/.well-known/oauth-protected-resource/mcp").json()["resource"] == PUBLIC
    assert len(identity.requests) == 1


def test_tokens_are_introspected(library, identity):
    identity.known = {str(n): identity.claims(active=True, **wrong) for n, wrong in enumerate(WRONG_CLAIMS)}
    identity.known |= {
        "good": identity.claims(active=True),
        "narrow": identity.claims(active=True, scope=""),
        "revoked": identity.claims(active=False),
        "outage": {},
    }
    client = {"VIDENCE_AUTH_CLIENT_ID": "vidence", "VIDENCE_AUTH_CLIENT_SECRET": "SECRET"}
    with serving(
        library, **identity.variables | client, VIDENCE_AUTH_INTROSPECTION_URL=f"{identity.url}/introspect"
    ) as http:
        assert ([greet(http, "good"), greet(http, "good"), greet(http, "narrow")], len(identity.requests)) == (
            [200, 200, 403],
            2,
        )
        assert {greet(http, token) for token in ("0", "1", "2", "revoked", "outage", "unheard-of")} == {401}


def test_fifty_clients_search_during_an_ingest(library, tmp_path):
    library.index_transcript(*(write_srt(tmp_path / f"v{n}.srt", f"about topic{n} only") for n in range(50)))

    async def client(http, number):
        async with Client(transport(http)) as connected:
            results = [await connected.call_tool("search_video", {"query": f"topic{number}"}) for _ in range(4)]
        return {result.structured_content["moments"][0]["title"] for result in results}

    async def crowd(http):
        return await asyncio.gather(*(client(http, number) for number in range(50)))

    with serving(library) as http:
        job = library.submit_ingest(DEMO, model="tiny").job
        assert asyncio.run(crowd(http)) == [{f"v{number}"} for number in range(50)]
    assert library.job_status(job, wait_seconds=120).status == "completed"


def test_prompts_and_resources(demo):
    async def talk(client):
        prompts = (await client.list_prompts()).prompts
        assert [prompt.name for prompt in prompts] == [
            "summarize_video",
            "inspect_video",
            "search_video_evidence",
            "review_visual_evidence",
            "compare_videos",
        ]
        tools = {tool.name for tool in (await client.list_tools()).tools}
        for prompt in prompts:
            text = (await client.get_prompt(prompt.name, {prompt.arguments[0].name: "THIS"})).messages[0].content.text
            assert (
                "THIS" in text
                and set() < set(re.findall(r"\b(?:get|search|submit|analyze|probe|compare|verify)_\w+", text)) <= tools
            )
        documents = {
            one.name: json.loads((await client.read_resource(one.uri)).contents[0].text)
            for one in (await client.list_resources()).resources
        }
        assert list(documents) == ["capabilities", "modes", "health", "contract", "security", "readiness", "metrics"]
        assert (
            documents["contract"]["tools"].keys(),
            documents["modes"]["depths"]["deep"]["frames"],
            documents["metrics"]["videos"],
        ) == (tools, 64, 1)
        assert (documents["security"]["private_addresses_allowed"], documents["readiness"]["ok"]) == (False, True)
        video = demo.list_cache().videos[0].video
        manifest, transcript = [
            (await client.read_resource(one.uri_template.format(video=video.replace(":", "%3A")))).contents[0].text
            for one in (await client.list_resource_templates()).resource_templates
        ]
        assert (json.loads(manifest)["video"]["id"], transcript.startswith("[00:00-"), "listening" in transcript) == (
            video,
            True,
            True,
        )
        for wrong in (
            client.read_resource("vidence://videos/nothing/manifest"),
            client.get_prompt("compare_videos", {}),
        ):
            with pytest.raises(MCPError):
                await wrong

    converse(build_server(demo), talk)


def test_the_audit_log_is_bounded_and_holds_no_query(tmp_path):
    library = Library(tmp_path / "home", settings(embedding_model="", audit_entries=5))
    for _ in range(8):
        call(library, "search_video", query="SECRET")
    call(library, "clear_cache", everything=True)
    audit = call(library, "get_health", audit=50).structured_content["audit"]
    assert (len(audit), "SECRET" in json.dumps(audit)) == (5, False)
    assert ("agent", "clear everything", "not_allowed") in [
        (entry["actor"], entry["action"], entry["outcome"]) for entry in audit
    ]


def test_doctor_names_each_gap_and_its_remedy_offline(sites, hybrid_library, tmp_path):
    def checks(*words, **variables):
        done = run(hybrid_library, *words, "--json", HF_HUB_OFFLINE="1", **variables)
        return done.returncode, {check["name"]: check for check in json.loads(done.stdout)["checks"]}

    bare = {"VIDENCE_MODELS": str(tmp_path / "models"), "VIDENCE_SPEECH_MODEL": "tiny"}
    status, found = checks("doctor", **bare, VIDENCE_PROVIDER="openai", VIDENCE_YOUTUBE_COOKIES="missing.txt")
    assert (
        status,
        "fetch-models" in found["speech model"]["remedy"],
        "provider_url" in found["provider"]["remedy"],
    ) == (1, True, True)
    assert (
        found["youtube cookies"]["state"],
        found["JavaScript runtime"]["state"],
        {"disk", "GPU", "yt-dlp"} < found.keys(),
    ) == ("fault", "ok", True)
    assert sites.requests == []


def test_models_can_be_fetched_ahead_of_time(tmp_path):
    library = Library(
        tmp_path / "home",
        settings(models=str(tmp_path / "models"), speech_model="tiny", embedding_model="", rerank_model=""),
    )
    states = [
        next(check.state for check in reply.checks if check.name == "speech model")
        for reply in (library.doctor(), library.fetch_models(), library.doctor())
    ]
    assert states == ["warning", "ok", "ok"]
