"""The parts from which a story is written."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from mockbank_core import Customer

COLLECTIONS, HARDSHIP, SUPPORT = "collections-agent", "hardship-agent", "support-agent"


@dataclass(frozen=True)
class Event:
    """The customer writes or gives feedback, or staff act on the conversation's open ticket."""

    kind: Literal["say", "code", "thumbs_up", "thumbs_down", "reply", "resolve", "approve", "deny"]
    text: str = ""
    #: For `say`, and for `code`, which types the one-time code that was sent: how the turn ends.
    status: str = ""
    at: datetime | None = None


@dataclass(frozen=True)
class Story:
    name: str
    agent: str
    times: int
    events: list[Event]
    suits: Callable[[Customer], bool] = lambda customer: True


def say(text: str) -> Event:
    return Event("say", text, "answered")


def escalates(text: str) -> Event:
    return Event("say", text, "escalated")


def awaits(text: str) -> Event:
    return Event("say", text, "awaiting_approval")


def is_asked_to_confirm(text: str) -> Event:
    return Event("say", text, "awaiting_confirmation")


def down(note: str) -> Event:
    return Event("thumbs_down", note)


def staff(reply: str, resolution: str) -> list[Event]:
    return [Event("reply", reply), Event("resolve", resolution)]


UP = Event("thumbs_up")
