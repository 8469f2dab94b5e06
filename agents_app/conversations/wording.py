"""A conversation's verification and procedure in words, for its own page and for the desk."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from agents_app.conversations.selectors import ABANDONED
from agents_app.engine.confirmations.wording import shown
from agents_app.engine.identity.levels import Assurance
from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.state import ConversationState


@dataclass(frozen=True)
class Verification:
    """What `conversations/verification.html` shows."""

    level: Assurance | None
    note: str
    #: When the level `strong` ends or ended.
    strong_until: datetime | None

    @property
    def is_strong(self) -> bool:
        return self.level == "strong"

    @property
    def label(self) -> str:
        return level_words(self.level)

    @property
    def tone(self) -> str:
        return {"strong": "success", "basic": "", None: "warning"}[self.level]


def level_words(level: str | None) -> str:
    return {"strong": _("Strong"), "basic": _("Basic")}.get(level or "") or _("Not verified")


def verification_of(state: ConversationState, now: datetime) -> Verification:
    notes: dict[str | None, str] = {
        "address": _("Known only from the sender's address or number."),
        "tool": _("Verified in this conversation."),
    }
    return Verification(state.assurance_at(now), notes.get(state.identified_by, ""), state.strong_until)


def outcome_badge(outcome: str) -> tuple[str, str]:
    """How a run ended, and the tone of its badge. An empty outcome means that it is running."""
    badges: dict[str, tuple[str, str]] = {
        ProcedureEvent.COMPLETED: (_("Completed"), "success"),
        ProcedureEvent.LEFT: (_("Left"), ""),
        ProcedureEvent.DECLINED: (_("Declined"), ""),
        ProcedureEvent.HANDED_OVER: (_("Handed over"), "warning"),
        ProcedureEvent.RESTARTED: (_("Restarted"), ""),
        ABANDONED: (_("Abandoned"), ""),
    }
    return badges.get(outcome) or (_("Running"), "info")


def value_lines(collected: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each of its `values` on one line, quoted as in a confirmation so that it cannot pass for another.

    A value that has one of its `labels` is shown by that.
    """
    values = {**collected.get("values", {}), **collected.get("labels", {})}
    return [(name.replace("_", " "), shown(value, ())) for name, value in values.items()]
