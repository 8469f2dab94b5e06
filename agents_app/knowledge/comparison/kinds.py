"""The ways in which a change can alter what a question finds."""

from collections.abc import Sequence

from django.db import models
from django.utils.translation import gettext_lazy as _

from agents_app.engine.knowledge.articles import Article


class Difference(models.TextChoices):
    NOTHING = "nothing", _("Now finds nothing")
    ANSWER = "answer", _("Now finds an answer")
    ANOTHER = "another", _("Finds another article first")
    EDITED = "edited", _("Finds an article whose text changed")


def difference(before: Sequence[Article], after: Sequence[Article]) -> tuple[Difference, str, str] | None:
    """The first kind that applies, with the titles of the article concerned before and after."""
    if not after:
        return (Difference.NOTHING, before[0].title, "") if before else None
    if not before:
        return Difference.ANSWER, "", after[0].title
    if before[0].path != after[0].path:
        return Difference.ANOTHER, before[0].title, after[0].title
    earlier = {article.path: article for article in before}
    for new in after:
        old = earlier.get(new.path)
        if old and (old.title, old.body.strip()) != (new.title, new.body.strip()):
            return Difference.EDITED, old.title, new.title
    return None
