"""`analyze`: one question about one video."""

from contextlib import suppress
from functools import partial

import msgspec

from vidence.addresses import redacted
from vidence.analysis import examining, windows
from vidence.analysis.choosing import choose_ranges
from vidence.analysis.clock import Clock
from vidence.analysis.consulting import Consultation
from vidence.analysis.findings import Checker, parse_answer
from vidence.analysis.gathering import Wanted, gather, shorten
from vidence.analysis.requests import MAX_WINDOW_SECONDS, AnalysisRequest, Mode, provider_of
from vidence.analysis.results import VERSION, Analysis, Asked, Item, Processing
from vidence.analysis.subject import Subject, Watcher, about
from vidence.analysis.trial import Trial
from vidence.errors import VidenceError, invalid, reporting_io
from vidence.evidence.ranges import Range
from vidence.evidence.records import SPEECH, Kind, video_key
from vidence.ingest.finding import check_quote
from vidence.ingest.options import Options
from vidence.ingest.workshop import Workshop
from vidence.timecodes import clock as as_clock

_CALLERS_FAULT = ("invalid_argument", "ambiguous_video", "not_allowed", "not_found")
_LEAST_ITEM_BYTES = 600
_NO_PROVIDER = (
    "No model was asked. Answer from `evidence` and the images, and give each claim its item's citation. "
    "`examined` says which ranges these cover."
)


def analyse(
    workshop: Workshop, request: AnalysisRequest, source: str, clock: Clock, watcher: Watcher | None
) -> Analysis:
    """Raises only for a fault in the request. Whatever else goes wrong is in the result."""
    trial, subject = _begin(workshop, request, source, clock), None
    options = Options(
        workshop.settings.speech_model,
        embed=False,
        captions=trial.uses_speech,
        quality=request.quality,
        strict_quality=request.strict_quality,
        depth=trial.decision.depth,
        single=True,
    )
    try:
        with reporting_io("analysis"):
            subject = Subject(workshop, source, options.checked(), watcher)
            _identify(trial, subject)
            ranges = _examine(trial, subject)
            if trial.provider and trial.result.evidence:
                _consult(trial, trial.provider, subject, ranges)
    except VidenceError as error:
        if error.code in _CALLERS_FAULT and len(request.sources) == 1:
            raise
        trial.result.errors.append(error.problem)
    return _finished(trial, subject)


def _begin(workshop: Workshop, request: AnalysisRequest, source: str, clock: Clock) -> Trial:
    decision = request.decided()
    mode: Mode = request.mode or ("multimodal" if decision.limits.screen else "language")
    choices = request.window, request.language, request.include_comments, request.quality
    result = Analysis(
        version=VERSION,
        status="unavailable",
        video=None,
        request=Asked(redacted(source)[:200], request.question[:300], mode, request.media_detail, *choices),
        examined=[],
        evidence=[],
        analysis="",
        findings=[],
        warnings=[],
        errors=[],
        processing=Processing(seconds={}, downloaded_bytes=0, uploaded_bytes=0, provider=None, usage=None),
    )
    provider = None
    if request.provider and request.provider == provider_of(workshop.settings):
        provider = Consultation(workshop, request, clock, decision.limits.retries)
    elif request.provider:
        result.warnings.append("The provider's settings changed after this was asked, so none was used.")
    return Trial(workshop, request, decision, clock, provider, result)


def _identify(trial: Trial, subject: Subject) -> None:
    """Takes the source's words, unless the library has them, and settles what depends on its length."""
    request, stage = trial.request, "reading the source"
    # `language` chooses among captions. Whisper is never told it, since with the wrong one it translates.
    words = partial(
        subject.ingest, speech=False, screen=False, comments=request.include_comments, language=request.language
    )
    if subject.video_id is None:
        with trial.timing(stage):
            trial.clock.run(stage, words)
    else:
        lacks_speech = trial.uses_speech and examining.unheard(
            subject.evidence, [(0, subject.evidence.duration_seconds)]
        )
        if lacks_speech or request.include_comments or request.language:
            trial.attempt(stage, words, 0.5)
    if not subject.evidence.duration_seconds:  # it states none, so only reading it can tell
        trial.attempt("ingesting", partial(subject.ingest, speech=trial.uses_speech, screen=trial.uses_pictures), 0.7)
    if not (duration := subject.evidence.duration_seconds):
        raise VidenceError("unsupported", "analysis", "The video's length cannot be told. Ingest it first.")
    if request.window and request.window[1] > duration + 1:
        raise invalid(f"The window ends at {as_clock(request.window[1])}, and the video lasts {as_clock(duration)}.")
    if request.mode is None and not subject.has_pictures:
        trial.request, trial.result.request.mode = msgspec.structs.replace(request, mode="language"), "language"
    trial.decision = trial.request.decided(duration)
    trial.clock.allow(trial.decision.limits.seconds)


