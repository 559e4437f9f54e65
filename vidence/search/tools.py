"""The models that one search ranks with. A search uses what is on disk, and never downloads."""

from vidence.errors import VidenceError
from vidence.models.bert import text_model
from vidence.models.hub import converted_path
from vidence.search.index import Index
from vidence.search.ranking import WEIGHTS, Tools
from vidence.search.searcher import Method
from vidence.settings import Settings

_BY_MEANING = ("meaning", "reranker")
_ADVICE = "An ingest that runs to its end, or `vidence cache rebuild`, fetches the model and computes them."


def search_tools(index: Index, settings: Settings, workers: int, method: Method) -> tuple[Tools, str | None]:
    """With a note for the reply, when the search has to do with less than was asked for."""
    name, cache = settings.embedding_model, settings.models
    keywords_only = Tools(name)
    if method == "keyword" or (method == "auto" and not (name and index.lanes)):
        return keywords_only, None
    if not (name and index.embedded_lanes(name) and converted_path(name, cache).exists()):
        if method == "semantic":
            raise VidenceError(
                "model_unavailable", "search", f"There are no embeddings to search by meaning. {_ADVICE}"
            )
        return keywords_only, f"Only keywords were used, since embeddings or their model are missing. {_ADVICE}"
    has_reranker = settings.rerank_model and converted_path(settings.rerank_model, cache).exists()
    reranker = text_model(settings.rerank_model, cache) if has_reranker else None
    weights = {signal: weight * (method == "auto" or signal in _BY_MEANING) for signal, weight in WEIGHTS.items()}
    note = "The reranker is not at hand, so the order is rougher." if settings.rerank_model and not reranker else None
    return Tools(name, text_model(name, cache), reranker, workers, weights), note
