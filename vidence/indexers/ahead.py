"""Running a generator in a thread of its own, a bounded distance ahead of its consumer."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_BATCHES = 4


@contextmanager
def ahead(items: Iterator[T], distance: int) -> Iterator[Iterator[T]]:
    """When the block ends the thread has stopped, so whatever the generator reads can be closed."""
    thread = ThreadPoolExecutor(1, "ahead")

    def next_batch() -> list[T]:
        return list(islice(items, max(1, distance // _BATCHES)))

    def consume() -> Iterator[T]:
        while batch := coming.popleft().result():
            coming.append(thread.submit(next_batch))
            yield from batch

    coming = deque(thread.submit(next_batch) for _ in range(_BATCHES))
    try:
        yield consume()
    finally:
        thread.shutdown(cancel_futures=True)
