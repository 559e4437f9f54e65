"""Checks of the installation, each with how to mend a gap. None uses the network."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from datetime import date
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

import msgspec

from vidence.addresses import redacted
from vidence.errors import VidenceError
from vidence.ingest.workshop import Workshop
from vidence.models.hub import converted_path
from vidence.settings import Settings
from vidence.version import __version__

_LOW_DISK_BYTES, _FULL_DISK_BYTES = 5e9, 1e8
_STALE_DAYS = 90
_FETCH = "Run `vidence fetch-models` while online."


class Check(msgspec.Struct, omit_defaults=True):
    name: str
    state: Literal["ok", "warning", "fault"]
    detail: str
    remedy: str = ""


class DoctorReply(msgspec.Struct):
    ok: bool
    checks: list[Check]


def examine(workshop: Workshop) -> DoctorReply:
    settings = workshop.settings
    checks = [*_versions(), *library_checks(workshop), *model_checks(settings), _javascript(), _gpu(settings)]
    checks += [*_cookies(settings), provider_check(settings)]
    return verdict(checks)


def verdict(checks: list[Check]) -> DoctorReply:
    return DoctorReply(all(check.state != "fault" for check in checks), checks)


def library_checks(workshop: Workshop) -> list[Check]:
    """Quick enough for a readiness probe."""
    home, free = workshop.store.home, shutil.disk_usage(workshop.store.home).free
    disk = Check("disk", "ok", f"{free / 1e9:.1f} GB free")
    if free < _LOW_DISK_BYTES:
        disk.state, disk.remedy = "fault" if free < _FULL_DISK_BYTES else "warning", "Free some space, or move `home`."
    try:
        tempfile.TemporaryFile(dir=workshop.store.scratch).close()
        videos, damaged = workshop.catalog.read(lambda index: (len(index.cards), len(index.damaged)))
    except (OSError, VidenceError) as error:
        return [Check("library", "fault", str(error), f"Make {home} writable for this user."), disk]
    if damaged:
        return [Check("library", "warning", f"{damaged} videos are damaged", "Run `vidence cache verify`."), disk]
    return [Check("library", "ok", f"{videos} videos"), disk]


def model_names(settings: Settings) -> dict[str, str]:
    """Each model that the settings call for, with its job."""
    from vidence.models.whisper import whisper_name

    speech = ["base", "small"] if settings.speech_model == "auto" else [settings.speech_model]
    names = dict.fromkeys(map(whisper_name, speech), "speech")
    return names | {
        name: job
        for name, job in ((settings.embedding_model, "embedding"), (settings.rerank_model, "reranking"))
        if name
    }


def model_checks(settings: Settings) -> Iterator[Check]:
    from vidence.models.whisper import SPEECH_REVISION

    for name, job in model_names(settings).items():
        converted = converted_path(name, settings.models, SPEECH_REVISION if job == "speech" else "")
        if converted.exists() or Path(name, "model.bin").is_file():
            yield Check(f"{job} model", "ok", name)
        else:
            yield Check(f"{job} model", "warning", f"{name} is not here yet, and ingest will download it", _FETCH)


def provider_check(settings: Settings) -> Check:
    if not settings.provider:
        return Check("provider", "ok", "none, so analysis sends nothing anywhere")
    from vidence.analysis.providers.asking import provider_faults

    faults = provider_faults(settings)
    detail = " ".join(filter(None, [settings.provider, settings.provider_model, redacted(settings.provider_url)]))
    return Check("provider", "fault" if faults else "ok", detail, " ".join(faults))


def _versions() -> Iterator[Check]:
    import apsw

    yield Check(
        "versions", "ok", f"Vidence {__version__}, Python {sys.version.split()[0]}, SQLite {apsw.sqlite_lib_version()}"
    )
    for package in ("av", "ctranslate2", "onnxruntime", "mcp", "yt-dlp"):
        try:
            check = Check(package, "ok", version(package))
        except PackageNotFoundError:
            check = Check(package, "fault", "not installed", "Install Vidence again, with its dependencies.")
        if package == "yt-dlp" and check.state == "ok":
            year, month, day = map(int, check.detail.split(".")[:3])
            if (date.today() - date(year, month, day)).days > _STALE_DAYS:
                check.state, check.remedy = "warning", "Sites change often: pip install --upgrade 'yt-dlp[default]'."
        yield check


def _javascript() -> Check:
    """YouTube hides some formats behind a script that has to be run."""
    for name, least in (("deno", (2, 3)), ("node", (22, 0))):
        if program := shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name):
            said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
            number = next(iter(said.removeprefix("deno").strip(" v").split()), "0.0")
            if tuple(int(part) for part in number.split(".")[:2] if part.isdigit()) >= least:
                return Check("JavaScript runtime", "ok", f"{name} {number}")
    detail = "none that is new enough, so YouTube may offer fewer formats"
    return Check("JavaScript runtime", "warning", detail, "Run `pip install deno`, or install Node 22 or later.")


def _gpu(settings: Settings) -> Check:
    from vidence.models.runtime import cuda_fault

    if settings.device == "cpu":
        return Check("GPU", "ok", "turned off by the setting `device`")
    fault = cuda_fault()
    if fault is None:
        return Check("GPU", "ok", "CUDA is there for speech")
    if fault == "no device" and settings.device == "auto":
        return Check("GPU", "ok", "none, so speech runs on the CPU")
    return Check(
        "GPU", "warning", f"{fault}, so speech runs on the CPU", "Install NVIDIA's driver and cuBLAS for CUDA 12."
    )


def _cookies(settings: Settings) -> Iterator[Check]:
    from vidence.sources.cookies import cookies_for
    from vidence.sources.platforms import DOMAINS

    for platform in DOMAINS:
        try:
            if count := len(cookies_for(platform, settings)):
                yield Check(f"{platform} cookies", "ok", f"{count} are set")
        except VidenceError as error:
            yield Check(f"{platform} cookies", "fault", error.message, "Export them again, or unset the setting.")