def _examine(trial: Trial, subject: Subject) -> list[Range]:
    request, result, duration = trial.request, trial.result, subject.evidence.duration_seconds
    ranges, coarse = [(0.0, duration)], list[Item]()
    if request.window:
        ranges = [(min(request.window[0], duration - 0.1), min(request.window[1], duration))]
    elif duration > MAX_WINDOW_SECONDS:
        ranges, coarse = choose_ranges(trial, subject)
    trial.ingest(subject, ranges, trial.uses_pictures, share=0.6 if trial.provider else 0.8)
    gap_seconds = min(trial.decision.limits.frame_gap_seconds, windows.length(ranges) / 4)
    close = trial.frames(subject, ranges, trial.most_frames - len(coarse), gap_seconds)
    frames = list({item.id: item for item in [*coarse, *close]}.values())
    wanted = Wanted(trial.uses_speech, trial.uses_pictures, request.include_comments, request.language)
    words, whole = gather(
        subject.evidence, ranges, wanted, min(trial.most_items, trial.most_bytes // _LEAST_ITEM_BYTES)
    )
    result.warnings += [] if whole else ["Some of the ranges' text did not fit the limit. Read it as a segment."]
    result.evidence = sorted([*frames, *words], key=lambda item: item.start_seconds or 0.0)
    result.examined += windows.closely(ranges)
    if close:
        result.largest_frame_gap_seconds = windows.largest_gap(ranges, [item.start_seconds or 0.0 for item in frames])
    return ranges


def _consult(trial: Trial, provider: Consultation, subject: Subject, ranges: list[Range]) -> None:
    result, evidence = trial.result, subject.evidence
    frame_times = [item.start_seconds or 0.0 for item in result.evidence if item.kind == "frame"]
    with trial.timing("provider"), trial.looking(subject) as look:
        text = provider.ask(evidence, ranges, result.evidence, look if frame_times else None)
    kinds: set[Kind] = {item.kind for item in result.evidence} & {*SPEECH, "ocr"}
    quote = partial(check_quote, trial.workshop, video=video_key(evidence.video.id), seconds=None, kinds=kinds)
    checker = Checker(evidence.video, ranges + [(time, time) for time in frame_times], result.evidence, quote)
    answer = parse_answer(text)
    result.analysis = checker.prose(answer.answer if answer else text.rpartition("</think>")[2])
    result.findings = checker.findings((answer and answer.findings) or [])
    result.warnings += checker.warnings[:12]
    if answer is None:
        message = "The model did not answer in the form asked for, so its text has no checked findings."
        raise VidenceError("provider_error", "provider", message, retry=True)


def _finished(trial: Trial, subject: Subject | None) -> Analysis:
    result, provider, processing = trial.result, trial.provider, trial.result.processing
    if subject and subject.video_id:
        result.warnings = subject.warnings + result.warnings
        processing.downloaded_bytes += subject.downloaded_bytes
        with suppress(VidenceError):  # it was cleared meanwhile
            evidence = subject.evidence
            result.video, result.capabilities = about(evidence), evidence.manifest.capabilities
    if provider:
        result.warnings = provider.warnings + result.warnings
        processing.provider, processing.usage = trial.request.provider, provider.usage or "unknown"
        processing.uploaded_bytes = provider.uploaded_bytes
    if result.evidence:
        result.status = "partial" if result.errors or trial.decision.missing else "complete"
        result.analysis = result.analysis or ("The provider gave no answer." if provider else _NO_PROVIDER)
    elif not result.errors:
        result.warnings.append("There is no evidence of the kind that this mode uses. `capabilities` says why.")
    result.warnings, result.depth = list(dict.fromkeys(result.warnings))[:20], trial.decision
    processing.seconds["total"] = round(trial.clock.elapsed, 2)
    if shorten(result.evidence, len(msgspec.json.encode(result)) + 400 - trial.most_bytes):
        result.warnings.append("Text that ends in … was cut to fit the reply. Read that range as a segment.")
    return result
