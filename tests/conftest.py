import json
import os
import shutil
import subprocess
import sysconfig
from importlib.resources import files
from pathlib import Path

import pytest

from vidence import Library
from vidence.settings import Settings

DEMO = Path(str(files("vidence") / "demo" / "tides.mp4"))
SHARED = Path(__file__).parent.parent.parent / "shared" / "data"
COMMAND = shutil.which("vidence", path=sysconfig.get_path("scripts"))


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings(tmp_path_factory):
    """Nothing may read the developer's settings or touch their library. Only the model cache is shared."""
    folder = tmp_path_factory.mktemp("settings")
    (folder / "config.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("VIDENCE_") and name != "VIDENCE_MODELS"]:
            patch.delenv(name)
        patch.setenv("VIDENCE_CONFIG", str(folder / "config.toml"))
        patch.setenv("VIDENCE_HOME", str(folder / "home"))
        yield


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
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return SHARED


def settings(**changes):
    return Settings(models=os.environ.get("VIDENCE_MODELS", Settings().models), **changes)


def environment(library, **variables):
    own = {"VIDENCE_HOME": library.settings.home} | variables
    return os.environ | own


def run(library, *words, cwd=None, **variables):
    command = [COMMAND, *map(str, words)]
    return subprocess.run(
        command, env=environment(library, **variables), capture_output=True, encoding="utf-8", cwd=cwd, input=""
    )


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
