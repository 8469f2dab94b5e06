"""One release's articles, ready to be searched."""

from collections.abc import Mapping, Sequence
from datetime import date

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable
from agents_app.engine.knowledge.embeddings.index import Embeddings, VectorIndex
from agents_app.engine.knowledge.results import SearchResult
from agents_app.engine.knowledge.scope import FOR_MODELS, Scope
from agents_app.engine.knowledge.search.index import KeywordIndex, Scores
from agents_app.engine.knowledge.search.nearness import UNRELATED_TEXTS
from agents_app.engine.knowledge.search.passages import REPEATED_CHARS
from agents_app.engine.knowledge.search.query import MAX_QUERY_CHARS
from agents_app.engine.knowledge.search.ranking import rank
from agents_app.engine.masking import Masker
from agents_app.engine.offload import LARGE, offload

#: More is masked than is embedded, so that no cut leaves half of a value unrecognised.
_MASKED_CHARS = 4 * MAX_QUERY_CHARS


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
        self._index = KeywordIndex(articles.values(), languages)
        #: None without the `embeddings` setting. Alerts and `zolva doctor` read it too.
        self.vectors = (
            VectorIndex(_texts_to_embed(self._index, embeddings), embeddings) if embeddings else None
        )

    def scope_of(self, agent: str, day: date) -> Scope:
        """What an agent's model may find and read."""
        return Scope(day, FOR_MODELS, self.folders.get(agent, ()))

    async def search(
        self, query: str, scope: Scope, *, masker: Masker, top: int = 10, language: str | None = None
    ) -> SearchResult:
        """The best passages in `scope`. `masker` masks the query before it leaves for a provider.

        Of two articles that match equally well, the one in `language` comes first.
        """
        cosines: Scores | None = None
        fault = ""
        if self.vectors:
            query = query[:_MASKED_CHARS]
            masked = await offload(lambda: masker.mask(query), size=len(query) + masker.extra_work())
            try:
                cosines = await self.vectors.similarities(masked)
            except EmbeddingsUnavailable as error:
                fault = str(error)
        # A search takes milliseconds, so it never queues with the large jobs.
        size = min(self._index.passage_count + 20 * len(query), LARGE - 1)
        passages = await offload(lambda: rank(self._index, query, scope, cosines, top, language), size=size)
        return SearchResult(passages, "keywords" if cosines is None else "hybrid", fault)


def _texts_to_embed(index: KeywordIndex, embeddings: Embeddings) -> list[str | None]:
    """A passage often leaves out what it is about, such as the product, which the title names."""
    texts = [
        f"{passage.title[:REPEATED_CHARS]}\n\n{passage.text}"
        if passage.audience in embeddings.audiences
        else None
        for passage in map(index.passage, range(index.passage_count))
    ]
    return [*texts, *UNRELATED_TEXTS]
