"""What a provider of embeddings must do."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class EmbeddingsUnavailable(Exception):
    """Search must go on by keywords alone. The message is safe to show and to store."""


class TextRefused(EmbeddingsUnavailable):
    """The provider works, but will not embed this text."""


class Embedder(Protocol):
    """The `embed` methods return what `unit_vectors` does. Any method may raise `EmbeddingsUnavailable`."""

    async def identity(self) -> str:
        """Everything but the text that decides a passage's vector."""

    async def embed_passages(self, texts: Sequence[str]) -> Vectors: ...

    async def embed_query(self, text: str) -> Vectors: ...


def unit_vectors(rows: Sequence[Sequence[float] | Vectors], expected: int) -> Vectors:
    """Check a model's answer, and scale each row to length 1, so that a dot product is a cosine."""
    if len(rows) != expected:
        raise EmbeddingsUnavailable(f"The model gave {len(rows)} vector(s) for {expected} text(s).")
    if len({len(row) for row in rows}) != 1:
        raise EmbeddingsUnavailable("The model gave vectors of different sizes.")
    vectors = np.array(rows, dtype=np.float64)
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and vectors.size):
        raise EmbeddingsUnavailable("The model gave a vector that is empty, or not finite.")
    # Some models give zeros for a text in which they know no word. Such a passage is found by keywords.
    if not lengths.any():
        raise TextRefused("The model gave only vectors that are all zeros.")
    units: Vectors = (vectors / np.where(lengths, lengths, 1)).astype(np.float32)
    return units
