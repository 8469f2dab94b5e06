"""The live release's articles, as the screen lists them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

from django.utils import timezone

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.listed import is_inside
from agents_app.engine.knowledge.scope import FOR_MODELS, day_of
from agents_app.releases import live

#: An article whose last day is at most this far off expires soon.
SOON = timedelta(days=30)

#: An article that is `expiring` is still in force.
Status = Literal["in_force", "expiring", "not_yet", "expired"]


def today() -> date:
    return day_of(timezone.now())


def status_of(article: Article, day: date) -> Status:
    if not article.is_in_force(day):
        return "not_yet" if article.first_day and day < article.first_day else "expired"
    return "expiring" if article.last_day and article.last_day - day <= SOON else "in_force"


@dataclass(frozen=True)
class Catalogue:
    articles: Mapping[str, Article] = field(default_factory=dict)
    #: What each agent lists under `knowledge`.
    folders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    day: date = field(default_factory=today)

    def agents_of(self, article: Article) -> list[str]:
        """The agents that may use the article while it is in force."""
        if article.audience not in FOR_MODELS:
            return []
        return sorted(agent for agent, folders in self.folders.items() if is_inside(article.path, folders))

    def expiring(self) -> list[Article]:
        """The first to expire comes first."""
        found = (each for each in self.articles.values() if status_of(each, self.day) == "expiring")
        return sorted(found, key=lambda each: (each.last_day, each.title))


def live_catalogue() -> Catalogue:
    try:
        knowledge = live.runtime(newest=True).knowledge
    except live.NoRelease:
        return Catalogue()
    return Catalogue(knowledge.articles, knowledge.folders) if knowledge else Catalogue()


def by_title(articles: Iterable[Article]) -> list[Article]:
    return sorted(articles, key=lambda each: (each.title.casefold(), each.path))
