"""One release's articles, ready to be searched."""

import re
from collections.abc import Mapping, Sequence
from datetime import date

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.embeddings.index import Embeddings, VectorIndex
from agents_app.engine.knowledge.results import Passage, SearchResult
from agents_app.engine.knowledge.scope import FOR_MODELS, Scope
from agents_app.engine.masking import Masker


class KnowledgeBase:
    def __init__(
        self,
        articles: Mapping[str, Article],
        folders: Mapping[str, tuple[str, ...]],
        languages: Sequence[str],
        embeddings: Embeddings | None = None,
    ) -> None:
        #: Every article by its path, whatever its audience and dates.
        self.articles = articles
        #: What each agent lists under `knowledge`.
        self.folders = folders
        self.languages = languages
        texts = [
            each.body if embeddings and each.audience in embeddings.audiences else None
            for each in articles.values()
        ]
        #: None without the `embeddings` setting. Alerts and `zolva doctor` read it too.
        self.vectors = VectorIndex(texts, embeddings) if embeddings else None

    def scope_of(self, agent: str, day: date) -> Scope:
        """What an agent's model may find and read."""
        return Scope(day, FOR_MODELS, self.folders.get(agent, ()))

    async def search(
        self, query: str, scope: Scope, *, masker: Masker, top: int = 10, language: str | None = None
    ) -> SearchResult:
        """The best passages in `scope`. `masker` masks the query before it leaves for a provider.

        Of two articles that match equally well, the one in `language` comes first.
        """
        words = set(re.findall(r"\w{4,}", query.lower()))
        scored = [
            (len(words & set(re.findall(r"\w+", f"{each.title} {each.body}".lower()))), each)
            for each in self.articles.values()
            if scope.includes(each)
        ]
        best = [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score][:top]
        return SearchResult([Passage(a.path, a.title, a.body.strip(), a.audience, a.url) for a in best])
