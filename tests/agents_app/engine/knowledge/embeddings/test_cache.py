"""A passage is embedded once by each model."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agents_app.engine.knowledge.embeddings import filling
from agents_app.engine.knowledge.embeddings.cache import KEEP_SECONDS, cache_folder
from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable
from tests.support.embeddings import error, index_of
from tests.support.server import until

TEXTS = [f"topic{number}" for number in range(12)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(filling, "BLOCK_ROWS", 4)


def fill(texts, setting):
    """As another process would. When this returns, the vectors are on disk and not in memory."""
    index = index_of(texts, setting)
    assert index.fault == ""
    index._worker.vectors.blocks.clear()


async def assert_finds_each(index, texts):
    for position, text in enumerate(texts):
        assert (await index.similarities(text))[position] == pytest.approx(1, abs=1e-4)


async def test_a_change_embeds_only_its_new_passages_and_shares_the_rest_in_memory(service):
    before = index_of(TEXTS, service.setting())
    changed = ["reworded", *TEXTS[:0:-1]]
    after = index_of(changed, service.setting())
    assert service.embedded[12:] == ["reworded"]
    assert [
        len(block.keys) for block in set(after._worker.vectors.blocks) - set(before._worker.vectors.blocks)
    ] == [1]
    await assert_finds_each(before, TEXTS)
    await assert_finds_each(after, changed)


async def test_a_restart_embeds_nothing(service):
    fill(TEXTS, service.setting())
    index = index_of(TEXTS, service.setting(timeout=5, batch_size=3))
    assert len(service.embedded) == 12
    await assert_finds_each(index, TEXTS)


@pytest.mark.parametrize("change", [{"passage_prefix": "passage: "}, {"extra_body": {"dimensions": 256}}, {}])
def test_another_model_never_gets_these_vectors(service, change):
    fill(TEXTS, service.setting())
    if not change:
        service.model += "-large"
    fill(TEXTS, service.setting(**change))
    assert len(service.embedded) == 24


def test_indexes_that_are_built_at_once_share_the_work(service):
    with ThreadPoolExecutor(3) as pool:
        indexes = list(pool.map(lambda _: index_of(TEXTS, service.setting()), range(3)))
    assert ([index.fault for index in indexes], sorted(service.embedded)) == ([""] * 3, sorted(TEXTS))


def test_what_was_embedded_before_an_outage_is_not_embedded_again(service):
    def go_down(items):
        service.outage, service.tamper = error(500), list
        return items

    service.tamper = go_down
    index = index_of(TEXTS, service.setting(batch_size=2))
    assert "500" in index.fault
    service.outage = None
    until(lambda: not index.fault)
    assert sorted(service.embedded) == sorted(TEXTS)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + b"?", lambda data: b""])
async def test_a_damaged_file_is_embedded_again(service, cache, damage):
    fill(TEXTS, service.setting())
    file = next(cache.iterdir())
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    index = index_of(TEXTS, service.setting())
    assert (len(service.embedded), file.read_bytes()) == (16, whole)
    await assert_finds_each(index, TEXTS)


async def test_a_folder_that_cannot_be_written_costs_a_warning(service, cache, caplog):
    cache.parent.write_text("A file is in the folder's place.")
    index = index_of(TEXTS, service.setting())
    assert index_of(TEXTS, service.setting()).fault == ""
    assert (len(service.embedded), caplog.text.count("Set ZOLVA_CACHE_DIR")) == (12, 1)
    await assert_finds_each(index, TEXTS)


async def test_vectors_that_no_release_needs_leave_the_memory_and_later_the_disk(service, cache):
    fill(TEXTS, service.setting())
    kept = [*TEXTS[:5], TEXTS[8]]
    fill(kept, service.setting())
    (cache / "notes.txt").write_text("Not Zolva's.")
    for file in cache.iterdir():
        os.utime(file, (0, time.time() - KEEP_SECONDS - 1))
    index = index_of(kept, service.setting())
    sizes = sorted(len(block.keys) for block in index._worker.vectors.blocks)
    assert (len(service.embedded), sizes) == (12, [2, 4])
    assert sorted(file.suffix for file in cache.iterdir()) == [".txt", ".vectors", ".vectors"]
    await assert_finds_each(index, kept)


@pytest.mark.parametrize("noticed_by", ["a query", "a new passage"])
async def test_vectors_of_another_size_are_all_made_again_with_no_restart(service, noticed_by):
    index = index_of(TEXTS, service.setting())
    service.dimensions = 300
    if noticed_by == "a query":
        with pytest.raises(EmbeddingsUnavailable, match="from 256 numbers to 300"):
            await index.similarities("topic1")
    else:
        index = index_of([*TEXTS, "new"], service.setting())
    until(lambda: not index.fault)
    await assert_finds_each(index, TEXTS)


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"ZOLVA_CACHE_DIR": "/shared", "ZOLVA_DATA_DIR": "/data"}, "/shared"),
        ({"ZOLVA_DATA_DIR": "/data", "XDG_CACHE_HOME": "/xdg"}, "/data/cache"),
        ({"XDG_CACHE_HOME": "/xdg"}, "/xdg/zolva"),
        ({"HOME": "/home/ann"}, "/home/ann/.cache/zolva"),
    ],
)
def test_the_environment_chooses_the_folder(monkeypatch, variables, folder):
    for name in {"ZOLVA_CACHE_DIR", "ZOLVA_DATA_DIR", "XDG_CACHE_HOME", *variables}:
        monkeypatch.setenv(name, variables.get(name, ""))
    assert cache_folder() == Path(folder, "embeddings")
