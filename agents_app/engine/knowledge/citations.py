"""What a `response` step records of the articles that its reply cites."""

from collections.abc import Mapping
from typing import Any

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.markers import read_markers


def cited_reply(draft: str, citable: Mapping[str, Article]) -> dict[str, Any]:
    """The draft without its markers, the articles that it cites, and what it cites but may not."""
    markers = read_markers(draft, citable.values())
    data: dict[str, Any] = {"text": markers.text}
    if markers.cited:
        data["citations"] = [_citation(citable[path]) for path in markers.cited]
    if markers.unknown:
        data["not_retrieved"] = markers.unknown
    return data


def _citation(article: Article) -> dict[str, Any]:
    return {
        "article": article.path,
        "title": article.title,
        "url": article.url,
        "hash": article.hash,
        "audience": article.audience,
    }
