"""Streamable HTTP: the MCP endpoint, with probes and metrics beside it and one gate before them all."""

import sys
import time
from urllib.parse import urlsplit

import anyio
import uvicorn
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vidence.addresses import is_loopback
from vidence.errors import VidenceError
from vidence.library import Library
from vidence.listening import listen
from vidence.server.app import build_server
from vidence.server.auth import authentication
from vidence.server.calls import MAX_REQUEST_BYTES
from vidence.server.metrics import Metrics
from vidence.settings import Settings

_REFUSALS = (401, 403, 413, 421, 429)
_MOST_CLIENTS = 10_000


def serve_http(library: Library, host: str, port: int) -> None:
    app = build_app(library, host)
    listener = listen(host, port)
    print(f"Serving MCP at http://{_bracketed(host)}:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    # An access log would hold whatever clients put in their addresses.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, server_header=False, timeout_graceful_shutdown=3
    )
    uvicorn.Server(config).run([listener])


def build_app(library: Library, host: str) -> ASGIApp:
    settings, metrics = library.settings, Metrics(library)
    auth, verifier = authentication(settings, "http://localhost") or (None, None)
    if not auth and (not is_loopback(host) or settings.public_url or settings.allowed_hosts):
        raise VidenceError(
            "not_allowed",
            "request",
            "Other machines could reach this server, and it has no authentication. Set VIDENCE_HTTP_TOKEN or an "
            "identity provider, or listen on 127.0.0.1 with no public_url or allowed_hosts.",
        )

    async def alive(_: Request) -> Response:
        return JSONResponse({"alive": True})

    async def ready(_: Request) -> Response:
        is_ready = (await anyio.to_thread.run_sync(library.readiness)).ok
        return JSONResponse({"ready": is_ready}, 200 if is_ready else 503)

    async def measured(request: Request) -> Response:
        if auth and not (request.user.is_authenticated and set(settings.auth_scopes) <= set(request.auth.scopes)):
            return Response("Authentication required", 401, {"WWW-Authenticate": "Bearer"})
        return Response(await anyio.to_thread.run_sync(metrics.exposition), media_type=CONTENT_TYPE_LATEST)

    security = _security(settings, host)
    app = build_server(library, remote=True, observer=metrics.observe).streamable_http_app(
        max_request_body_size=MAX_REQUEST_BYTES,
        transport_security=security,
        auth=auth,
        token_verifier=verifier,
        custom_starlette_routes=[Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", measured)],
    )
    return _Gate(app, security, settings.requests_per_minute, metrics)


class _Gate:
    """The SDK checks Host and Origin on its own endpoint only."""

    def __init__(self, app: ASGIApp, security: TransportSecuritySettings, per_minute: int, metrics: Metrics) -> None:
        self._app, self._headers, self._metrics = app, TransportSecurityMiddleware(security), metrics
        self._interval_seconds = 60 / per_minute
        self._rested_at: dict[str, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counted(message: Message) -> None:
            if message.get("status") in _REFUSALS:
                self._metrics.refused(message["status"])
            await send(message)

        refusal = None
        if scope["type"] == "http":
            request = Request(scope)
            refusal = await self._headers.validate_request(request) or self._too_fast(request)
        await (refusal or self._app)(scope, receive, counted)

    def _too_fast(self, request: Request) -> Response | None:
        """A client may spend a minute's requests at once, and then has to wait for each."""
        client, now = request.client.host if request.client else "", time.monotonic()
        rested_at = max(now, self._rested_at.pop(client, now))
        too_soon = rested_at + self._interval_seconds - now - 60
        self._rested_at[client] = rested_at + self._interval_seconds * (too_soon <= 1e-6)
        if len(self._rested_at) > _MOST_CLIENTS:
            del self._rested_at[next(iter(self._rested_at))]
        if too_soon > 1e-6:
            return Response(
                "Too many requests. The limit is requests_per_minute.", 429, {"Retry-After": str(int(too_soon) + 1)}
            )
        return None


def _security(settings: Settings, host: str) -> TransportSecuritySettings:
    names = ["127.0.0.1", "localhost", "[::1]", *settings.allowed_hosts]
    names += [_bracketed(host)] * (host not in ("0.0.0.0", "::", ""))
    names += [_bracketed(urlsplit(settings.public_url).hostname or "")] * bool(settings.public_url)
    hosts = [spelling for name in names for spelling in (name, f"{name}:*")]
    origins = [f"{scheme}://{spelling}" for spelling in hosts for scheme in ("http", "https")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
