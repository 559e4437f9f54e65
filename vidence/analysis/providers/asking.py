"""Asking the operator's provider, within the deadline."""

from concurrent.futures import wait
from importlib import import_module
from importlib.util import find_spec

from vidence.addresses import redacted
from vidence.analysis.clock import Clock
from vidence.analysis.providers.exchange import Question, Reply
from vidence.errors import VidenceError
from vidence.settings import Settings

MAX_CLIP_BYTES = 120_000_000
_STAGE = "asking the provider"


def takes_clips(settings: Settings) -> bool:
    return settings.provider in ("gemini", "stepfun")


def provider_faults(settings: Settings) -> list[str]:
    """What keeps the configured provider from being asked, each with its remedy."""
    extra, package = ("gemini", "google.genai") if settings.provider == "gemini" else ("openai", "openai")
    needs = {
        f"Install its SDK: pip install 'vidence[{extra}]'.": find_spec(package.partition(".")[0])
        and find_spec(package),
        "Set `provider_model`.": settings.provider_model,
        "Set `provider_key`.": settings.provider_key or settings.provider == "openai",
        "Set `provider_url` to the server's /v1 address.": settings.provider_url or settings.provider != "openai",
    }
    return [remedy for remedy, met in needs.items() if settings.provider and not met]


def ask(settings: Settings, question: Question, clock: Clock) -> Reply:
    """However it ends, it returns only when the provider's upload has been deleted."""
    from anyio.from_thread import start_blocking_portal

    if faults := provider_faults(settings):
        raise VidenceError("provider_error", "provider", f"{settings.provider} is not set up. {' '.join(faults)}")
    if question.clip and len(question.clip) > MAX_CLIP_BYTES:
        raise VidenceError("too_large", "provider", "The clip is over 120 MB. Use a shorter window or low detail.")
    provider = import_module(f"{__package__}.{'gemini' if settings.provider == 'gemini' else 'chat'}")
    with start_blocking_portal() as portal:
        asking = portal.start_task_soon(provider.ask, settings, question)
        try:
            while not wait([asking], min(0.1, clock.left)).done:
                clock.tick(_STAGE)
                if not clock.left:
                    raise clock.timeout(_STAGE)
        finally:
            asking.cancel()
    if error := asking.exception():
        raise _failure(settings, error) from None
    reply: Reply = asking.result()
    if not reply.text.strip():
        raise _failure(settings, ValueError("its answer was empty"))
    return reply


def _failure(settings: Settings, error: BaseException) -> VidenceError:
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    said = redacted(str(error).replace(settings.provider_key or "\0", "…"))[:300] or type(error).__name__
    lasting = isinstance(status, int) and status < 500 and status not in (408, 429)
    advice = "Check the provider's settings." if lasting else "Check that it is up, and try again."
    return VidenceError("provider_error", "provider", f"{settings.provider} failed: {said}. {advice}", not lasting)
