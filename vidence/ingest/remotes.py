"""Remote videos that were used lately, so that the next look at one needs no visit to its page."""

import threading
from typing import TYPE_CHECKING

from vidence.evidence.records import video_key
from vidence.guard import Guard

if TYPE_CHECKING:
    from vidence.sources.remote import RemoteMedia

_MOST_VIDEOS = 32


class Remotes:
    """Their media can be fetched again, so the least recently used is let go. No evidence is ever kept here."""

    def __init__(self, most_bytes: float) -> None:
        self._most_bytes = most_bytes
        self._held: dict[tuple[str, bool], RemoteMedia] = {}
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return sum(remote.size for remote in list(self._held.values()))

    def get(self, video_id: str, guard: Guard) -> "RemoteMedia | None":
        return self._held.get((video_key(video_id), guard.public_only))

    def put(self, video_id: str, guard: Guard, remote: "RemoteMedia") -> None:
        """Call it again after fetching, which is when the size changes."""
        with self._lock:
            name = video_key(video_id), guard.public_only
            self._held.pop(name, None)
            self._held[name] = remote
            if len(self._held) > _MOST_VIDEOS:
                del self._held[next(iter(self._held))]
            for oldest in self._held.values():
                if self.size > self._most_bytes:
                    oldest.drop_downloads()

    def forget(self, keys: list[str]) -> None:
        with self._lock:
            self._held = {name: remote for name, remote in self._held.items() if name[0] not in keys}
