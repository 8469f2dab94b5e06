"""`VectorIndex`: how close in meaning a query is to each of a release's passages."""

import asyncio
import logging
import math
import threading
import time
import weakref
from collections.abc import Sequence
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
from agents_app.engine.offload import offload

logger = logging.getLogger(__name__)

MAX_QUERY_CHARACTERS = 2000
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
    """A thread of its own fills it, and tries a failed provider again. That ends if the index is dropped."""

    def __init__(self, texts: Sequence[str | None], embeddings: Embeddings) -> None:
        """Embed each text. Pass None for a passage whose audience is not in `embeddings.audiences`.

        This waits until the index is ready, the provider is down, or the caller's `bridge.deadline` is over.
        It never raises for a provider's fault.
        """
        self._texts, self._embeddings, self._health = texts, embeddings, embeddings.health
        self._vectors: PassageVectors | None = None
        self._filling: Filling | None = None
        self._lock = threading.Lock()
        self._is_working = False
        self._settled = threading.Event()
        self._start_work()
        if not self._health.fault:
            seconds = time_left()
            self._settled.wait(None if math.isinf(seconds) else seconds)

    @property
    def fault(self) -> str:
        """Why `similarities` would fail at once. Empty if the index is ready."""
        return self._health.fault or (_NOT_READY if self._vectors is None else "")

    def take_alert(self) -> str | None:
        """The text of an `embeddings_down` alert, if one is due. Never call it for a rehearsal."""
        return self._health.take_alert()

    async def similarities(self, masked_query: str) -> Vectors:
        """One cosine for each text, in their order, and 0 for a None. Raises `EmbeddingsUnavailable`."""
        vectors = self._vectors
        if vectors is None or self._health.fault:
            self._start_work()
            raise EmbeddingsUnavailable(self._health.fault or _NOT_READY)
        text = masked_query.strip()[:MAX_QUERY_CHARACTERS]
        if not text or not vectors.blocks:
            return np.zeros(len(self._texts), np.float32)
        try:
            (query,) = await self._embeddings.embedder.embed_query(text)
            self._health.dimensions = len(query)
            if len(query) != vectors.dimensions:
                self._vectors = None
                raise EmbeddingsUnavailable(changed_size(vectors.dimensions, len(query)))
        except TextRefused:
            raise
        except EmbeddingsUnavailable as error:
            self._health.failed(str(error))
            self._start_work()
            raise
        return await offload(lambda: vectors.cosines(query), size=len(self._texts))

    def _start_work(self) -> None:
        with self._lock:
            if not self._is_working:
                arguments = (weakref.ref(self), self._health)
                threading.Thread(target=_work, args=arguments, name="zolva-embeddings", daemon=True).start()
                self._is_working = True

    def _step(self) -> bool:
        """Do one part of the work. False means that none is left."""
        try:
            asyncio.run(self._advance())
        except EmbeddingsUnavailable as error:
            self._health.failed(str(error))
        except Exception as error:
            self._health.failed(f"Embedding the articles raised {type(error).__name__}.")
        with self._lock:
            self._is_working = is_working = bool(self.fault)
        if self._health.fault or not is_working:
            self._settled.set()
        return is_working

    async def _advance(self) -> None:
        embeddings, health = self._embeddings, self._health
        if self._vectors is None:
            if self._filling is None:
                self._filling = Filling(self._texts, embeddings.embedder, health, embeddings.cache_folder)
            await self._fill(self._filling)
        elif health.fault and not health.seconds_to_retry():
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
            self._vectors, self._filling = await filling.finish(), None


def _work(reference: weakref.ref[VectorIndex], health: Health) -> None:
    while (index := reference()) is not None and index._step():
        del index
        time.sleep(health.seconds_to_retry())
