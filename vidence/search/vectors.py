"""The stored form of embeddings: 8-bit vectors, each filed under a hash of the text that it stands for.

Filing by text makes embedding resumable, and lets a new track reuse what has not changed.
"""

import hashlib
import io

import numpy as np
from numpy.typing import NDArray

from vidence.evidence.folder import VideoFolder
from vidence.evidence.manifest import Manifest

_KEY_BYTES = 12


def text_key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:_KEY_BYTES]


def encode_vectors(texts: list[str], vectors: NDArray[np.float32]) -> bytes:
    """A NumPy file with a row for each text: its key, then its vector. Only a vector's direction is kept."""
    keys = np.frombuffer(b"".join(map(text_key, texts)), np.int8).reshape(-1, _KEY_BYTES)
    levels = np.rint(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
    content = io.BytesIO()
    np.save(content, np.hstack([keys, levels]))
    return content.getvalue()


def stored_vectors(folder: VideoFolder, manifest: Manifest, model: str) -> dict[bytes, bytes]:
    files = (folder.checked(folder.vectors_path(vectors)) for vectors in manifest.vectors if vectors.model == model)
    rows = (row.tobytes() for content in files for row in np.load(io.BytesIO(content)))
    return {row[:_KEY_BYTES]: row[_KEY_BYTES:] for row in rows}
