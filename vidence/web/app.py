"""Serving the page on loopback. Everything lies under a path that is secret to this launch.

A cookie would not do: browsers send it to every port of a host, and with requests that other sites make.
"""

import hmac
import secrets
import threading
import webbrowser
from collections.abc import Callable
from importlib.resources import files
from typing import Any, Literal

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vidence.arguments import convert_arguments
from vidence.errors import VidenceError, invalid
from vidence.library import Library
from vidence.listening import listen

_MAX_REQUEST_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# What a browser may be handed to play, whatever the file is called.
_MEDIA_TYPES = {
    ".webm": "video/webm",
    ".mkv": "video/webm",
    ".ogv": "video/ogg",
    ".ogg": "audio/ogg",
    ".mp3": "audio/mpeg",
}


def serve_page(library: Library, port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    listener = listen("127.0.0.1", port)
    token = secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
    announce(address)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(
        build_app(library, token), log_level="warning", access_log=False, timeout_graceful_shutdown=1
    )
    uvicorn.Server(config).run([listener])


def build_app(library: Library, token: str) -> ASGIApp:
    def search(query: str, video: str | None = None, method: Literal["auto", "keyword"] = "auto") -> object:
        query = library.view.completed(query)
        found = library.search(query, video, limit=30 if video else 12, method=method)
        reply = msgspec.to_builtins(found)
        for moment, shown in zip(found.moments, reply["moments"], strict=True):
            shown["pictured_seconds"] = moment.pictured_seconds
            for quote in shown["quotes"]:
                quote["runs"] = library.view.marked(quote["text"], query)
        return reply

    def clear(video: str) -> object:
        return library.clear_cache(video)

    calls: dict[str, Callable[..., object]] = {
        "search": search,
        "watch": library.view.watching,
        "list": library.list_cache,
        "add": library.submit_ingest,
        "jobs": library.job_status,
        "cancel": library.cancel_job,
        "clear": clear,
    }

    async def call(request: Request) -> Response:
        method = calls.get(request.path_params["name"])
        if method is None or not 0 < int(request.headers.get("content-length", 0)) <= _MAX_REQUEST_BYTES:
            raise invalid("There is no such call, or it is empty or over 1 MB.")
        try:
            given = msgspec.json.decode(await request.body(), type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError):
            raise invalid("A call's body is one JSON object.") from None
        return _json(await run_in_threadpool(method, **convert_arguments(getattr(method, "__func__", method), given)))

    def still(request: Request) -> Response:
        jpeg = library.view.still(**convert_arguments(type(library.view).still, request.query_params))
        # No picture is an ordinary answer, which a 404 would log as an error.
        return Response(
            jpeg, 200 if jpeg else 204, {"Cache-Control": "private, max-age=60"} if jpeg else {}, "image/jpeg"
        )

    def media(request: Request) -> Response:
        path = library.view.media_file(request.query_params.get("video", ""))
        if path is None:
            raise VidenceError("media_missing", "frames", "The video's file is gone or changed.")
        return FileResponse(path, media_type=_MEDIA_TYPES.get(path.suffix.lower(), "video/mp4"))

    def failed(_: Request, error: Exception) -> Response:
        assert isinstance(error, VidenceError)
        return _json({"error": error.problem}, 400)

    routes = [
        Route("/api/{name}", call, methods=["POST"]),
        Route("/still", still),
        Route("/media", media),
        Mount("/", _Static(directory=str(files(__package__) / "static"), html=True)),
    ]
    return _Gate(
        Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers={VidenceError: failed}), token
    )


class _Static(StaticFiles):
    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        """Windows may have been told that a script is plain text, and a browser would then refuse it."""
        response = super().file_response(full_path, *arguments, **options)
        if str(full_path).endswith(".js"):
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


class _Gate:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and not self._admits(Request(scope)):
            app = PlainTextResponse("Open the address that `vidence ui` printed.", 403)
        await app(scope, receive, with_headers)

    def _admits(self, request: Request) -> bool:
        host, offered = request.headers.get("host", ""), request.scope["path"].removeprefix("/").partition("/")[0]
        own_page = request.headers.get("origin") in (None, f"http://{host}")
        is_json = request.method != "POST" or request.headers.get("content-type") == "application/json"
        loopback = host.partition(":")[0] in ("127.0.0.1", "localhost")
        return loopback and own_page and is_json and hmac.compare_digest(offered.encode(errors="replace"), self._token)


def _json(reply: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(reply), status, {"Cache-Control": "no-store"}, "application/json")
