"""The arguments of `Library`'s methods. Checks, MCP schemas and the reference all come from these annotations."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypedDict, TypeVar, get_args, get_type_hints

import msgspec
from msgspec import Meta

from vidence.depth import Depth
from vidence.errors import invalid, reporting_io
from vidence.evidence.records import Kind
from vidence.timecodes import Time

P = ParamSpec("P")
T = TypeVar("T")

_VIDEO = "Id, platform id, URL, file path or unique title"
_TIME = 'seconds or "1:23"'
_DATE = r"^\d{4}(-\d\d){0,2}$"

VideoName = Annotated[str, Meta(description=_VIDEO)]
AnyVideo = Annotated[str | None, Meta(description=f"{_VIDEO}. Omit for the whole library")]
Videos = Annotated[list[str] | None, Meta(description="Several videos")]
Start = Annotated[Time | None, Meta(description=f"Start of the range: {_TIME}")]
End = Annotated[Time | None, Meta(description=f"End of the range: {_TIME}")]
At = Annotated[Time | None, Meta(description=f"A time in the video: {_TIME}")]
Cursor = Annotated[int, Meta(ge=0, le=10**9, description="The last reply's next_cursor")]
Language = Annotated[str | None, Meta(description="A code such as en or zh")]
TrackName = Annotated[str | None, Meta(description="A track id or model name, in place of the best track")]
Kinds = Annotated[list[Kind] | None, Meta(description="Only these kinds of evidence")]
Ids = Annotated[Annotated[list[str], Meta(max_length=200)] | None, Meta(description="Record ids; no video is needed")]
Limit = Annotated[int, Meta(ge=1, le=64)]
AnyLimit = Limit | None
ListLimit = Annotated[int, Meta(ge=1, le=5000, description="The most videos to take from a playlist or channel")]
PageSize = Annotated[Annotated[int, Meta(ge=1)] | None, Meta(description="The most to return")]

Uploader = Annotated[str | None, Meta(description="Part of the uploader's name")]
After = Annotated[Annotated[str, Meta(pattern=_DATE)] | None, Meta(description="Uploaded on or after YYYY[-MM[-DD]]")]
Before = Annotated[Annotated[str, Meta(pattern=_DATE)] | None, Meta(description="Uploaded on or before YYYY[-MM[-DD]]")]
Collection = Annotated[str | None, Meta(description="A tag, playlist title or folder")]
Every = Annotated[bool, Meta(description="List every occurrence of the query as an exact phrase, with a total")]

Times = Annotated[list[Time] | None, Meta(description=f"Exact times: {_TIME}")]
Burst = Annotated[Time | None, Meta(description="The middle of a burst of frames, to see motion")]
Step = Annotated[float, Meta(gt=0, le=60, description="Time between a burst's frames")]
Count = Annotated[Annotated[int, Meta(ge=1, le=64)] | None, Meta(description="Frames in the range or burst")]
Crop = Annotated[list[float] | None, Meta(description="Left, top, right, bottom, as fractions from 0 to 1")]
Sheet = Annotated[bool, Meta(description="Lay the frames out on timestamped contact sheets")]
ReadText = Annotated[bool, Meta(description="Also give the text in each frame")]
Side = Annotated[int, Meta(ge=64, le=2000, description="Longest side of a frame, in pixels")]
FrameId = Annotated[str | None, Meta(description="The id of a stored frame")]
ImagePath = Annotated[str | None, Meta(description="The path of an image file, in place of a frame")]
Everything = Annotated[bool, Meta(description="Clear the whole library")]

SourceName = Annotated[str, Meta(description="A URL, a file path or a stored video")]
Sources = Annotated[Annotated[list[str], Meta(max_length=5000)] | None, Meta(description="Several of those")]
QualityName = Annotated[str | None, Meta(description="standard (1080p30), high (1440p30), or such as 720p")]
Strict = Annotated[bool, Meta(description="Fail if that quality is not offered")]
Wait = Annotated[float, Meta(ge=0, le=900)]
Budget = Annotated[Annotated[float, Meta(gt=0, le=900)] | None, Meta(description="A deadline for everything")]
AuditCount = Annotated[int, Meta(ge=0, le=200, description="How many of the latest audit entries to give")]


class IngestChoices(TypedDict, total=False):
    """What `ingest` and `submit_ingest` both take."""

    model: Annotated[str | None, Meta(description="A Whisper size. Default: by language")]
    language: Annotated[str | None, Meta(description="Preferred captions, beside the original ones")]
    translate: Annotated[bool, Meta(description="Accept a machine translation into that language")]
    speech: Annotated[bool, Meta(description="false: never recognise speech")]
    force_speech: Annotated[bool, Meta(description="Recognise speech despite captions")]
    screen: Annotated[bool | None, Meta(description="false: no frames or screen text")]
    comments: bool
    embed: bool
    start: Start
    end: End
    quality: QualityName
    strict_quality: Strict
    limit: ListLimit | None
    live_seconds: Annotated[
        Annotated[float, Meta(gt=0, le=86_400)] | None, Meta(description="How long to record a live stream")
    ]
    depth: Depth | None
    tags: Annotated[Sequence[str], Meta(description="Collections to put it in")]


@cache
def arguments_of(method: Callable[..., Any]) -> type[msgspec.Struct]:
    """A method's parameters as a record type, leaving out those that cannot be data."""
    hints = inspect.get_annotations(inspect.unwrap(method))
    fields: list[Any] = []
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            choices = get_type_hints(get_args(hints[name])[0], include_extras=True)
            fields += [(choice, hint, msgspec.UNSET) for choice, hint in choices.items()]
        elif name not in ("self", "progress") and parameter.kind is not parameter.VAR_POSITIONAL:
            fields.append((name, hints[name], *(() if parameter.default is parameter.empty else [parameter.default])))
    return msgspec.defstruct(method.__name__, fields, kw_only=True, forbid_unknown_fields=True)


def takes_progress(method: Callable[..., Any]) -> bool:
    return "progress" in inspect.signature(method).parameters


def convert_arguments(method: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Lenient about spelling, so that 418 and "418" are the same cursor."""
    record = arguments_of(method)
    try:
        converted = msgspec.convert({name: _plain(value) for name, value in given.items()}, record, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.", "")[:300]
        raise invalid(f"{cause}. The arguments are: {', '.join(record.__struct_fields__)}.") from error
    return {name: value for name, value in msgspec.structs.asdict(converted).items() if value is not msgspec.UNSET}


def checked(method: Callable[P, T]) -> Callable[P, T]:
    signature = inspect.signature(method)

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        given = signature.bind(*args, **kwargs).arguments
        leading = [given.pop("self"), *given.pop("sources", ())]
        given |= given.pop("choices", {})
        progress = {"progress": given.pop("progress")} if "progress" in given else {}
        with reporting_io("store"):
            return method(*leading, **progress, **convert_arguments(method, given))

    return call


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
