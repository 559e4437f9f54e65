"""Speech recognition over a whole file, streamed, with every core busy."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from threading import Semaphore
from typing import NamedTuple

from vidence.evidence.ranges import Range
from vidence.evidence.records import Record
from vidence.indexers.speech.checks import before_any_loop, find_lost_speech, is_made_up
from vidence.indexers.speech.cues import in_simplified, to_cues
from vidence.indexers.speech.whisper import Encoded, Whisper
from vidence.indexers.speech.windows import WINDOW_STEPS, Window, packed

_SURE_OF_LANGUAGE = 0.9
_RETRY_STEPS = (WINDOW_STEPS, WINDOW_STEPS // 6)
"""The last try takes a few seconds at a time: slow, but Whisper cannot lose its place in so little."""

Lost = tuple[Window, str]
"""Speech that no cue covers, and its language."""


class Heard(NamedTuple):
    """One batch's result. Batches come in time order."""

    cues: list[Record]
    unclear: list[Range]
    """Voice that gave no believable words, however it was decoded."""
    until_seconds: float
    language: str
    """The commonest so far."""


class Recogniser:
    def __init__(self, whisper: Whisper, language: str | None, workers: int) -> None:
        self._whisper, self._language, self._workers = whisper, language, workers
        self._core = Semaphore(workers)
        """Held while a model runs. One run more than there are cores would gain no time, and take 200 MB."""

    def hear(self, windows: Iterable[Window]) -> Iterator[Heard]:
        # Tasks start in order and wait only for earlier ones. The spare thread works while one waits.
        pool = ThreadPoolExecutor(self._workers + 1, "speech")
        pending: deque[Future[Heard]] = deque()
        votes: Future[Counter[str]] | None = None
        windows = iter(windows)
        try:
            while batch := [
                pool.submit(self._encode, window, self._language)
                for window in islice(windows, self._whisper.batch_size)
            ]:
                votes = pool.submit(_language_votes, batch, votes)
                pending.append(pool.submit(self._hear_batch, batch, votes))
                while pending and (pending[0].done() or len(pending) > self._workers + 1):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _hear_batch(self, encoding: list[Future[Encoded]], votes: Future[Counter[str]]) -> Heard:
        batch = [future.result() for future in encoding]
        usual = votes.result().most_common(1)[0][0]
        until = batch[-1].window.span[1]
        languages = [_language_of(encoded, usual) for encoded in batch]
        found, lost = self._decode(batch, languages, 0)
        for attempt, steps in enumerate(_RETRY_STEPS, 1):
            more, lost = self._retry(lost, attempt, steps)
            found += more
        return Heard(sorted(found, key=lambda cue: cue.span), [window.span for window, _ in lost], until, usual)

    def _retry(self, lost: list[Lost], attempt: int, steps: int) -> tuple[list[Record], list[Lost]]:
        """What is too faint to count as speech by itself is dropped."""
        found: list[Record] = []
        still_lost: list[Lost] = []
        for language in dict.fromkeys(language for _, language in lost):
            windows = packed((window for window, spoken in lost if spoken == language), steps)
            while batch := [self._encode(window, language) for window in islice(windows, self._whisper.batch_size)]:
                cues, passed_over = self._decode(batch, [language] * len(batch), attempt)
                found += cues
                still_lost += passed_over
        return found, still_lost

    def _encode(self, window: Window, language: str | None) -> Encoded:
        with self._core:
            return self._whisper.encode(window, language)

    def _decode(self, batch: list[Encoded], languages: list[str], attempt: int) -> tuple[list[Record], list[Lost]]:
        """Cues, and the speech that they leave out."""
        found: list[Record] = []
        lost: list[Lost] = []
        with self._core:
            results = self._whisper.decode(batch, languages, attempt)
        for encoded, language, decoded in zip(batch, languages, results, strict=True):
            words = [] if is_made_up(decoded, encoded.window) else self._whisper.words(encoded, language, decoded)
            words, passed_over = find_lost_speech(before_any_loop(words, encoded.window), encoded.window)
            cues = to_cues(words, encoded.window)
            found += map(in_simplified, cues) if language == "zh" else cues
            lost += [(stretch, language) for stretch in passed_over]
        return found, lost


def spoken_language(whisper: Whisper, windows: list[Window]) -> str:
    with ThreadPoolExecutor() as pool:
        batch = [pool.submit(whisper.encode, window, None) for window in windows]
        return _language_votes(batch, None).most_common(1)[0][0]


def _language_votes(batch: list[Future[Encoded]], earlier: Future[Counter[str]] | None) -> Counter[str]:
    votes = Counter(earlier.result()) if earlier else Counter[str]()
    for encoded in (future.result() for future in batch):
        for language, share in encoded.languages.items():
            votes[language] += round(share * len(encoded.window))
    return votes


def _language_of(encoded: Encoded, usual: str) -> str:
    """Told the wrong language, Whisper translates. So a window that is plainly in another one keeps it."""
    language, share = max(encoded.languages.items(), key=lambda pair: pair[1])
    return language if share > _SURE_OF_LANGUAGE and len(encoded.window) > WINDOW_STEPS / 10 else usual
