"""Serving the tools, prompts and resources over MCP."""

from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from vidence.library import Library
from vidence.server import prompts, resources
from vidence.server.calls import Caller, Observer
from vidence.server.tools import INSTRUCTIONS, TOOLS, Tool
from vidence.version import __version__


def build_server(library: Library, remote: bool = False, observer: Observer | None = None) -> Server[Any]:
    """`remote` is for callers that need not be on this machine, and so get only the operator's folders."""
    library = library.for_agent(remote)
    caller = Caller(library, observer)

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_listed, TOOLS)))

    async def read_resource(_context: Any, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        return await anyio.to_thread.run_sync(resources.read, library, str(params.uri))

    return Server(
        "vidence",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=caller.call,
        on_list_prompts=prompts.list_prompts,
        on_get_prompt=prompts.get_prompt,
        on_list_resources=resources.list_resources,
        on_list_resource_templates=resources.list_templates,
        on_read_resource=read_resource,
    )


def serve_stdio(library: Library) -> None:
    async def serve() -> None:
        server = build_server(library)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def _listed(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=tool.effect == "reads",
        destructive_hint=tool.effect == "removes",
        idempotent_hint=tool.idempotent,
        open_world_hint=tool.open_world,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.input_schema, annotations=annotations
    )
