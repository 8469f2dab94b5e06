"""How often articles were cited. A reply counts once for each article that it cites."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from django.db.models import QuerySet, Sum

from agents_app.knowledge.catalogue import today
from agents_app.knowledge.models import CitationCount


class Cited(NamedTuple):
    #: The article's path. The live release may no longer have it.
    article: str
    replies: int


def most_cited(days: int = 30, limit: int = 10) -> list[Cited]:
    """The articles that most replies cited, in the UTC days that end with today."""
    totals = _in_last(days).values_list("article").annotate(replies=Sum("count"))
    return [Cited(*row) for row in totals.order_by("-replies", "article")[:limit]]


def citation_counts(articles: Collection[str], days: int = 30) -> dict[str, int]:
    """How many replies cited each of the articles, by its path. One that none cited has 0."""
    totals = _in_last(days).filter(article__in=articles).values_list("article").annotate(Sum("count"))
    return dict.fromkeys(articles, 0) | dict(totals)


def _in_last(days: int) -> QuerySet[CitationCount]:
    return CitationCount.objects.filter(day__gt=today() - timedelta(days=days))
