"""Prometheus metrics. Every label takes its values from a fixed list."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from vidence.jobs.records import Status
from vidence.library import Library

_SIZES = {
    "videos": "Videos in the library",
    "hours": "Hours of video in the library",
    "catalog_bytes": "Size of the search catalog",
    "cached_media_bytes": "Fetched media held by this process",
}


class Metrics:
    def __init__(self, library: Library) -> None:
        self._library = library
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._calls = Counter("vidence_tool_calls", "Tool calls", ["tool", "outcome"], registry=registry)
        buckets = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 60)
        self._seconds = Histogram(
            "vidence_tool_seconds", "Length of calls", ["tool"], registry=registry, buckets=buckets
        )
        self._refusals = Counter("vidence_http_refusals", "Requests turned away", ["status"], registry=registry)
        self._jobs = Gauge("vidence_jobs", "Jobs on record", ["status"], registry=registry)
        self._ready = Gauge("vidence_ready", "Whether the library can be used", registry=registry)
        self._sizes = {name: Gauge(f"vidence_{name}", about, registry=registry) for name, about in _SIZES.items()}

    def observe(self, tool: str, outcome: str, seconds: float) -> None:
        self._calls.labels(tool, outcome).inc()
        self._seconds.labels(tool).observe(seconds)

    def refused(self, status: int) -> None:
        self._refusals.labels(status).inc()

    def exposition(self) -> bytes:
        health = self._library.health()
        self._ready.set(health.ready)
        if health.metrics:
            for status in get_args(Status):
                self._jobs.labels(status).set(health.metrics.jobs.get(status, 0))
            for name, gauge in self._sizes.items():
                gauge.set(getattr(health.metrics, name))
        return generate_latest(self._registry)
