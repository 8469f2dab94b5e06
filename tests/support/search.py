"""A `KnowledgeBase` made straight from texts, for tests of how search ranks."""

from datetime import date

from agents_app.engine.config import Problems
from agents_app.engine.knowledge.articles import read_article
from agents_app.engine.knowledge.knowledge_base import KnowledgeBase
from agents_app.engine.knowledge.scope import Scope
from agents_app.engine.masking import NoRedaction

TODAY = date(2026, 7, 1)


def article(text, path="a.md"):
    problems = Problems()
    read = read_article(path, text, problems)
    assert read, problems.errors
    return read


class Library:
    def __init__(self, texts, languages=("en",), embeddings=None):
        articles = {path: article(text, path) for path, text in texts.items()}
        self.knowledge = KnowledgeBase(articles, {}, languages, embeddings)

    async def search(self, query, scope=None, masker=None, **options):
        masker = masker or NoRedaction().masker({})
        return await self.knowledge.search(query, scope or Scope(TODAY), masker=masker, **options)

    async def paths(self, query, scope=None, **options):
        return [each.article for each in (await self.search(query, scope, **options)).passages]

    async def best(self, query, **options):
        return next(iter(await self.paths(query, **options)), None)
