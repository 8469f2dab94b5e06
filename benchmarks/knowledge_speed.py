"""The speed and memory of knowledge search, over generated articles.

Run: python -m benchmarks.knowledge_speed [ARTICLES]. It needs Linux, for the peak of memory.
Exits 1 if a search takes 20 ms at p95, or the keyword index adds 100 MB at its peak.
"""

import asyncio
import gc
import importlib
import itertools
import random
import re
import sys
import time
from datetime import date
from pathlib import Path
from statistics import quantiles

from agents_app.engine.config import Problems
from agents_app.engine.knowledge.articles import read_article
from agents_app.engine.knowledge.scope import Scope
from agents_app.engine.masking import NoRedaction

VOCABULARY, DIMENSIONS, QUERIES = 60_000, 384, 400
GRAMMAR = ["the", "a", "to", "of", "your", "is", "for", "and", "you", "in", "if", "can", "with", "or"]
ENDINGS = ["", "", "", "s", "ed", "ing"]


class Writer:
    """Made-up words whose frequencies follow Zipf's law. Two words in five are English grammar."""

    def __init__(self):
        self.random = random.Random(1)
        syllables = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
        stems = (
            "".join(self.random.choices(syllables, k=self.random.randint(2, 4))) for _ in range(VOCABULARY)
        )
        self.vocabulary = [stem + self.random.choice(ENDINGS) for stem in stems]
        self.cumulative = list(itertools.accumulate(1 / (rank + 3) for rank in range(VOCABULARY)))

    def words(self, fewest, most):
        count = self.random.randint(fewest, most)
        chosen = self.random.choices(self.vocabulary, cum_weights=self.cumulative, k=count)
        words = (self.random.choice(GRAMMAR) if self.random.random() < 0.4 else word for word in chosen)
        return " ".join(words).capitalize()

    def section(self):
        lines = [f"## {self.words(2, 5)}", "", " ".join(f"{self.words(8, 20)}." for _ in range(3)), ""]
        if self.random.random() < 0.2:
            lines += ["| Service | Fee |", "|---|---|"]
            lines += [f"| {self.words(2, 4)} | ${self.random.randint(1, 5000)} |" for _ in range(10)]
        else:
            lines += [f"- {self.words(5, 12)}" for _ in range(self.random.randint(0, 5))]
        return "\n".join(lines)

    def article(self):
        sections = (self.section() for _ in range(self.random.randint(2, 7)))
        return "\n\n".join([f"# {self.words(3, 8)}", *sections])


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def timed(work):
    """The result, and the seconds on the clock and of the CPU. They differ on a busy machine."""
    clock, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - clock, time.process_time() - cpu


class RandomVectors:
    """Compares as many vectors as a real index does, with the same code. It embeds nothing."""

    def __init__(self, passages):
        import numpy as np

        from agents_app.engine.knowledge.embeddings.cache import Block
        from agents_app.engine.knowledge.embeddings.filling import BLOCK_ROWS, PassageVectors

        self.rows = np.random.default_rng(1).standard_normal((passages, DIMENSIONS), np.float32)
        self.rows /= np.linalg.norm(self.rows, axis=1, keepdims=True)
        blocks = [Block("", [], self.rows[at : at + BLOCK_ROWS]) for at in range(0, passages, BLOCK_ROWS)]
        self.vectors = PassageVectors(blocks, np.arange(passages))

    async def similarities(self, query):
        return self.vectors.cosines(self.rows[len(query) % len(self.rows)])


async def search_times(knowledge, queries):
    """The median and p95 in milliseconds, on the clock and of the CPU."""
    scope, masker = Scope(date(2027, 1, 1), folders=("knowledge",)), NoRedaction().masker({})
    clock, cpu = [], []
    for query in queries:
        started = time.perf_counter(), time.process_time()
        await knowledge.search(query, scope, masker=masker)
        clock.append((time.perf_counter() - started[0]) * 1000)
        cpu.append((time.process_time() - started[1]) * 1000)
    return [quantiles(times, n=20)[at] for times in (clock, cpu) for at in (9, 18)]


def main(count):
    writer = Writer()
    paths = [f"knowledge/{number % 40}/{number}.md" for number in range(count)]
    articles = {path: read_article(path, writer.article(), Problems()) for path in paths}
    print(f"{count} articles, {sum(len(each.text) for each in articles.values()) / 1e6:.1f} MB of text")

    importlib.import_module("agents_app.engine.runtime")  # What a server has loaded without articles.
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes("VmRSS")
    from agents_app.engine.knowledge.knowledge_base import KnowledgeBase  # Its libraries are counted too.

    knowledge, clock, cpu = timed(lambda: KnowledgeBase(articles, {}, ["en"]))
    print(f"First build: {clock:.1f} s ({cpu:.1f} s of CPU)")
    rebuilds = []
    for path in writer.random.sample(paths, 20):
        articles = {**articles, path: read_article(path, writer.article(), Problems())}
        knowledge, *seconds = timed(lambda articles=articles: KnowledgeBase(articles, {}, ["en"]))
        rebuilds.append(seconds)
    print("After a change to one article, slowest of 20: {:.2f} s ({:.2f} s of CPU)".format(*max(rebuilds)))

    sizes = {"2 to 12 words": (2, 12), "30 to 60 words": (30, 60)}
    queries = {name: [writer.words(*size) for _ in range(QUERIES)] for name, size in sizes.items()}
    times = {
        f"Keywords, {name}": asyncio.run(search_times(knowledge, each)) for name, each in queries.items()
    }
    added, peak = megabytes("VmRSS") - before, megabytes("VmHWM") - before
    passages = knowledge._index.passage_count
    print(f"The index of {passages} passages adds {added:.0f} MB, and {peak:.0f} MB at its peak")
    from agents_app.engine.knowledge.search.nearness import UNRELATED_TEXTS

    knowledge.vectors = RandomVectors(passages + len(UNRELATED_TEXTS))
    times |= {f"Hybrid, {name}": asyncio.run(search_times(knowledge, each)) for name, each in queries.items()}
    print(f"\n{'Search, in ms':<28}{'p50':>8}{'p95':>8}{'CPU p50':>10}{'CPU p95':>10}")
    for name, row in times.items():
        print("{:<28}{:>8.1f}{:>8.1f}{:>10.1f}{:>10.1f}".format(name, *row))
    return int(peak >= 100 or any(row[1] >= 20 for row in times.values()))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000))
