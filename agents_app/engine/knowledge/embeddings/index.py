"""`VectorIndex`: how close in meaning a query is to each of a release's passages."""

import asyncio
import logging
import math
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agents_app.engine.bridge.deadlines import time_left
from agents_app.engine.knowledge.embeddings.embedder import (
    Embedder,
    EmbeddingsUnavailable,
    TextRefused,
    Vectors,
)
from agents_app.engine.knowledge.embeddings.filling import BLOCK_ROWS, Filling, PassageVectors, changed_size
from agents_app.engine.knowledge.embeddings.health import Health
from agents_app.engine.knowledge.front_matter import Audience
from agents_app.engine.knowledge.search.query import MAX_QUERY_CHARS
from agents_app.engine.offload import offload

logger = logging.getLogger(__name__)

#: What is embedded in order to see whether a provider works.
PROBE = "Is this service available?"
_NOT_READY = "The articles are still being embedded."


@dataclass(frozen=True)
class Embeddings:
    """A workspace's `knowledge.embeddings` setting, ready for use."""

    embedder: Embedder
    health: Health
    #: Only articles for these audiences may be embedded. `staff` articles never leave for a provider.
    audiences: frozenset[Audience]
    batch_size: int
    cache_folder: Path


class VectorIndex:
    def __init__(self, texts: Sequence[str | None], embeddings: Embeddings) -> None:
        """Embed each text. Pass None for a passage whose audience is not in `embeddings.audiences`.

        This waits until the index is ready, the provider is down, or the caller's `bridge.deadline` is over.
        Whatever is left is then done in the background. It never raises for a provider's fault.
        """
        self._size, self._embedder, self._health = len(texts), embeddings.embedder, embeddings.health
        self._worker = _Worker(texts, embeddings)
        weakref.finalize(self, self._worker.stopped.set)
        self._worker.start()
        if not self._health.is_known_to_be_down():
            seconds = time_left()
            self._worker.settled.wait(None if math.isinf(seconds) else seconds)

    @property
    def fault(self) -> str:
        """Why `similarities` would fail at once. Empty if the index is ready."""
        return self._worker.fault

    def take_alert(self) -> str | None:
        """The text of an `embeddings_down` alert, if one is due. Never call it for a rehearsal."""
        if self._health.fault:
            self._worker.start()  # The index that met the outage may be gone, and its worker with it.
        return self._health.take_alert()

    async def similarities(self, masked_query: str) -> Vectors:
        """One cosine for each text, in their order, and 0 for a None. Raises `EmbeddingsUnavailable`."""
        vectors = self._worker.vectors
        if vectors is None or self._health.fault:
            self._worker.start()
            raise EmbeddingsUnavailable(self._health.fault or _NOT_READY)
        text = masked_query.strip()[:MAX_QUERY_CHARS]
        if not text or not vectors.blocks:
            return np.zeros(self._size, np.float32)
        try:
            (query,) = await self._embedder.embed_query(text)
            self._health.dimensions = len(query)
            if len(query) != vectors.dimensions:
                self._worker.vectors = None
                raise EmbeddingsUnavailable(changed_size(vectors.dimensions, len(query)))
        except TextRefused:
            raise
        except EmbeddingsUnavailable as error:
            self._health.failed(str(error))
            self._worker.start()
            raise
        return await offload(lambda: vectors.cosines(query), size=self._size)


class _Worker:
    """Fills one index, and tries a failed provider again, so that no search has to.

    It has a thread and an event loop of its own, but only while there is such work. It holds no reference to
    its index, which can therefore be freed while it runs.
    """

    def __init__(self, texts: Sequence[str | None], embeddings: Embeddings) -> None:
        self.vectors: PassageVectors | None = None
        #: Set once the vectors are ready or the provider has failed.
        self.settled = threading.Event()
        self.stopped = threading.Event()
        self._texts, self._embeddings, self._health = texts, embeddings, embeddings.health
        self._filling: Filling | None = None
        self._lock = threading.Lock()
        self._is_running = False

    @property
    def fault(self) -> str:
        return self._health.fault or (_NOT_READY if self.vectors is None else "")

    def start(self) -> None:
        with self._lock:
            if not self._is_running:
                threading.Thread(target=self._run, name="zolva-embeddings", daemon=True).start()
                self._is_running = True

    def _run(self) -> None:
        while True:
            try:
                asyncio.run(self._step())
            except EmbeddingsUnavailable as error:
                self._health.failed(str(error))
            except Exception as error:
                self._health.failed(f"Embedding the articles raised {type(error).__name__}.")
            if self.vectors is not None or self._health.fault:
                self.settled.set()
            with self._lock:
                if not self.fault:
                    self._is_running = False
                    return
            if self.stopped.wait(self._health.seconds_to_retry()):
                return

    async def _step(self) -> None:
        embeddings, health = self._embeddings, self._health
        if self.vectors is None:
            if self._filling is None:
                self._filling = Filling(self._texts, embeddings.embedder, health, embeddings.cache_folder)
            await self._fill(self._filling)
        if self.vectors is not None and health.fault and not health.seconds_to_retry():
            with suppress(TextRefused):
                await embeddings.embedder.embed_query(PROBE)
            health.recovered()

    async def _fill(self, filling: Filling) -> None:
        await filling.read_cache()
        if filling.left:
            with self._health.embedding:
                await filling.read_cache()  # Another index may have embedded them while this one waited.
                if filling.left and not self._health.seconds_to_retry():
                    if filling.left > BLOCK_ROWS:
                        logger.info("Embedding the articles: %d passages are left", filling.left)
                    await filling.embed_some(self._embeddings.batch_size)
                    self._health.recovered()
        if not filling.left:
            self.vectors, self._filling = await filling.finish(), None
