"""The arguments of `Library`'s methods. Checks, MCP schemas and the reference all come from these annotations."""

import inspect
import os
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

import msgspec
from msgspec import Meta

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
Limit = Annotated[int, Meta(ge=1, le=50, description="How many to return")]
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


@cache
def arguments_of(method: Callable[..., Any]) -> type[msgspec.Struct]:
    """A method's parameters as a record type, leaving out those that cannot be data."""
    hints = get_type_hints(inspect.unwrap(method), include_extras=True)
    fields = [
        (name, hints[name]) if parameter.default is parameter.empty else (name, hints[name], parameter.default)
        for name, parameter in inspect.signature(method).parameters.items()
        if name not in ("self", "progress")
    ]
    return msgspec.defstruct(method.__name__, fields, kw_only=True, forbid_unknown_fields=True)


def convert_arguments(method: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Lenient about spelling, so that 418 and "418" are the same cursor."""
    record = arguments_of(method)
    try:
        return msgspec.structs.asdict(msgspec.convert({k: _plain(v) for k, v in given.items()}, record, strict=False))
    except msgspec.ValidationError as error:
        raise invalid(
            f"{error}. The arguments are: {', '.join(record.__struct_fields__)}.".replace("$.", "")
        ) from error


def checked(method: Callable[P, T]) -> Callable[P, T]:
    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        given = inspect.signature(method).bind(*args, **kwargs).arguments
        others = {name: given.pop(name) for name in ("self", "progress") if name in given}
        with reporting_io("store"):
            return method(**others, **convert_arguments(method, given))  # type: ignore[call-arg]

    return call


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
