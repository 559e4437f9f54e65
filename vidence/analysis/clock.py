"""A deadline that covers everything, also calls that cannot be interrupted."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from vidence.errors import VidenceError
from vidence.progress import Progress, Reporter

T = TypeVar("T")

_POLL_SECONDS = 0.1


class _Abandoned(BaseException):
    """Ends work whose time is up. It is no Exception, so that nothing records it as the video's failure."""


class Clock:
    def __init__(self, seconds: float, report: Reporter) -> None:
        self.seconds, self._report = seconds, report
        self._began = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return max(0.0, self.seconds - self.elapsed)

    def allow(self, seconds: float) -> None:
        """A video's length may call for a deeper look than was first thought. A clock that was stopped stays so."""
        self.seconds = max(self.seconds, seconds) if self.left else self.seconds

    def stop(self) -> None:
        self.seconds = min(self.seconds, self.elapsed)

    def tick(self, stage: str) -> None:
        """Raises if the caller has cancelled."""
        self._report(Progress("analysis", stage, min(0.99, self.elapsed / self.seconds)))

    def timeout(self, stage: str) -> VidenceError:
        message = (
            f"Time ran out ({self.seconds:g} s) while {stage}. What was read is kept, so asking again goes on from "
            "there; or raise the depth, or ingest the video first."
        )
        return VidenceError("timeout", "analysis", message, retry=True)

    def run(self, stage: str, work: Callable[[Reporter], T], share: float = 1.0) -> T:
        """Give `work` this share of the time that is left. Its reporter tells it to stop."""
        allowed = share * self.left
        until, grace = time.monotonic() + allowed, min(3.0, allowed / 5)
        stop, outcome = threading.Event(), Future[T]()

        def report(_: Progress) -> None:
            if stop.is_set():
                raise _Abandoned

        def run() -> None:
            try:
                outcome.set_result(work(report))
            except BaseException as error:
                outcome.set_exception(error)

        if not allowed:
            raise self.timeout(stage)
        threading.Thread(target=run, name=stage, daemon=True).start()
        try:
            while not outcome.done() and time.monotonic() < until and self.left:
                self.tick(stage)
                if time.monotonic() > until - grace:  # early enough for it to save what it has
                    stop.set()
                wait([outcome], min(_POLL_SECONDS, max(0.0, until - time.monotonic())))
        finally:
            stop.set()
        if not outcome.done() or isinstance(outcome.exception(), _Abandoned):
            raise self.timeout(stage)
        return outcome.result()
