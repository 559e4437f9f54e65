"""Search results as one HTML file that needs nothing else, and runs nothing."""

import base64
from datetime import date
from html import escape
from importlib.resources import files
from string import Template

from vidence.evidence.records import VERBS
from vidence.ingest.stills import still
from vidence.ingest.workshop import Workshop
from vidence.search.marks import marked
from vidence.search.moments import Moment, Quote
from vidence.search.searcher import SearchReply

_CONFIDENCE = {
    "strong": "Confidence is strong.",
    "weak": "Confidence is weak: these moments may not answer it.",
    "none": "Nothing was found.",
}


def report(workshop: Workshop, query: str, reply: SearchReply) -> str:
    searched = reply.searched
    summary = [
        _CONFIDENCE[reply.confidence],
        f"These are {len(reply.moments)} of {reply.total} occurrences." if reply.total else "",
        f"Videos searched: {searched.videos}.",
        *(f"Not searched: {s.capability} ({s.state}) in {s.videos}.".replace("_", " ") for s in searched.missing),
        *reply.notes,
    ]
    page = Template((files(__package__) / "report.html").read_text("utf-8"))
    moments = "\n".join(_moment(workshop, query, moment) for moment in reply.moments)
    return page.substitute(query=escape(query), summary=escape(" ".join(summary)), moments=moments, date=date.today())


def _moment(workshop: Workshop, query: str, moment: Moment) -> str:
    jpeg = still(workshop, workshop.load(moment.video), moment.pictured_seconds, 640)
    frame = (
        f'<img alt="The picture at this moment" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
        if jpeg
        else ""
    )
    cited = f'<a href="{escape(moment.link)}">{moment.citation}</a>' if moment.link else moment.citation
    heading = escape(moment.title + (f" › {moment.chapter}" if moment.chapter else ""))
    quotes = "".join(_quote(query, quote) for quote in moment.quotes)
    return (
        f"<article>{frame}<div><h2>{cited} {heading}</h2>{quotes}<small>{escape(moment.video)}</small></div></article>"
    )


def _quote(query: str, quote: Quote) -> str:
    words = "".join(f"<mark>{escape(run)}</mark>" if hit else escape(run) for run, hit in marked(quote.text, query))
    source = escape(" · ".join(filter(None, [quote.speaker, quote.citation, quote.origin, " ".join(quote.ids)])))
    return f"<blockquote><b>{VERBS[quote.kind]}</b> <span>{words}</span><small>{source}</small></blockquote>"
