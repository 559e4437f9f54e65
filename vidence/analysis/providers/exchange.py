"""What every provider is asked, what it answers, and the promise to delete what was uploaded."""

import base64
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import anyio

from vidence.addresses import host_of, is_loopback
from vidence.analysis.requests import Detail
from vidence.analysis.results import Usage
from vidence.settings import Settings

_DELETE_SECONDS = 10.0


@dataclass
class Question:
    instructions: str
    text: str
    detail: Detail
    retries: int
    frames: list[tuple[str, bytes]] = field(default_factory=list)
    """Each JPEG with the words that go before it."""
    clip: bytes | None = None
    warnings: list[str] = field(default_factory=list)
    """Filled by the provider, also when it fails."""

    @property
    def size(self) -> int:
        return len(self.text.encode()) + len(self.clip or b"") + sum(len(jpeg) for _, jpeg in self.frames)


class Reply(NamedTuple):
    text: str
    usage: Usage | None


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def connection_options(settings: Settings) -> dict[str, Any]:
    """What is meant for a server on this machine goes through no proxy, whatever the environment names."""
    if is_loopback(host_of(settings.provider_url)):
        return {"trust_env": False}
    return {"proxy": settings.proxy} if settings.proxy else {}


async def delete_upload(
    question: Question, name: str, was_confirmed: bool, delete: Callable[[], Awaitable[None]]
) -> None:
    """Runs to its end even while the task is being cancelled."""
    with anyio.CancelScope(shield=True):
        try:
            with anyio.fail_after(_DELETE_SECONDS):
                if not was_confirmed:  # the server may still be taking in an upload that was broken off
                    await anyio.sleep(1)
                await delete()
        except Exception as error:
            status = getattr(error, "status_code", None) or getattr(error, "code", None)
            if was_confirmed or status not in (403, 404):
                question.warnings.append(
                    f"The upload {name} could not be deleted. Delete it in the provider's console."
                )
