"""Serving the tools over MCP."""

import base64
import logging
from typing import Any

import anyio
import mcp_types as types
import msgspec
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from vidence import __version__
from vidence.arguments import convert_arguments
from vidence.errors import VidenceError, invalid
from vidence.library import Library
from vidence.reading.frames import FramesReply
from vidence.server.tools import INSTRUCTIONS, TOOLS, Tool

_log = logging.getLogger(__name__)


def build_server(library: Library) -> Server[Any]:
    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_listed, TOOLS)))

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(_call, library, params.name, params.arguments or {})

    return Server(
        "vidence", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def serve_stdio(library: Library) -> None:
    async def serve() -> None:
        server = build_server(library)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def _listed(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=not tool.destructive,
        destructive_hint=tool.destructive,
        idempotent_hint=True,
        open_world_hint=False,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.input_schema, annotations=annotations
    )


def _call(library: Library, name: str, given: dict[str, Any]) -> types.CallToolResult:
    try:
        tool = next((tool for tool in TOOLS if tool.name == name), None)
        if tool is None:
            raise invalid(f"There is no tool {name[:80]!r}. The tools are: {', '.join(tool.name for tool in TOOLS)}.")
        # Models often send null or "" for an argument that they mean to leave out.
        arguments = convert_arguments(
            tool.method, tool.defaults | {k: v for k, v in given.items() if v not in (None, "")}
        )
        if arguments.get("everything") and not library.settings.allow_clear_all:
            message = "Clearing everything is off. The user can run `vidence cache clear --all`."
            raise VidenceError("not_allowed", "request", message)
        return _result(tool.method(library, **arguments))
    except VidenceError as error:
        return _result({"error": error.problem}, is_error=True)
    except Exception as error:
        _log.exception("%s failed", name)
        fault = VidenceError("internal", "request", f"Vidence failed with {type(error).__name__}. Its log has details.")
        return _result({"error": fault.problem}, is_error=True)


def _result(reply: object, is_error: bool = False) -> types.CallToolResult:
    """Some hosts show only the text and others only the structure, so each is complete. Images go without
    structure, because hosts that find it drop them."""
    if isinstance(reply, FramesReply):
        images = [
            types.ImageContent(data=base64.b64encode(jpeg).decode(), mime_type="image/jpeg") for jpeg in reply.images
        ]
        return types.CallToolResult(content=[_text(msgspec.structs.replace(reply, images=[])), *images])
    return types.CallToolResult(
        content=[_text(reply)], structured_content=msgspec.to_builtins(reply), is_error=is_error
    )


def _text(reply: object) -> types.TextContent:
    return types.TextContent(text=msgspec.json.encode(reply).decode())
