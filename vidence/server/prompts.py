"""Ready-made requests that a host can offer its user."""

import json
from typing import Any, NamedTuple

import mcp_types as types
from mcp.shared.exceptions import MCPError

_ARGUMENTS = {
    "video": "A URL, file path, id or title",
    "videos": "Two or more URLs, paths, ids or titles",
    "question": "What to find out",
    "query": "What to look for",
    "start": 'Where to begin, such as "4:10"',
    "end": "Where to stop",
}
_INGEST = "If it is not in the library, call submit_ingest with wait_seconds first."
_CITE = "Give every claim its citation and link. Check any quotation with verify_quote. Say what was not examined."


class Prompt(NamedTuple):
    description: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    steps: str


PROMPTS = {
    "summarize_video": Prompt(
        "Summarise a video, with citations",
        ("video",),
        ("question",),
        f"Summarise the video, minding the question if there is one. {_INGEST} Call get_video_context for its "
        "outline, then read get_video_transcript to its last page. Look at key slides with get_video_frames.",
    ),
    "inspect_video": Prompt(
        "Say what a video is, and what evidence it has",
        ("video",),
        (),
        "Describe the video. Call probe_video for what its source offers and, if it is in the library, "
        "get_video_context for what is stored. Report its length, chapters, languages, and anything that is missing.",
    ),
    "search_video_evidence": Prompt(
        "Find where something is said or shown",
        ("query",),
        ("video",),
        "Find the query with search_video, in the video if one is named. Read around the best moments with "
        "get_video_segment. If confidence is not strong, try other words, and then say plainly what was not found.",
    ),
    "review_visual_evidence": Prompt(
        "Look closely at what a video shows",
        ("video",),
        ("question", "start", "end"),
        "Review what the video shows, between start and end if they are given. Call analyze_video in vision mode, "
        "then get_video_frames with crop and read_text for any detail. Keep what is seen apart from what you infer.",
    ),
    "compare_videos": Prompt(
        "Compare what several videos say",
        ("videos",),
        ("question",),
        "Compare the videos, on the question if there is one. Call submit_ingest with wait_seconds for any that are "
        "not in the library, then compare_videos. Say where they agree, where they differ, and which are silent.",
    ),
}


async def list_prompts(_context: Any, _params: Any) -> types.ListPromptsResult:
    def listed(name: str, prompt: Prompt) -> types.Prompt:
        arguments = [
            types.PromptArgument(name=argument, description=_ARGUMENTS[argument], required=argument in prompt.required)
            for argument in (*prompt.required, *prompt.optional)
        ]
        return types.Prompt(name=name, description=prompt.description, arguments=arguments)

    return types.ListPromptsResult(prompts=[listed(name, prompt) for name, prompt in PROMPTS.items()])


async def get_prompt(_context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    prompt = PROMPTS.get(params.name)
    if prompt is None:
        raise MCPError(types.INVALID_PARAMS, f"There is no such prompt. The prompts are: {', '.join(PROMPTS)}.")
    given, known = (
        {name: value for name, value in (params.arguments or {}).items() if value},
        (*prompt.required, *prompt.optional),
    )
    if not set(prompt.required) <= given.keys() <= set(known):
        raise MCPError(
            types.INVALID_PARAMS, f"It needs {', '.join(prompt.required)}, and takes only {', '.join(known)}."
        )
    text = f"{prompt.steps} {_CITE}\n\n{json.dumps(given, ensure_ascii=False)}"
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(description=prompt.description, messages=[message])
