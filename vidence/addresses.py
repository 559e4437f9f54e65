"""Which addresses may be fetched, stored or shown. These rules are pure."""

import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import parse_qsl, urlsplit

# Proxy programs such as Clash answer every name with an address from this range, and nothing real lives there.
_PROXY_PLACEHOLDERS = ip_network("198.18.0.0/15")
_HOLDING_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::/96"), ip_network("::ffff:0:0/96"))
_NAMING_PARAMETERS = frozenset("ep episode id lang list p page part t v vid video video_id".split())
_ADDRESS = re.compile(r"\b([a-z][a-z0-9+]{1,9}://)(?:[^\s/]*@)?([^\s?#]*)(\?[^\s#]*)?", re.IGNORECASE)


def host_of(address: str) -> str:
    try:
        return (urlsplit(address).hostname or "").rstrip(".")
    except ValueError:
        return ""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if any(address in network for network in _HOLDING_IPV4):
            return is_public(IPv4Address(int(address) & 0xFFFF_FFFF))
        if address.sixtofour:
            return is_public(address.sixtofour)
        return address.is_global and not (address.is_multicast or address.is_site_local)
    return address in _PROXY_PLACEHOLDERS or (address.is_global and not address.is_multicast)


def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """Also for the old spellings that resolvers still take, such as 0x7f.1 and 2130706433."""
    if f".{host.lower()}".endswith(".localhost"):
        return IPv4Address("127.0.0.1")
    try:
        return ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return None


def is_loopback(host: str) -> bool:
    address = literal_address(host)
    return address is not None and address.is_loopback


def storable(address: str | None) -> str | None:
    """None if the address may hold a secret. Without its query it could name something else."""
    if not (address and host_of(address) and re.fullmatch(r"https?://[^\s/@]+(/\S*)?", address)):
        return None
    page = address.partition("#")[0]
    names = {name.lower() for name, _ in parse_qsl(urlsplit(page).query, keep_blank_values=True)}
    return page if names <= _NAMING_PARAMETERS else None


def redacted(text: str) -> str:
    """The text with every address in it shorn of its password and of any query that may be a signature."""

    def shorn(found: re.Match[str]) -> str:
        query = found[3] or ""
        return found[1] + found[2] + (query if storable(f"https://host/{query}") else "?…")

    return _ADDRESS.sub(shorn, text)
