"""Who may call the HTTP server: the holder of a static token, or whoever an identity provider vouches for."""

import hashlib
import hmac
import time
from typing import Any

import anyio
import httpx2
import jwt
from mcp.server.auth.provider import AccessToken, TokenVerifier
from mcp.server.auth.settings import AuthSettings

from vidence.addresses import host_of, is_loopback
from vidence.errors import invalid
from vidence.settings import Settings

_SHORTEST_TOKEN = 16
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_KEYS_SECONDS, _KEYS_AGAIN_SECONDS = 3600.0, 30.0
_REMEMBERED_SECONDS = 30.0
_MOST_REMEMBERED = 1000


def authentication(settings: Settings, own_address: str) -> tuple[AuthSettings, TokenVerifier] | None:
    ways = [way for way in (settings.http_token, settings.auth_jwks_url, settings.auth_introspection_url) if way]
    if len(ways) > 1:
        raise invalid("Set only one of http_token, auth_jwks_url and auth_introspection_url.")
    if not ways:
        if settings.auth_issuer:
            raise invalid("auth_issuer needs auth_jwks_url or auth_introspection_url beside it.")
        return None
    if settings.http_token:
        if len(settings.http_token) < _SHORTEST_TOKEN:
            raise invalid(
                f"http_token needs {_SHORTEST_TOKEN} characters or more. Make one with `openssl rand -hex 32`."
            )
        return AuthSettings.model_validate({"issuer_url": own_address, "resource_server_url": None}), _Static(settings)
    if not (settings.auth_issuer and settings.public_url):
        raise invalid(
            "An identity provider needs auth_issuer, and public_url: the address at which clients reach /mcp."
        )
    if not (ways[0].startswith("https://") or is_loopback(host_of(ways[0]))):
        raise invalid("The identity provider's address must be https, or tokens could be read and forged on the way.")
    resource = {
        "issuer_url": settings.auth_issuer,
        "resource_server_url": settings.public_url,
        "required_scopes": list(settings.auth_scopes),
        "validate_token_resource": False,  # the verifiers check the audience, which need not be an address
    }
    try:
        return AuthSettings.model_validate(resource), (_Signed if settings.auth_jwks_url else _Introspected)(settings)
    except ValueError:
        raise invalid("auth_issuer and public_url must be http or https addresses.") from None


class _Static(TokenVerifier):
    def __init__(self, settings: Settings) -> None:
        self._token = settings.http_token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        right = hmac.compare_digest(token.encode(errors="replace"), self._token)
        return AccessToken(token=token, client_id="token", scopes=[]) if right else None


class _Signed(TokenVerifier):
    def __init__(self, settings: Settings) -> None:
        self._settings, self._fetching = settings, anyio.Lock()
        self._keys: list[jwt.PyJWK] = []
        self._fetched = -_KEYS_SECONDS

    async def verify_token(self, token: str) -> AccessToken | None:
        settings = self._settings
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            audience = settings.auth_audience or settings.public_url
            claims = key and jwt.decode(
                token, key, _ALGORITHMS, {"require": ["exp"]}, audience=audience, issuer=settings.auth_issuer, leeway=30
            )
        except jwt.PyJWTError:
            return None
        return _access(token, claims) if claims else None

    async def _key(self, name: object) -> jwt.PyJWK | None:
        """An unknown key may be a new one, but forged tokens must not make the server flood the provider."""
        async with self._fetching:
            known = any(key.key_id == name for key in self._keys)
            if time.monotonic() - self._fetched >= (_KEYS_SECONDS if known else _KEYS_AGAIN_SECONDS):
                self._fetched = time.monotonic()
                if listing := await _ask("GET", self._settings.auth_jwks_url):
                    self._keys = jwt.PyJWKSet.from_dict(listing).keys
        return next((key for key in self._keys if key.key_id == name), None)


class _Introspected(TokenVerifier):
    """RFC 7662. A good answer is remembered briefly, so a revoked token works for that long."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._remembered: dict[bytes, tuple[float, AccessToken]] = {}

    async def verify_token(self, token: str) -> AccessToken | None:
        settings, name = self._settings, hashlib.sha256(token.encode(errors="replace")).digest()
        if name in self._remembered and time.monotonic() < self._remembered[name][0]:
            return self._remembered[name][1]
        client = (settings.auth_client_id, settings.auth_client_secret) if settings.auth_client_id else None
        claims = await _ask("POST", settings.auth_introspection_url, data={"token": token}, auth=client)
        audiences = claims["aud"] if isinstance(claims.get("aud"), list) else [claims.get("aud")]
        ours = (settings.auth_audience or settings.public_url) in audiences
        if not (claims.get("active") is True and ours and claims.get("iss") in (None, settings.auth_issuer)):
            return None
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered[name] = time.monotonic() + _REMEMBERED_SECONDS, _access(token, claims)
        return self._remembered[name][1]


async def _ask(method: str, address: str, **options: Any) -> dict[str, Any]:
    """Empty if the provider cannot say, which lets no one in."""
    try:
        async with httpx2.AsyncClient(timeout=5, trust_env=not is_loopback(host_of(address))) as client:
            answer = (await client.request(method, address, **options)).raise_for_status().json()
    except (httpx2.HTTPError, ValueError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _access(token: str, claims: dict[str, Any]) -> AccessToken:
    scopes = claims.get("scope") or claims.get("scp") or []
    return AccessToken(
        token=token,
        client_id=str(claims.get("client_id") or claims.get("azp") or "client"),
        scopes=scopes.split() if isinstance(scopes, str) else list(map(str, scopes)),
        expires_at=int(claims["exp"]) if "exp" in claims else None,
        subject=claims.get("sub") and str(claims["sub"]),
    )
