"""yt-dlp's HTTP handler, with the address rules applied to every hop of every request."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, Response
from requests.adapters import BaseAdapter, HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import NewConnectionError
from urllib3.util.connection import create_connection
from yt_dlp.networking._requests import RequestsRH
from yt_dlp.networking.exceptions import RequestError
from yt_dlp.utils.networking import select_proxy

from vidence.addresses import host_of, is_public, literal_address
from vidence.sources.platforms import platform_of


class PrivateAddress(RequestError):  # type: ignore[misc]
    pass


class PublicOnlyRH(RequestsRH):  # type: ignore[misc]
    def _create_instance(self, cookiejar: Any, legacy_ssl_support: bool | None = None) -> Any:
        session = super()._create_instance(cookiejar, legacy_ssl_support)
        checkpoint = _Checkpoint(session.get_adapter("https://"))
        session.mount("https://", checkpoint)
        session.mount("http://", checkpoint)
        return session


class _Checkpoint(BaseAdapter):
    def __init__(self, adapter: HTTPAdapter) -> None:
        self._adapter = adapter
        adapter.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        address = request.url or ""
        # A proxy makes the connection itself, so the name is all that can be checked. The platforms' names are not
        # looked up, since where a proxy is needed to reach them, local answers for them are often forged.
        if select_proxy(address, options.get("proxies") or {}) and not platform_of(address):
            with suppress(socket.gaierror):
                public_addresses(host_of(address), urlsplit(address).port or 443)
        return self._adapter.send(request, *arguments, **options)

    def close(self) -> None:
        self._adapter.close()


def public_addresses(host: str, port: int) -> list[str]:
    literal = literal_address(host)
    found = (
        [str(literal)] if literal else [str(a[4][0]) for a in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    )
    if not all(is_public(ip_address(address)) for address in found):
        raise PrivateAddress(host)
    return found


class _Connection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Connects to the very address that was checked: a second lookup could give another answer."""
        failure: OSError | None = None
        try:
            addresses = public_addresses(self.host.strip("[]"), self.port)
        except OSError as error:
            addresses, failure = [], error
        for address in addresses:
            try:
                return create_connection((address, self.port), self.timeout, socket_options=self.socket_options)
            except OSError as error:
                failure = error
        raise NewConnectionError(self, str(failure))


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection
