"""The operator's settings: `VIDENCE_*` variables over a TOML file over defaults."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import platformdirs

from vidence.errors import invalid


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    home: str = platformdirs.user_data_dir("vidence", appauthor=False)
    models: str = str(platformdirs.user_cache_path("vidence", appauthor=False) / "models")
    speech_model: str = "auto"
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    rerank_model: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: Annotated[int, msgspec.Meta(ge=0)] = 0
    allow_clear_all: bool = False
    allow_private_addresses: bool = False
    proxy: str = ""
    youtube_cookies: str = ""
    bilibili_cookies: str = ""
    pace_seconds: Annotated[float, msgspec.Meta(ge=0, le=600)] = 2.0
    media_budget_mb: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 4000.0
    media_cache_mb: Annotated[float, msgspec.Meta(ge=0, le=1e9)] = 500.0
    provider: Literal["", "gemini", "stepfun", "openai"] = ""
    provider_model: str = ""
    provider_url: str = ""
    provider_key: str = ""
    audit_entries: Annotated[int, msgspec.Meta(ge=0)] = 10_000
    roots: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    public_url: str = ""
    requests_per_minute: Annotated[int, msgspec.Meta(ge=1)] = 12_000
    http_token: str = ""
    auth_issuer: str = ""
    auth_audience: str = ""
    auth_scopes: tuple[str, ...] = ()
    auth_jwks_url: str = ""
    auth_introspection_url: str = ""
    auth_client_id: str = ""
    auth_client_secret: str = ""


_SEPARATORS = {"roots": os.pathsep, "allowed_hosts": ",", "auth_scopes": ","}


def load_settings() -> Settings:
    named = os.environ.get("VIDENCE_CONFIG")
    file = Path(named) if named else platformdirs.user_config_path("vidence", appauthor=False) / "config.toml"
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if named or file.exists() else {}
        for name in Settings.__struct_fields__:
            if value := os.environ.get(f"VIDENCE_{name.upper()}"):
                values[name] = (
                    [part.strip() for part in value.split(_SEPARATORS[name]) if part.strip()]
                    if name in _SEPARATORS
                    else value
                )
        return msgspec.convert(values, Settings, strict=False)
    except (OSError, ValueError) as error:
        raise invalid(f"Bad setting in {file} or a VIDENCE_* variable: {error}.") from error
