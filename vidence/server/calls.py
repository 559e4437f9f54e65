"""One tool call: its arguments checked, its work in a thread, its progress and cancellation passed on."""

import base64
import logging
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

import anyio
import mcp_types as types
import msgspec

from vidence.arguments import convert_arguments, takes_progress
from vidence.errors import VidenceError, internal, invalid
from vidence.library import Library
from vidence.progress import Progress
from vidence.server.tools import TOOLS, Tool

MAX_REQUEST_BYTES = 1 << 20
LONGEST_CALL_SECONDS = 50.0
_PROGRESS_SECONDS = 0.5

Observer = Callable[[str, str, float], None]
"""Takes a tool's name, the outcome and the seconds that it took."""

_log = logging.getLogger(__name__)


class _Cancelled(BaseException):
    pass


class Caller:
    def __init__(self, library: Library, observer: Observer | None) -> None:
        self._library, self._observer = library, observer
        # Calls that mostly wait must not take the threads of those that compute.
        self._threads = {True: anyio.CapacityLimiter(64), False: anyio.CapacityLimiter(2 * library.workers)}

    async def call(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool, began, outcome = next((t for t in TOOLS if t.name == params.name), None), time.monotonic(), "cancelled"
        try:
            if tool is None:
                names = ", ".join(tool.name for tool in TOOLS)
                raise invalid(f"There is no tool {params.name[:80]!r}. The tools are: {names}.")
            result = await self._run(context, tool, self._arguments(tool, params.arguments or {}))
            outcome = "failed" if result.is_error else "ok"
            return result
        except Exception as error:
            if not isinstance(error, VidenceError):  # its own words are left out, as they might hold a secret
                _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            fault = error if isinstance(error, VidenceError) else internal(error)
            outcome = fault.code
            return _result({"error": fault.problem}, is_error=True)
        finally:
            observed = tool.name if tool else "unknown", outcome, time.monotonic() - began
            self._library.note_call(*observed)
            if self._observer:
                self._observer(*observed)

    def _arguments(self, tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
        try:
            size = len(msgspec.json.encode(given))
        except (RecursionError, UnicodeEncodeError):
            raise invalid("The arguments are nested too deeply, or are not valid Unicode.") from None
        if size > MAX_REQUEST_BYTES:
            raise VidenceError("too_large", "request", "The arguments are over the limit of 1 MB.")
        if hidden := sorted(given.keys() & tool.hidden):
            raise invalid(
                f"Unknown argument `{hidden[0]}`. The arguments are: {', '.join(tool.input_schema['properties'])}."
            )
        # Models often send null or "" for an argument that they mean to leave out.
        return convert_arguments(tool.method, tool.defaults | {k: v for k, v in given.items() if v not in (None, "")})

    async def _run(self, context: Any, tool: Tool, arguments: dict[str, Any]) -> types.CallToolResult:
        cancelled, latest = threading.Event(), list[Progress]()

        def report(step: Progress) -> None:
            if cancelled.is_set():
                raise _Cancelled
            latest[:] = [step]

        def work() -> types.CallToolResult | Exception:
            try:
                reply = tool.method(self._library, **arguments | ({"progress": report} if reports else {}))
                return _result(
                    reply, is_error=getattr(reply, "status", None) == "unavailable" or _has_failed(tool, reply)
                )
            except _Cancelled:
                return VidenceError("cancelled", "request", "The call was cancelled.")
            except Exception as error:
                return error

        async def tell_progress() -> None:
            """Stages start again from zero, and MCP's progress may only rise, so it counts the seconds waited."""
            began = time.monotonic()
            while reports:
                await anyio.sleep(_PROGRESS_SECONDS)
                for step in latest:
                    waited = round(time.monotonic() - began, 1)
                    await context.session.report_progress(waited, None, f"{step.stage} {step.fraction:.0%}")

        reports, seconds = (
            takes_progress(tool.method),
            max(LONGEST_CALL_SECONDS, (arguments.get("wait_seconds") or 0) + 5),
        )
        message = f"This took over {seconds:.0f} s. The work goes on and is kept, so ask again shortly."
        outcome: types.CallToolResult | Exception = VidenceError("timeout", "request", message, retry=True)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(tell_progress)
                with anyio.move_on_after(seconds):
                    threads = self._threads[tool.open_world or "wait_seconds" in arguments]
                    outcome = await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=threads)
                tasks.cancel_scope.cancel()
        except anyio.get_cancelled_exc_class():
            cancelled.set()
            raise
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _has_failed(tool: Tool, reply: object) -> bool:
    """To be told that a job has failed is an error for whoever submitted it, and an answer for whoever asks."""
    return tool.effect == "adds" and getattr(reply, "status", None) == "failed"


def _result(reply: Any, is_error: bool = False) -> types.CallToolResult:
    """Some hosts show only the text and others only the structure, so each is complete. Images go without
    structure, because hosts that find it drop them."""
    pictured = getattr(reply, "result", None) or reply
    if jpegs := getattr(pictured, "images", None):
        pictured.images = []
        images = [types.ImageContent(data=base64.b64encode(jpeg).decode(), mime_type="image/jpeg") for jpeg in jpegs]
        return types.CallToolResult(content=[_text(reply), *images])
    structure = msgspec.to_builtins(reply)
    return types.CallToolResult(content=[_text(reply)], structured_content=structure, is_error=is_error)


def _text(reply: object) -> types.TextContent:
    return types.TextContent(text=msgspec.json.encode(reply).decode())
