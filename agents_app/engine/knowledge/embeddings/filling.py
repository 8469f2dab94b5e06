"""Gathers the vectors of one release's passages: first from the cache, and the rest from the provider."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import SystemRandom

import numpy as np
from numpy.typing import NDArray

from agents_app.engine.knowledge.embeddings.cache import Block, VectorCache, key_of
from agents_app.engine.knowledge.embeddings.embedder import Embedder, EmbeddingsUnavailable, Vectors
from agents_app.engine.knowledge.embeddings.health import Health

#: The most passages in one block, and so the most work that a kill can lose.
BLOCK_ROWS = 256

_random = SystemRandom()


@dataclass(frozen=True, slots=True)
class PassageVectors:
    blocks: Sequence[Block]
    #: Each passage's row, counting through all the blocks. -1 for a passage that is not embedded.
    rows: NDArray[np.intp]

    @property
    def dimensions(self) -> int | None:
        return int(self.blocks[0].vectors.shape[1]) if self.blocks else None

    def cosines(self, query: Vectors) -> Vectors:
        for_row_minus_one = np.zeros(1, np.float32)
        return np.concatenate([*(block.vectors @ query for block in self.blocks), for_row_minus_one])[
            self.rows
        ]


class Filling:
    """Work in progress. One thread at a time may use it."""

    def __init__(self, texts: Sequence[str | None], embedder: Embedder, health: Health, folder: Path) -> None:
        self._texts, self._embedder, self._health, self._folder = texts, embedder, health, folder
        self._keys = [key_of(text) if text and not text.isspace() else None for text in texts]
        self._cache: VectorCache | None = None
        self._start_again()

    def _start_again(self) -> None:
        self._missing = {key: text for key, text in zip(self._keys, self._texts, strict=True) if key and text}
        self._blocks: list[Block] = []
        self._seen: set[str] = set()

    @property
    def left(self) -> int:
        """How many different passages have no vector yet."""
        return len(self._missing)

    async def read_cache(self) -> None:
        """Take what the cache has gained since the last call, perhaps from another process."""
        cache = await self._open_cache()
        if self._blocks and self._health.dimensions not in (None, self._dimensions):
            self._start_again()  # Another model now answers to the name.
        names = cache.names(self._health.dimensions or self._dimensions)
        keys = {name: cache.keys(name) for name in names if name not in self._seen}
        self._seen.update(keys)
        loose: dict[bytes, Vectors] = {}
        share_wanted = {name: len(self._wanted(keys[name])) / len(keys[name]) for name in keys if keys[name]}
        for name in sorted(share_wanted, key=share_wanted.__getitem__, reverse=True):
            if not (wanted := self._wanted(keys[name])) or (block := cache.load(name)) is None:
                continue
            if len(wanted) * 2 >= len(block.keys):
                self._add(block)
                continue
            # Most of this block is out of date. Copying the rest lets it leave the memory and the cache.
            for row in wanted:
                loose[block.keys[row]] = block.vectors[row].copy()
                del self._missing[block.keys[row]]
        items = iter(loose.items())
        while some := dict(islice(items, BLOCK_ROWS)):
            self._add(cache.save(list(some), np.array(list(some.values()))))

    async def embed_some(self, batch_size: int) -> None:
        """Embed up to a block of the missing passages. What is done before a failure is kept."""
        cache = await self._open_cache()
        # Replicas that start together begin at different places, and then read each other's blocks.
        start = _random.randrange(0, self.left, BLOCK_ROWS)
        keys = list(islice(self._missing, start, start + BLOCK_ROWS))
        rows: list[Vectors] = []
        try:
            for at in range(0, len(keys), batch_size):
                texts = [self._missing[key] for key in keys[at : at + batch_size]]
                vectors = await self._embedder.embed_passages(texts)
                size = len(rows[0]) if rows else self._dimensions
                self._health.dimensions = vectors.shape[1]
                if size not in (None, vectors.shape[1]):
                    raise EmbeddingsUnavailable(changed_size(size, vectors.shape[1]))
                rows.extend(vectors)
        finally:
            if rows:
                self._add(cache.save(keys[: len(rows)], np.array(rows)))

    async def finish(self) -> PassageVectors:
        (await self._open_cache()).prune()
        held = (key for block in self._blocks for key in block.keys)
        row_of: dict[bytes | None, int] = {key: row for row, key in enumerate(held)}
        return PassageVectors(self._blocks, np.array([row_of.get(key, -1) for key in self._keys], np.intp))

    async def _open_cache(self) -> VectorCache:
        if self._cache is None:
            self._cache = VectorCache(self._folder, await self._embedder.identity())
        return self._cache

    @property
    def _dimensions(self) -> int | None:
        return int(self._blocks[0].vectors.shape[1]) if self._blocks else None

    def _wanted(self, keys: Iterable[bytes]) -> list[int]:
        return [row for row, key in enumerate(keys) if key in self._missing]

    def _add(self, block: Block) -> None:
        self._blocks.append(block)
        self._seen.add(block.name)
        for key in block.keys:
            self._missing.pop(key, None)


def changed_size(before: int | None, after: int) -> str:
    return f"The model's vectors changed from {before} numbers to {after}, so passages are embedded again."
