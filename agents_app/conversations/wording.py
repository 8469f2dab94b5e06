"""A conversation's verification and procedure in words, for its own page and for the desk."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from agents_app.conversations.selectors import ABANDONED
from agents_app.engine.confirmations.wording import shown
from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.state import ConversationState


@dataclass(frozen=True)
class Verification:
    """What `conversations/verification.html` shows."""

    label: str
    tone: str
    note: str
    #: When the level `strong` ends or ended.
    strong_until: datetime | None = None
    is_strong: bool = False


def level_words(level: str | None) -> str:
    return {"strong": _("Strong"), "basic": _("Basic")}.get(level or "") or _("Not verified")


def verification_of(state: ConversationState, now: datetime) -> Verification:
    level = state.assurance_at(now)
    if level is None:
        note = _("Known only from the sender's address or number.") if state.customer_ref else ""
        return Verification(level_words(level), "warning", note)
    note = _("Verified in this conversation.") if state.identified_by == "tool" else ""
    is_strong = level == "strong"
    return Verification(
        level_words(level), "success" if is_strong else "", note, state.strong_until, is_strong
    )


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


def value_lines(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each collected value on one line, quoted as in a confirmation so that it cannot pass for another."""
    return [(name.replace("_", " "), shown(value, ())) for name, value in values.items()]
