"""Chat Completions: any OpenAI-compatible server with frames, and StepFun with a clip."""

import secrets
from typing import Any

import openai

from vidence.analysis.providers.exchange import Question, Reply, connection_options, delete_upload, encoded
from vidence.analysis.results import Usage
from vidence.settings import Settings

_STEPFUN = "https://api.stepfun.com/v1"


async def ask(settings: Settings, question: Question) -> Reply:
    parts: list[Any] = []
    for label, jpeg in question.frames:
        image = {"url": f"data:image/jpeg;base64,{encoded(jpeg)}"}
        parts += [{"type": "text", "text": label}, {"type": "image_url", "image_url": image}]
    parts.append({"type": "text", "text": question.text})
    # Everything is given, so that no OpenAI key or account in the environment goes to another company's server.
    async with openai.AsyncOpenAI(
        base_url=settings.provider_url or _STEPFUN,
        api_key=settings.provider_key or "none",
        default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
        max_retries=question.retries,
        http_client=openai.DefaultAsyncHttpxClient(**connection_options(settings)),
    ) as client:
        if question.clip is None:
            return await _complete(client, settings, question, parts)
        if "/step_plan/" in settings.provider_url:  # a subscription has no file storage
            return await _complete(
                client, settings, question, [_video(f"data:video/mp4;base64,{encoded(question.clip)}"), *parts]
            )
        name, file = f"vidence-{secrets.token_hex(12)}.mp4", None
        try:
            # Not tried again: a second attempt could leave a first copy behind.
            file = await client.with_options(max_retries=0).files.create(
                file=(name, question.clip, "video/mp4"),
                purpose="storage",  # type: ignore[arg-type]
            )
            return await _complete(client, settings, question, [_video(f"stepfile://{file.id}"), *parts])
        finally:

            async def delete() -> None:
                for stored in [file] if file else [f for f in (await client.files.list()).data if f.filename == name]:
                    await client.files.delete(stored.id)

            await delete_upload(question, name, file is not None, delete)


def _video(address: str) -> dict[str, Any]:
    return {"type": "video_url", "video_url": {"url": address}}


async def _complete(client: openai.AsyncOpenAI, settings: Settings, question: Question, parts: list[Any]) -> Reply:
    answer = await client.chat.completions.create(
        model=settings.provider_model,
        messages=[{"role": "system", "content": question.instructions}, {"role": "user", "content": parts}],
    )
    usage = Usage(answer.usage.prompt_tokens, answer.usage.completion_tokens) if answer.usage else None
    return Reply(answer.choices[0].message.content or "", usage)
