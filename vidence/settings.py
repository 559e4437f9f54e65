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


def load_settings() -> Settings:
    named = os.environ.get("VIDENCE_CONFIG")
    file = Path(named) if named else platformdirs.user_config_path("vidence", appauthor=False) / "config.toml"
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if named or file.exists() else {}
        for name in Settings.__struct_fields__:
            if value := os.environ.get(f"VIDENCE_{name.upper()}"):
                values[name] = value
        return msgspec.convert(values, Settings, strict=False)
    except (OSError, ValueError) as error:
        raise invalid(f"Bad setting in {file} or a VIDENCE_* variable: {error}.") from error
