import re
import shutil
from pathlib import Path

from conftest import DEMO

from vidence.cli.main import vidence
from vidence.errors import Code
from vidence.server.tools import TOOLS
from vidence.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"


def test_every_command_tool_error_and_setting_is_documented():
    text = (DOCS / "commands.md").read_text("utf-8") + (DOCS / "settings.md").read_text("utf-8")
    commands = [*vidence.commands, *(f"cache {name}" for name in vidence.commands["cache"].commands)]
    names = [*commands, *(tool.name for tool in TOOLS), *Code.__args__, *Settings.__struct_fields__]
    assert [name for name in names if f"`{name}" not in text] == []


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "commands.md").read_text("utf-8"), re.DOTALL)
    shutil.copy(DEMO, tmp_path / "talk.mp4")
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert "stronger" in capsys.readouterr().out
