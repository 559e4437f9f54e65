"""Searching a workshop's catalog, with whatever models are at hand."""

from collections.abc import Set

from vidence.evidence.records import SPEECH, Kind
from vidence.ingest.workshop import Workshop
from vidence.search.index import Index
from vidence.search.query import Query
from vidence.search.quotes import QuoteReply, verify_quote
from vidence.search.scope import Filters
from vidence.search.searcher import Method, Searcher, SearchReply
from vidence.search.tools import search_tools

_SAID_OR_SHOWN: Set[Kind] = frozenset([*SPEECH, "ocr"])


def search(
    workshop: Workshop, query: Query, filters: Filters, limit: int, method: Method = "auto", choosy: bool = False
) -> SearchReply:
    def run(index: Index) -> SearchReply:
        tools, note = search_tools(index, workshop.settings, workshop.workers, method)
        reply = Searcher(index, filters, tools).best(query, limit, choosy)
        reply.notes += [note] if note else []
        return reply

    return workshop.catalog.read(run)


def occurrences(workshop: Workshop, query: Query, filters: Filters, limit: int, cursor: int) -> SearchReply:
    def run(index: Index) -> SearchReply:
        tools, _ = search_tools(index, workshop.settings, workshop.workers, "keyword")
        return Searcher(index, filters, tools).every(query, limit, cursor)

    return workshop.catalog.read(run)


def check_quote(
    workshop: Workshop, text: str, video: str | None, seconds: float | None, kinds: Set[Kind] = _SAID_OR_SHOWN
) -> QuoteReply:
    model = workshop.settings.embedding_model
    return workshop.catalog.read(
        lambda index: verify_quote(index, text, video, seconds, model, frozenset(kinds or _SAID_OR_SHOWN))
    )
