import asyncio
import json
import os
import shutil
import subprocess
import sysconfig
import time
from importlib.resources import files
from pathlib import Path

import msgspec
import pytest
from mcp import Client
from sites import Sites, Upload

from vidence import Library
from vidence.server.app import build_server
from vidence.settings import load_settings

DEMO = Path(str(files("vidence") / "demo" / "tides.mp4"))
SHARED = Path(__file__).parent.parent.parent / "shared" / "data"
COMMAND = shutil.which("vidence", path=sysconfig.get_path("scripts"))


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings(tmp_path_factory):
    """Nothing may read the developer's settings or touch their library. Only the model cache is shared."""
    folder = tmp_path_factory.mktemp("settings")
    (folder / "config.toml").touch()
    (folder / "keywords.toml").write_text('embedding_model = ""')
    nowhere = Sites(folder)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("VIDENCE_") and name != "VIDENCE_MODELS"]:
            patch.delenv(name)
        patch.setenv("VIDENCE_CONFIG", str(folder / "config.toml"))
        patch.setenv("VIDENCE_HOME", str(folder / "home"))
        # Whatever does not go to a stand-in goes nowhere.
        patch.setenv("VIDENCE_PROXY", nowhere.url)
        patch.setenv("VIDENCE_PACE_SECONDS", "0")
        yield
    nowhere.close()


@pytest.fixture
def library(tmp_path):
    """Empty, and searching by keyword only."""
    return Library(tmp_path / "home", settings(embedding_model=""))


@pytest.fixture
def hybrid_library(tmp_path):
    return Library(tmp_path / "home")


@pytest.fixture(scope="session")
def _demo_home(tmp_path_factory, _no_outside_settings):
    home = tmp_path_factory.mktemp("demo") / "home"
    assert Library(home).ingest(DEMO).errors == []
    return home


@pytest.fixture
def demo(_demo_home, tmp_path):
    """A library of its own that holds the demo lecture, ingested with the default settings."""
    return Library(shutil.copytree(_demo_home, tmp_path / "demo-home"))


@pytest.fixture(scope="session")
def truth():
    return json.loads(DEMO.with_suffix(".truth.json").read_text("utf-8"))


@pytest.fixture
def sites(tmp_path, monkeypatch):
    """Ask for it before any library, which takes its settings from here."""
    server = Sites(tmp_path)
    monkeypatch.setenv("VIDENCE_PROXY", server.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    yield server
    server.close()


@pytest.fixture(scope="session")
def _demo_streams(tmp_path_factory):
    from media import copy_stream

    folder = tmp_path_factory.mktemp("demo-streams")
    return {kind: copy_stream(DEMO, folder / f"{kind}.mp4", kind) for kind in ("video", "audio")}


@pytest.fixture
def lecture(_demo_streams, truth):
    """Makes the demo lecture as a platform holds it, with sound and picture apart."""

    def make(**changes):
        streams = {"pictures": {(1280, 720, 10): _demo_streams["video"]}, "sounds": {"en": _demo_streams["audio"]}}
        return Upload(**{"seconds": truth["seconds"]} | streams | changes)

    return make


@pytest.fixture(scope="session")
def cues(truth):
    return [(said["start"], said["end"], said["text"]) for said in truth["said"]]


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return SHARED


def settings(**changes):
    return msgspec.structs.replace(load_settings(), **changes)


def environment(library, **variables):
    own = {"VIDENCE_HOME": library.settings.home} | variables
    if not library.settings.embedding_model:  # an empty variable counts as unset
        own.setdefault("VIDENCE_CONFIG", str(Path(os.environ["VIDENCE_CONFIG"]).with_name("keywords.toml")))
    return os.environ | own


def run(library, *words, cwd=None, **variables):
    command = [COMMAND, *map(str, words)]
    return subprocess.run(
        command, env=environment(library, **variables), capture_output=True, encoding="utf-8", cwd=cwd, input=""
    )


def converse(server, talk, **options):
    async def main():
        async with Client(server, **options) as client:
            return await talk(client)

    return asyncio.run(main())


def call(library, tool, **arguments):
    return converse(build_server(library), lambda client: client.call_tool(tool, arguments))


def eventually(condition, seconds=30):
    """The bound only keeps a failure from hanging the run."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def write_srt(path, *cues, seconds_each=4.0):
    """A cue is its text, or its start, end and text."""

    def stamp(seconds):
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02},{milliseconds % 1000:03}"

    blocks = []
    for number, cue in enumerate(cues):
        start, end, text = (number * seconds_each, (number + 1) * seconds_each, cue) if isinstance(cue, str) else cue
        blocks.append(f"{number + 1}\n{stamp(start)} --> {stamp(end)}\n{text}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(blocks), "utf-8")
    return path


def only_video(reply):
    assert reply.errors == []
    (video,) = reply.videos
    return video


def records(library, video, *kinds):
    return library.evidence(video, kinds=kinds).records


def texts(library, video, *kinds):
    return [record.text for record in records(library, video, *kinds)]


def state(library, video, name):
    return library.context(video).capabilities[name].state
