"""A search from a view. It is no customer's question to an agent, so nothing is recorded."""

from asgiref.sync import async_to_sync

from agents_app.engine.knowledge.results import SearchResult
from agents_app.engine.knowledge.scope import Scope
from agents_app.engine.runtime import Runtime

#: The most characters of a query.
QUERY_CHARS = 1000


def search(
    runtime: Runtime, query: str, scope: Scope, *, top: int, language: str | None = None
) -> SearchResult:
    if runtime.knowledge is None:
        return SearchResult()
    masker = runtime.redaction.masker({})
    return async_to_sync(runtime.knowledge.search)(query, scope, masker=masker, top=top, language=language)
