"""Embedding a video's passages, after it is already searchable by keyword."""

from contextlib import suppress

from vidence.errors import VidenceError
from vidence.evidence.records import video_key
from vidence.ingest.workshop import Workshop
from vidence.models.bert import prepare_text_model, text_model
from vidence.search.passages import lanes
from vidence.search.vectors import encode_vectors, stored_vectors, text_key
from vidence.settings import Settings

_PASSAGES_A_CHECKPOINT = 1000


def embed_video(workshop: Workshop, video_id: str) -> None:
    """Does only what is missing. Without the model, the video's state says so and keyword search still works."""
    store, settings = workshop.store, workshop.settings
    if not (name := settings.embedding_model):
        with store.edit(video_id) as edit:
            if edit.manifest.capabilities["embeddings"].state != "available":
                edit.set_state("embeddings", "not_requested", "No embedding model is set.")
        return
    evidence = workshop.load(video_id)
    done = stored_vectors(store.folder(video_key(video_id)), evidence.manifest, name)
    texts = dict.fromkeys(lane.text(passage) for lane in lanes(evidence) for passage in lane.passages)
    missing = [text for text in texts if text_key(text) not in done]
    for first in range(0, len(missing) or 1, _PASSAGES_A_CHECKPOINT):
        batch = missing[first : first + _PASSAGES_A_CHECKPOINT]
        try:
            vectors = text_model(name, settings.models).run(batch, workshop.workers) if batch else None
        except VidenceError as error:
            with store.edit(video_id) as edit:
                edit.set_state("embeddings", "error", error.message)
            raise
        with store.edit(video_id) as edit:
            if vectors is not None:
                edit.add_vectors(name, encode_vectors(batch, vectors))
            if first + len(batch) == len(missing) and edit.manifest.tracks == evidence.manifest.tracks:
                edit.set_state("embeddings", *(("available", name) if texts else ("absent", "There is no text.")))


def fetch_search_models(settings: Settings) -> None:
    """A search never downloads anything, so ingest gets its models ready. It can do without either."""
    if not settings.embedding_model:
        return
    with suppress(VidenceError):
        for name in filter(None, [settings.embedding_model, settings.rerank_model]):
            prepare_text_model(name, settings.models)
