"""Search with all-MiniLM-L6-v2. Tests reach loopback only, so this also shows that it needs no network."""

import subprocess
import sys

import pytest

from agents_app.engine.knowledge.embeddings import model_files
from tests.support.embeddings import embeddings_of, index_of, settings_text
from tests.support.knowledge import HelpDesk
from tests.support.real_model import MODEL
from tests.support.search import Library

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("cache")]

LOCAL = {"provider": "local", "name": MODEL}
STOLEN, DEATH = "knowledge/stolen.md", "knowledge/bereavement.md"
ARTICLES = {
    STOLEN: "# Lost or stolen cards\n\nFreeze a lost or stolen card in the app, and order a replacement.\n",
    DEATH: "# Bereavement\n\nAfter the death of a relative, send the certificate. We settle the estate.\n",
}


@pytest.fixture(autouse=True)
def downloaded():
    assert model_files.cached(MODEL), "Run these tests with `make test-model`, which downloads the model."


@pytest.mark.parametrize(
    ("query", "article"),
    [("A thief took my wallet", STOLEN), ("My mother passed away and left an inheritance", DEATH)],
)
async def test_hybrid_search_finds_what_keywords_miss(tmp_path, query, article):
    keywords = HelpDesk(tmp_path / "keywords", files=ARTICLES).app
    hybrid = HelpDesk(tmp_path / "hybrid", files={**ARTICLES, "zolva.yaml": settings_text(LOCAL)}).app
    assert await keywords.search_knowledge("support", query) == []
    assert (await hybrid.search_knowledge("support", query))[0].article == article
    assert await hybrid.search_knowledge("support", "How do I bake sourdough bread?") == []


async def test_the_only_article_is_found_by_meaning():
    library = Library({DEATH: ARTICLES[DEATH]}, embeddings=embeddings_of(LOCAL))
    assert await library.paths("My grandma passed on") == [DEATH]
    assert await library.paths("How do I bake sourdough bread?") == []


def test_a_process_exits_cleanly_while_it_embeds():
    script = (
        "from agents_app.engine.bridge import deadline\n"
        "from agents_app.engine.knowledge.embeddings.cache import cache_folder\n"
        "from tests.support.embeddings import index_of\n"
        "from tests.support.server import until\n"
        "with deadline(0):\n"
        f"    index = index_of([f'Fee {{number}}' for number in range(100_000)], {LOCAL})\n"
        "until(cache_folder().exists, 200)\n"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


async def test_a_folder_gives_the_same_vectors_as_the_name_and_a_long_text_is_cut():
    texts = [*ARTICLES.values(), "overdraft " * 2000]
    by_name = await index_of(texts, LOCAL).similarities("overdrawn")
    in_folder = index_of(texts, {**LOCAL, "name": str(model_files.cached(MODEL))})
    assert list(await in_folder.similarities("overdrawn")) == pytest.approx(list(by_name))
    assert by_name.argmax() == 2
