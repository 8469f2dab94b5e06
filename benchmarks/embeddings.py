"""What embeddings cost: the local model's speed, and a change and a restart with 30,000 passages.

Run `python -m benchmarks.embeddings`. It downloads all-MiniLM-L6-v2. The large index uses random vectors of
that model's size, since only the cache and the scoring are timed there.
"""

import asyncio
import gc
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from agents_app.engine.config.knowledge_schema import EmbeddingsConfig
from agents_app.engine.knowledge.embeddings.embedder import unit_vectors
from agents_app.engine.knowledge.embeddings.health import Health
from agents_app.engine.knowledge.embeddings.index import Embeddings, VectorIndex
from agents_app.engine.knowledge.embeddings.local import LocalEmbedder
from agents_app.engine.knowledge.scope import FOR_MODELS

MODEL = "Xenova/all-MiniLM-L6-v2"
PASSAGES, DIMENSIONS = 30_000, 384
#: About 100 words.
TEXT = (
    "A transfer abroad reaches most banks within two working days, and its fee depends on the currency. " * 6
)


class RandomEmbedder:
    embedded = 0

    async def identity(self):
        return "random"

    async def embed_passages(self, texts):
        self.embedded += len(texts)
        return unit_vectors(np.random.default_rng().normal(size=(len(texts), DIMENSIONS)), len(texts))

    async def embed_query(self, text):
        return unit_vectors([np.ones(DIMENSIONS)], 1)


def build(what, texts, embedder, folder):
    process = psutil.Process()
    memory, began = process.memory_info().rss, time.perf_counter()
    index = VectorIndex(texts, Embeddings(embedder, Health(), FOR_MODELS, 32, folder))
    seconds, grown = time.perf_counter() - began, process.memory_info().rss - memory
    assert not index.fault, index.fault
    print(f"{what}: {seconds:.2f} s, {grown / 1e6:+.0f} MB")
    return index


async def time_queries(what, index):
    times = []
    for _ in range(200):
        began = time.perf_counter()
        await index.similarities("How long does a payment to Spain take?")
        times.append((time.perf_counter() - began) * 1000)
    print(f"{what}: median {np.median(times):.1f} ms, p95 {np.percentile(times, 95):.1f} ms")


def main(folder):
    texts = [f"Article {number}\n\n{TEXT}" for number in range(PASSAGES)]
    embedder = RandomEmbedder()
    first = build(f"Caching {PASSAGES:,} passages", texts, embedder, folder)
    print(f"The cache: {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.0f} MB")
    asyncio.run(time_queries("Scoring them", first))
    changed = build("Changing one", ["Reworded", *texts[1:]], embedder, folder)
    del first, changed
    gc.collect()
    build("Reading them from the cache", texts, embedder, folder)
    assert embedder.embedded == PASSAGES + 1

    model = LocalEmbedder(EmbeddingsConfig(provider="local", name=MODEL), MODEL)
    build(f"Loading {MODEL}", texts[:1], model, folder)
    asyncio.run(
        time_queries("Embedding a query", build("Embedding 500 passages", texts[:500], model, folder))
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
