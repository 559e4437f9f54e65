"""Replies about sources, jobs, analyses and health, as text for people."""

from collections.abc import Iterator

from vidence.analysis.results import Analysis, AnalysisBatch, Comparison, Inquiry, Item, Topic
from vidence.cli.render import labelled, moment_lines, render, size
from vidence.depth import Decision
from vidence.evidence.records import VERBS
from vidence.exporting.files import ExportReply
from vidence.ingest.probing import ProbeReply
from vidence.ingest.workshop import IngestReply
from vidence.jobs.records import ACTIVE, JobReply, JobsReply, JobSummary
from vidence.operations.doctor import DoctorReply
from vidence.operations.health import HealthReply
from vidence.timecodes import clock


@render.register
def _probe(reply: ProbeReply) -> Iterator[str]:
    yield f"{reply.title}  ({reply.video or reply.kind})" + "  in the library" * reply.in_library
    length = clock(reply.duration_seconds) if reply.duration_seconds else None
    facts: dict[str, list[str | None]] = {
        "about": [length, reply.uploader, reply.date, reply.language, reply.url],
        "captions": [
            *(f"{track.language or 'unknown language'} ({track.origin})" for track in reply.captions),
            f"{reply.machine_translations} machine translations" if reply.machine_translations else None,
        ],
        "sound": [*reply.sound_languages],
        "picture": [*reply.qualities],
    }
    yield from (f"  {name}: {', '.join(filter(None, found))}" for name, found in facts.items() if any(found))
    yield from (f"  {chapter}" for chapter in reply.chapters)
    for part in reply.parts:
        yield "  " + "  ".join(
            filter(None, [part.source, clock(part.duration_seconds) if part.duration_seconds else "", part.title])
        )
    yield from reply.notes


@render.register
def _jobs(reply: JobsReply) -> Iterator[str]:
    yield from (f"{_job_line(job)}  {job.submitted}  {', '.join(job.sources)}" for job in reply.jobs)
    yield from ["No jobs."] * (not reply.jobs)
    if reply.next_cursor:
        yield f"Go on with --cursor {reply.next_cursor}."


@render.register
def _job(reply: JobReply) -> Iterator[str]:
    yield _job_line(reply)
    yield from render(reply.result or IngestReply(reply.videos, []))
    yield from (f"{failure.source}: {failure.message}" for failure in reply.errors)
    yield from [reply.error["message"]] if reply.error else reply.notes
    if reply.next_cursor:
        yield f"Go on with --cursor {reply.next_cursor}."


@render.register
def _analysis(reply: Analysis) -> Iterator[str]:
    yield f"{reply.video.title}  ({reply.video.id})" if reply.video else reply.request.source
    if reply.examined:
        yield "Examined " + ", ".join(part.citation + " coarsely" * (part.how == "coarse") for part in reply.examined)
    yield from (f"  {line}" for line in reply.outline)
    yield from _items(reply.evidence)
    if reply.processing.provider:
        yield f"\n{reply.analysis}\n"
    for finding in reply.findings:
        quote = f"  Quote: {finding.quote.verdict.replace('_', ' ')}." if finding.quote else ""
        yield f"- {finding.citation or ''} {finding.statement}  (unverified){quote}"
    yield from (f"Warning: {warning}" for warning in reply.warnings)
    yield from (f"Error: {error['message']}" for error in reply.errors)
    yield from _ending(reply.status, reply.depth)


@render.register
def _batch(reply: AnalysisBatch) -> Iterator[str]:
    for result in reply.results:
        yield from (*render(result), "")
    yield from _ending(reply.status, reply.depth)


@render.register
def _comparison(reply: Comparison) -> Iterator[str]:
    titles = {video.id: video.title for video in reply.videos}

    def topics(found: list[Topic]) -> Iterator[str]:
        for topic in found:
            yield f"  {topic.topic}"
            yield from (
                f"    {m.citation} {titles[m.video]} ×{m.count}: {' '.join(m.text.split())}" for m in topic.mentions
            )

    for side in reply.sides:
        yield f"== {side.title}: {side.verdict.replace('_', ' ')}" + "".join(f"; {lack}" for lack in side.missing)
        yield from (line for moment in side.moments for line in moment_lines(moment))
    if not reply.sides:
        yield from ["Shared", *topics(reply.shared)] if reply.shared else ["They share no topic."]
    for video, found in reply.particular.items():
        yield from (f"Only in {titles[video]}", *topics(found))
    yield from reply.notes


@render.register
def _inquiry(reply: Inquiry) -> Iterator[str]:
    for number, step in enumerate(reply.steps, 1):
        outcome = f" {step.error['message']}" if step.error else ""
        yield f"{number}. {step.action} {step.target}: {step.detail}  ({step.status}){outcome}"
    for lead in reply.leads:
        yield f"\n{lead.video.title}  ({lead.video.id})  confidence {lead.confidence}"
        yield from _items(lead.evidence)
    yield from ("", *render(reply.comparison)) if reply.comparison else ()
    yield from (f"Warning: {warning}" for warning in reply.warnings)
    yield from _ending(reply.status, reply.depth)


@render.register
def _export(reply: ExportReply) -> Iterator[str]:
    if reply.text is None:
        yield from (*(f"Saved {path}" for path in reply.files), *reply.notes)
    else:
        yield reply.text.removesuffix("\n")


@render.register
def _doctor(reply: DoctorReply) -> Iterator[str]:
    for check in reply.checks:
        yield f"{check.state:8} {check.name}: {check.detail}"
        yield from [f"         {check.remedy}"] * bool(check.remedy)


@render.register
def _health(reply: HealthReply) -> Iterator[str]:
    yield f"Vidence {reply.version} is {'ready' if reply.ready else 'not ready'}."
    yield from render(DoctorReply(reply.ready, reply.checks))
    if metrics := reply.metrics:
        jobs = ", ".join(f"{count} {status}" for status, count in metrics.jobs.items()) or "none"
        yield f"{metrics.hours:g} hours, a catalog of {size(metrics.catalog_bytes)}. Jobs: {jobs}."
    yield from (
        f"{e.time} {e.actor:6} {e.action:22} {e.outcome:10} {e.seconds:7.2f} s {e.job or e.video or ''}"
        for e in reply.audit
    )


def _job_line(job: JobSummary) -> str:
    return f"{job.job}  {job.status}" + f"  {job.stage} {job.progress:.0%}" * bool(job.stage and job.status in ACTIVE)


def _items(items: list[Item]) -> Iterator[str]:
    yield from (labelled(f"{item.citation or '':13} {VERBS[item.kind]:6} ", item.text or item.id) for item in items)


def _ending(status: str, depth: Decision | None) -> Iterator[str]:
    yield f"{status.capitalize()}." + (f" Depth {depth.depth}: {depth.reason}." if depth else "")
    yield from (f"Missing: {lack}." for lack in (depth.missing if depth else ()))
