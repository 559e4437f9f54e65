"""Write docs/commands.md and docs/tools.md from the code. The tests fail while either is out of date."""

from collections.abc import Iterator
from pathlib import Path

import click

from vidence.cli.main import vidence
from vidence.server.prompts import PROMPTS
from vidence.server.resources import DOCUMENTS
from vidence.server.tools import TOOLS

DOCS = Path(__file__).parent.parent / "docs"
NOTICE = "<!-- Written by scripts/write_reference.py. Change the code, and run `make docs`. -->"


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def table(headings: list[str], rows: list[list[object]]) -> str:
    return "\n".join([row(*headings), "|---" * len(headings) + "|", *(row(*cells) for cells in rows)])


def command_sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name, command in sorted(group.commands.items()):
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from command_sections(command, context)
            continue
        arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        yield f"## `{' '.join([context.command_path.removeprefix('vidence '), *arguments])}`"
        yield " ".join(command.help.split())
        options = [one.get_help_record(context) for one in command.params if isinstance(one, click.Option)]
        if listed := [[f"`{usage}`", " ".join(told.split())] for usage, told in options if usage != "--json"]:
            yield table(["Option", "Meaning"], listed)


def commands() -> Iterator[str]:
    yield from ("# Commands", NOTICE)
    yield (
        "A `VIDEO` is an id, a platform's bare id, a URL, a path or a unique title. A time is `83.5`, `1:23` or\n"
        "`1:02:03.5`. All but `serve`, `ui` and `completion` take `--json`: see [Replies](replies.md)."
    )
    yield from command_sections(vidence, click.Context(vidence, None, "vidence"))


def kind(schema: dict) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "anyOf" in schema:
        return " or ".join(map(kind, schema["anyOf"]))
    return f"list of {kind(schema['items'])}" if "items" in schema else schema["type"]


def tools() -> Iterator[str]:
    yield from (
        "# MCP tools",
        NOTICE,
        "Arguments in bold are required. [Replies](replies.md) has what all tools share.",
    )
    for tool in TOOLS:
        schema = tool.input_schema
        yield f"## `{tool.name}`"
        yield f"{tool.description} In Python: `Library.{tool.method.__name__}`."
        arguments = [
            [
                f"**`{name}`**" if name in schema.get("required", ()) else f"`{name}`",
                kind(one),
                one.get("default") or "",
                one.get("description", ""),
            ]
            for name, one in schema["properties"].items()
        ]
        yield table(["Argument", "Type", "Default", "Meaning"], arguments)
    yield "## Prompts"
    yield table(
        ["Prompt", "Arguments", "Job"],
        [
            [f"`{name}`", ", ".join([*(f"**{one}**" for one in p.required), *p.optional]), p.description]
            for name, p in PROMPTS.items()
        ],
    )
    yield "## Resources"
    yield table(["Resource", "Holds"], [[f"`vidence://{name}`", about] for name, (about, _) in DOCUMENTS.items()])
    yield "Each video also has `vidence://videos/{video}/manifest` and `vidence://videos/{video}/transcript`."


def pages() -> dict[Path, str]:
    return {DOCS / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (commands, tools)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
