"""Gemini, through the Interactions API."""

import io
import secrets
from typing import Any

import anyio
from google import genai

from vidence.analysis.providers.exchange import Question, Reply, connection_options, delete_upload, encoded
from vidence.analysis.results import Usage
from vidence.settings import Settings

_POLL_SECONDS = 0.5


async def ask(settings: Settings, question: Question) -> Reply:
    http: Any = {
        "base_url": settings.provider_url or None,
        "retry_options": {"attempts": question.retries + 1},
        "async_client_args": connection_options(settings),
    }
    resolution = "low" if question.detail == "low" else "medium"
    parts: list[Any] = []
    for label, jpeg in question.frames:
        image = {"type": "image", "mime_type": "image/jpeg", "data": encoded(jpeg), "resolution": resolution}
        parts += [{"type": "text", "text": label}, image]
    parts.append({"type": "text", "text": question.text})
    async with genai.Client(api_key=settings.provider_key, vertexai=False, http_options=http).aio as client:
        if question.clip is None:
            return await _interact(client, settings, question, parts)
        # Named here, so that it can be deleted even if the answer to the upload never arrives.
        name, file = f"files/vidence-{secrets.token_hex(12)}", None
        try:
            file = await client.files.upload(
                file=io.BytesIO(question.clip), config={"name": name, "mime_type": "video/mp4"}
            )
            name = file.name or name
            while file.state == "PROCESSING":
                await anyio.sleep(_POLL_SECONDS)
                file = await client.files.get(name=name)
            if file.state == "FAILED":
                raise ValueError("it could not process the clip")
            # Static, or the model may choose for itself what to watch.
            clip = {"type": "video", "mime_type": "video/mp4", "uri": file.uri, "processing": {"type": "static"}}
            return await _interact(client, settings, question, [clip | {"resolution": resolution}, *parts])
        finally:

            async def delete() -> None:
                await client.files.delete(name=name)

            await delete_upload(question, name, file is not None, delete)


async def _interact(client: Any, settings: Settings, question: Question, parts: list[Any]) -> Reply:
    answer = await client.interactions.create(
        model=settings.provider_model, input=parts, system_instruction=question.instructions, store=False
    )
    if answer.status != "completed":
        raise ValueError(f"the interaction ended as {answer.status}")
    usage = answer.usage
    if not (usage and usage.total_input_tokens):
        return Reply(answer.output_text or "", None)
    written = (
        None if usage.total_output_tokens is None else usage.total_output_tokens + (usage.total_thought_tokens or 0)
    )
    return Reply(answer.output_text or "", Usage(usage.total_input_tokens, written))
