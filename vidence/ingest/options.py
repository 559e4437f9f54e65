"""What an ingest is asked to do. It is plain data, so that a job can store it."""

import math

import msgspec

from vidence.depth import LIMITS, Level, Limits
from vidence.errors import invalid
from vidence.evidence.ranges import Range
from vidence.languages import require_language
from vidence.sources.quality import Quality, parse_quality


class Options(msgspec.Struct, frozen=True):
    model: str
    language: str | None = None
    speech: bool = True
    force_speech: bool = False
    screen: bool = True
    embed: bool = True
    tags: list[str] = []
    start_seconds: float = 0.0
    end_seconds: float | None = None
    captions: bool = True
    comments: bool = False
    translate: bool = False
    quality: str | None = None
    strict_quality: bool = False
    limit: int = 50
    live_seconds: float | None = None
    depth: Level = "intelligence"
    single: bool = False
    """A list of videos is refused."""

    @property
    def window(self) -> Range:
        return self.start_seconds, math.inf if self.end_seconds is None else self.end_seconds

    @property
    def is_whole(self) -> bool:
        return self.window == (0, math.inf)

    @property
    def limits(self) -> Limits:
        return LIMITS[self.depth]

    @property
    def wanted_quality(self) -> Quality | None:
        return parse_quality(self.quality)

    def checked(self) -> "Options":
        """In the one spelling that makes equal requests equal."""
        from vidence.models.whisper import whisper_name

        if self.force_speech and not self.speech:
            raise invalid("Speech recognition cannot be both forced and turned off.")
        if self.translate and not self.language:
            raise invalid("Say which language to translate into.")
        if self.strict_quality and not self.quality:
            raise invalid("Say which quality to insist on.")
        if self.start_seconds == self.end_seconds:
            raise invalid("The range is empty. Give an end that is after its start.")
        return msgspec.structs.replace(
            self,
            model=whisper_name(self.model),
            language=require_language(self.language),
            quality=self.quality and str(self.wanted_quality),
        )
