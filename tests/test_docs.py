import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, DEMO, environment, run, write_srt

from vidence import Library
from vidence.cli.main import vidence
from vidence.depth import LIMITS
from vidence.errors import Code
from vidence.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
# These serve until stopped, or fetch every model. Their own tests run them; here only their words are checked.
NOT_RUN = ("serve", "ui", "demo", "fetch-models")


def examples(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def page(name):
    return PAGES[ROOT / "docs" / name]


def test_the_reference_is_what_the_code_gives():
    for path, text in runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["pages"]().items():
        assert PAGES[path] == text, "run `make docs`"


def test_every_error_setting_method_and_depth_is_documented():
    assert [code for code in Code.__args__ if f"`{code}`" not in page("replies.md")] == []
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in page("settings.md")] == []
    methods = {name for name in vars(Library) if not name.startswith("_")} - {"view", "workers", "note_call"}
    assert [name for name in methods if f"`{name}" not in page("python.md")] == []
    for name, one in LIMITS.items():
        figures = (
            f"{one.evidence_items} | {one.frames} | {one.frame_gap_seconds:g} s | {one.seconds:g} s | {one.sources}"
        )
        assert re.search(
            re.escape(f"`{name}` | {figures}") + rf" .* {one.retries} \| {one.concurrency} ", page("analysis.md")
        )


def test_every_link_between_pages_leads_somewhere():
    for path, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / name).resolve() if name else path
            headings = [
                heading.lower().replace(" ", "-") for heading in re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            ]
            assert target.exists() and (not anchor or anchor in headings), (path.name, name, anchor)


@pytest.fixture
def desk(sites, demo, lecture, cues, tmp_path, monkeypatch):
    """A folder with the files that the examples name, and sites that have their links."""
    sites.youtube["abcDEF12345"] = upload = lecture(uploaded={"en": cues}, comments=[("Thanks", 2)])
    sites.bilibili["BV1xx411c7mD"], sites.playlists["PLtides0123456"] = [upload] * 2, ("Tides", ["abcDEF12345"])
    (tmp_path / "talks").mkdir()
    shutil.copy(shutil.copy(DEMO, tmp_path / "talk.mp4"), tmp_path / "talks")
    write_srt(tmp_path / "captions" / "more.srt", "Spring tides")
    demo.index_transcript(write_srt(tmp_path / "notes.srt", "The sun and moon make tides stronger."), embed=False)
    monkeypatch.chdir(tmp_path)
    return Library(demo.settings.home, Settings(embedding_model=""))


def test_the_python_examples_run(desk, capsys):
    for example in examples("".join(PAGES.values()), "python"):
        exec(example, {})
    assert "stronger" in capsys.readouterr().out


def test_the_command_examples_run(desk):
    lines = [line for example in examples("".join(PAGES.values()), "sh") for line in example.splitlines()]
    commands = {tuple(shlex.split(line, comments=True)): line for line in lines if line.startswith("vidence ")}
    assert len(commands) > 25
    for (_, name, *words), line in commands.items():
        if name in NOT_RUN:
            vidence.commands[name].make_context(name, words)
            continue
        command = shlex.quote(COMMAND) + line.removeprefix("vidence")
        done = subprocess.run(command, shell=True, env=environment(desk), capture_output=True, encoding="utf-8")
        assert done.returncode == 0, (line, done.stderr)


def test_the_shell_completes_commands_and_video_ids(demo):
    def completed(typed):
        variables = {"_VIDENCE_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
        return run(demo, **variables).stdout.split()

    assert "_VIDENCE_COMPLETE" in run(demo, "completion", "zsh").stdout
    assert (completed("vidence exp"), completed("vidence context fi")) == (
        ["plain,export"],
        [f"plain,{demo.context(DEMO).video}"],
    )
