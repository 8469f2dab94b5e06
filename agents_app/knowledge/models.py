"""What customers asked of the articles, what replies cited, and what a change would do to past questions."""

from datetime import timedelta
from enum import IntFlag
from typing import TypedDict

from django.db import models

from agents_app.releases.draft_run import DraftRun
from audit_app.models import KeyField
from zolva_base.fields import PrivateJSONField


class Reason(IntFlag):
    """Why a question is a gap. The values are stored."""

    NOTHING_FOUND = 1
    NOT_CITED = 2
    HANDED_OVER = 4
    BLOCKED = 8
    THUMBS_DOWN = 16
    FLAGGED = 32
    ASKED_FOR_PERSON = 64

    @property
    def code(self) -> str:
        """One reason's name in URLs and JSON."""
        return str(self.name).lower()


class Search(TypedDict):
    agent: str
    query: str
    language: str | None


class Question(models.Model):
    """A turn in which an agent searched the articles."""

    session_id = KeyField()
    turn = models.PositiveIntegerField()
    #: The agent that made the first search.
    agent = KeyField()
    at = models.DateTimeField(db_index=True)
    #: Each `Search`, in order. The later ones are the model's rephrasings.
    searches = PrivateJSONField(default=list)
    #: The hash of each article that the model was shown, by its path. The best match is first.
    found = PrivateJSONField(default=dict)
    #: The sum of its `Reason`s. A question with none is no gap.
    reasons = models.PositiveSmallIntegerField(default=0)
    #: Staff have said that it needs no article.
    is_dismissed = models.BooleanField(default=False)
    #: Staff have said that an article now answers it. Unlike a dismissal, this hides no later question.
    is_answered = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["session_id", "turn"], name="question_turn"),
            models.Index(fields=["at"], name="question_gap", condition=models.Q(reasons__gt=0)),
            models.Index(fields=["at"], name="question_dismissed", condition=models.Q(is_dismissed=True)),
        ]


class CitationCount(models.Model):
    """Replies that cited an article on one day. Add up the rows: writers that overlap each keep their own."""

    #: In UTC.
    day = models.DateField()
    article = KeyField()
    count = models.PositiveIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["day"], name="citation_day"),
            models.Index(fields=["article", "day"], name="citation_article"),
        ]


class Comparison(DraftRun):
    """Recent questions, searched before and after one revision of a change. It holds nothing personal."""

    ABANDONED_AFTER = timedelta(minutes=10)

    #: How many distinct questions have been searched, and how many there are to search.
    done = models.PositiveIntegerField(default=0)
    planned = models.PositiveIntegerField(default=0)
    #: For each kind of difference, how many questions have it.
    counts = models.JSONField(default=dict)
    #: Some of those questions, by id, each with the titles of the articles that it finds.
    examples = models.JSONField(default=list)
