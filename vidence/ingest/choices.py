"""From what a caller chose to the options of an ingest."""

import math
from collections.abc import Mapping
from typing import Any

from vidence.depth import Decision, decide
from vidence.errors import VidenceError
from vidence.ingest.options import Options
from vidence.ingest.workshop import Workshop
from vidence.timecodes import parse_window


def chosen_options(workshop: Workshop, choices: Mapping[str, Any]) -> tuple[Options, Decision]:
    from vidence.models.whisper import is_published, whisper_name

    given = {name: value for name, value in choices.items() if value is not None}
    model, usual = given.pop("model", workshop.settings.speech_model), workshop.settings.speech_model
    if workshop.actor != "user" and not (model in ("auto", usual) or is_published(whisper_name(model))):
        message = "An agent may choose among Whisper's own sizes, such as base or small. The operator can set any."
        raise VidenceError("not_allowed", "request", message)
    start, end = parse_window(given.pop("start", None), given.pop("end", None))
    screen, depth = given.pop("screen", None), given.pop("depth", "intelligence")
    decision = decide(depth, pictures=bool(screen) or (screen is None and depth == "auto"))
    screen = decision.limits.screen if screen is None else screen
    decision.turned_off = ["speech"] * (not given.get("speech", True)) + ["screen_text", "frames"] * (not screen)
    given |= {"start_seconds": start, "end_seconds": None if math.isinf(end) else end}
    return Options(model, screen=screen, depth=decision.depth, **given).checked(), decision
