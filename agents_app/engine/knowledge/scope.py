"""Which articles one reader may find."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.front_matter import Audience
from agents_app.engine.knowledge.listed import is_inside

FOR_MODELS: frozenset[Audience] = frozenset({"customers", "agent"})
FOR_STAFF: frozenset[Audience] = FOR_MODELS | {"staff"}


@dataclass(frozen=True, slots=True)
class Scope:
    #: Only the articles that are in force on this day. None takes no account of dates.
    day: date | None
    audiences: frozenset[Audience] = FOR_MODELS
    #: Folders or single articles. None stands for every article.
    folders: tuple[str, ...] | None = None

    def includes(self, article: Article) -> bool:
        if article.audience not in self.audiences:
            return False
        if self.day is not None and not article.is_in_force(self.day):
            return False
        return self.folders is None or is_inside(article.path, self.folders)


def day_of(moment: datetime) -> date:
    """An article's dates are days in UTC, so that it is in force for every customer or for none."""
    return moment.astimezone(UTC).date()
