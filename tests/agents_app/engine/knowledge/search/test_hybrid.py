"""Search by keywords and embeddings together."""

import re
import uuid

import numpy as np
import pytest

from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable
from agents_app.engine.knowledge.embeddings.health import Health
from agents_app.engine.knowledge.embeddings.index import Embeddings
from agents_app.engine.knowledge.scope import FOR_MODELS, FOR_STAFF, Scope
from agents_app.engine.masking import NoRedaction
from tests.support.search import TODAY, Library

MEANINGS = ["stolen nicked", "wire remittance", "mortgage", "vault strongroom", "guitar", "weather", "note"]
BANK = {
    "stolen.md": "---\ntitle: Stolen cards\n---\nFreeze it in the app.",
    "wire.md": "# Wires\n\nA wire costs $25 with Zephyr.",
    "mortgage.md": "# Mortgage\n\n## Learn more\n\nA mortgage takes a month. Learn how.",
    "vault.md": "---\naudience: staff\n---\n# Vault\n\nThe vault opens at nine.",
    "expired.md": "---\nuntil: 2020-01-01\n---\n# Weather\n\nBranches close in bad weather.",
    **{f"note-{number}.md": f"# Note {number}\n\nA note." for number in range(20)},
}


class Meanings:
    """One dimension for each of `MEANINGS`. Unrelated texts have the cosine `floor`."""

    def __init__(self, floor):
        self.floor, self.texts, self.is_down = floor, [], False

    async def identity(self):
        return uuid.uuid4().hex  # Another test's vectors may still be in memory.

    async def embed_passages(self, texts):
        self.texts += texts
        return np.array([self._vector(text) for text in texts], np.float32)

    async def embed_query(self, text):
        if self.is_down:
            raise EmbeddingsUnavailable("The service is down.")
        return await self.embed_passages([text])

    def _vector(self, text):
        has = [bool(re.search(each.replace(" ", "|"), text, re.IGNORECASE)) for each in MEANINGS]
        meaning = np.array([*has, not any(has)]) / max(sum(has), 1) ** 0.5
        return [*meaning * (1 - self.floor) ** 0.5, self.floor**0.5]


@pytest.fixture(params=[0.01, 0.7])
def model(request):
    return Meanings(request.param)


@pytest.fixture
def library(model, tmp_path):
    return Library(BANK, embeddings=Embeddings(model, Health(), FOR_MODELS, 32, tmp_path))


async def test_an_article_is_found_by_meaning_alone(library):
    result = await library.search("somebody nicked my purse")
    assert ([each.article for each in result.passages], result.mode) == (["stolen.md"], "hybrid")


async def test_a_name_that_the_model_does_not_know_is_found_by_keywords(library):
    assert await library.paths("Zephyr") == ["wire.md"]


async def test_an_article_that_matches_both_ways_is_first(library):
    assert await library.paths("nicked remittance, Zephyr") == ["wire.md", "stolen.md"]


@pytest.mark.parametrize("query", ["hi", "", "weather", "vault", "strongroom", "birthday card"])
async def test_nothing_is_found_if_no_article_in_scope_is_near(library, query):
    assert await library.paths(query) == []


@pytest.mark.parametrize("count", [1, 2, 30])
async def test_meaning_finds_an_article_though_none_is_on_another_subject(model, tmp_path, count):
    texts = {f"{number}.md": f"# Stolen cards {number}\n\nFreeze it." for number in range(count)}
    library = Library(texts, embeddings=Embeddings(model, Health(), FOR_MODELS, 32, tmp_path))
    assert await library.best("somebody nicked my purse") == "0.md"
    assert await library.paths("guitar") == []


async def test_an_article_is_not_near_because_the_model_knows_neither_it_nor_the_query(model, tmp_path):
    texts = {**BANK, "hours.md": "# Hours\n\nBranches shut at five."}
    library = Library(texts, embeddings=Embeddings(model, Health(), FOR_MODELS, 32, tmp_path))
    assert await library.paths("sourdough") == []


async def test_embeddings_never_take_away_what_keywords_find(library):
    assert await Library(BANK).best("learn budgeting") == "mortgage.md"
    assert await library.best("learn budgeting") == "mortgage.md"


async def test_staff_find_an_article_that_is_not_embedded(library, model):
    assert await library.best("vault", scope=Scope(TODAY, FOR_STAFF)) == "vault.md"
    assert not any("opens at nine" in text for text in model.texts)


async def test_a_passage_is_embedded_with_its_title_and_a_query_masked(library, model):
    masker = NoRedaction().masker({})
    masker.mask = lambda text: text.replace("Asha", "[NAME]")
    await library.search("a wire to Asha", masker=masker)

    assert "Stolen cards\n\nFreeze it in the app." in model.texts
    assert model.texts[-1] == "a wire to [NAME]"


async def test_without_the_embeddings_keywords_still_search(library, model):
    model.is_down = True
    result = await library.search("wire")
    assert (result.passages[0].article, result.mode) == ("wire.md", "keywords")
    assert "The service is down." in result.fault
