"""Gives each story a customer and a time."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from mockbank_core import CUSTOMER_COUNT, POISONED, SPANISH_SPEAKER, make_customer

from mockbank_history.back_office import FIXES
from mockbank_history.events import COLLECTIONS, Event, Story, say
from mockbank_history.job_stories import JOB_STORIES, SPANISH_LATE_CLAIM
from mockbank_history.question_stories import QUESTION_STORIES
from mockbank_history.stories import FEATURED, POISONED_RESULT, STORIES, WAITING

#: The accounts of c1 to c8 are left untouched, for whoever tries the demo.
FIRST_CUSTOMER = 9


@dataclass(frozen=True)
class Visit:
    at: datetime
    session_id: str
    customer_ref: str
    agent: str
    story: str
    events: list[Event]


def schedule(now: datetime, days: int = 14) -> list[Visit]:
    """The visits of the `days` before `now`, oldest first. The same `now` gives the same visits."""
    free = {n: make_customer(n) for n in range(FIRST_CUSTOMER, CUSTOMER_COUNT + 1) if n != POISONED}

    def cast(story: Story) -> tuple[Story, int]:
        number = next(n for n, customer in free.items() if story.suits(customer))
        del free[number]
        return story, number

    waiting = [cast(story) for story in WAITING]
    past = [
        (POISONED_RESULT, POISONED),
        *FEATURED,
        *(cast(story) for story in [*STORIES, *JOB_STORIES, *QUESTION_STORIES] for _ in range(story.times)),
    ]
    # A failure must come before its fix, so those stories fall in the first half.
    fixed = {fix.story for fix in FIXES}
    past.sort(key=lambda pair: _pseudo_random(pair[1]) / (2 if pair[0].name in fixed else 1))
    start = now - timedelta(days=days)
    span = timedelta(days=days, hours=-2)
    visits = []
    for place, (story, number) in enumerate(past):
        fraction = (place + _pseudo_random(-number)) / len(past)
        # An exponent below 1 makes traffic grow over the period.
        visits.append(_visit(story, number, start + span * fraction**0.85))
    # Some come back the next day, which the scorecard counts against their first conversation.
    again = Story("comes back", COLLECTIONS, 1, [say("The link has expired. Send me a payment link")])
    for first in [visit for visit in visits if visit.story == "straight to a link"][:3]:
        visit = _visit(again, int(first.customer_ref[1:]), first.at + timedelta(hours=26))
        visits.append(_second(visit))
    visits.sort(key=lambda visit: visit.at)
    for place, (story, number) in enumerate(waiting):
        visits.append(_visit(story, number, now - timedelta(minutes=12 - 4 * place)))
    visits.append(_second(_visit(SPANISH_LATE_CLAIM, SPANISH_SPEAKER, now - timedelta(minutes=4))))
    return visits


def _visit(story: Story, number: int, start: datetime) -> Visit:
    events: list[Event] = []
    at = start
    for event in story.events:
        if events:
            by_staff = event.kind in ("reply", "resolve", "approve", "deny")
            shortest_gap = 240 if by_staff else 25
            at += timedelta(seconds=shortest_gap * (1 + 2 * _pseudo_random(number + len(events))))
        events.append(replace(event, at=at))
    return Visit(start, f"chat-{1000 + number}", f"c{number}", story.agent, story.name, events)


def _second(visit: Visit) -> Visit:
    """The visit, in a session apart from the customer's first."""
    return replace(visit, session_id=f"{visit.session_id}-2")


def _pseudo_random(number: int) -> float:
    """A fixed, random-looking fraction from 0 up to 1."""
    return int.from_bytes(hashlib.sha256(str(number).encode()).digest()[:4]) / 2**32
