"""How long work tells its caller where it is."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    subject: str
    stage: str
    fraction: float


Reporter = Callable[[Progress], None]
"""May be called from any thread. An exception raised here stops the work."""


def unreported(progress: Progress) -> None:
    pass
