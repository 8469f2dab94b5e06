"""Turns a row into a sentence for the Audit screen. The log itself stores only the step type."""

import logging
import re
from typing import TYPE_CHECKING

from django.utils.text import Truncator
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from audit_app import registry
from audit_app.engine.action_words import decision_words, identity_words, procedure_words
from audit_app.engine.rows import Row
from audit_app.engine.steps import FeedbackSignal, ResponseSource, StepType
from zolva_base import text

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

logger = logging.getLogger(__name__)

_NAME = re.compile(r"\{(\w+)\}")

_RATINGS: dict[object, "StrOrPromise"] = {
    FeedbackSignal.THUMBS_UP: _("A reply got a thumbs up"),
    FeedbackSignal.THUMBS_DOWN: _("A reply got a thumbs down"),
}
_ALERTS = {"embeddings_down": _("the embeddings failed, so search uses keywords alone")}
_FLAGGED = _("%(who)s flagged a reply")


def _feedback_sentence(row: Row) -> str:
    wording = _RATINGS.get(row.step.labels.get("signal"), _FLAGGED)
    return str(wording) % {"who": who(row)}


def _response_sentence(row: Row) -> str:
    wording: dict[object, str] = {
        ResponseSource.PROCEDURE: gettext("%(who)s replied in a procedure's fixed words"),
        ResponseSource.CONFIRMATION: gettext("%(who)s replied with a request to confirm"),
    }
    written = wording.get(row.step.labels.get("source")) or gettext("%(who)s wrote a reply to the customer")
    return written % {"who": who(row)}


def _decision_sentence(row: Row) -> str:
    what = gettext("the use of %s") % row.step.labels.get("tool")
    return decision_words(row.step.labels, what, gettext) or _plain_sentence(row)


def _procedure_sentence(row: Row) -> str:
    return procedure_words(row.step.labels, gettext) or _plain_sentence(row)


def _identity_sentence(row: Row) -> str:
    return identity_words(row.step.type, row.step.labels, gettext) or _plain_sentence(row)


def _search_sentence(row: Row) -> str:
    found = int(row.step.labels["found"])
    words = ngettext(
        "%(who)s searched and found %(count)d article", "%(who)s searched and found %(count)d articles", found
    )
    if not found:
        words = gettext("%(who)s searched the articles and found nothing")
    if row.step.labels.get("degraded"):
        words += gettext(", by keywords alone")
    return words % {"who": who(row), "count": found}


def _alert_sentence(row: Row) -> str:
    event = str(row.step.labels["event"])
    return gettext("Alert: %s") % _ALERTS.get(event, event.replace("_", " "))


def _plain_sentence(row: Row) -> str:
    return f"{who(row)}: {type_label(row.step.type).lower()}"


# None of these quotes a customer. Reading what a customer said must be recorded, and viewing a list is not.
BUILT_IN: dict[str, "registry.Sentence"] = {
    StepType.USER_MSG: _("The customer wrote to {agent}"),
    StepType.MODEL_CALL: _("{agent} called the model {model}"),
    StepType.MODEL_RESULT: _("The model answered {agent}"),
    StepType.TOOL_CALL: _("{agent} asked for the tool {tool}"),
    StepType.TOOL_RESULT: _("The call to the tool {tool} ended: {outcome}"),
    StepType.KNOWLEDGE_SEARCH: _search_sentence,
    StepType.ALERT: _alert_sentence,
    StepType.HANDOFF: _("The conversation passed to {agent}"),
    StepType.RESPONSE: _response_sentence,
    StepType.REPLY_DEFERRED: _("The customer wrote again at once, so this message got no separate reply"),
    StepType.DRAFT_DROPPED: _("A draft by {agent} was dropped, because a person had taken over"),
    StepType.HANDOVER: _("{actor} handed the conversation to a person"),
    StepType.APPROVAL_REQUEST: _("{agent} asked for approval to use {tool}"),
    StepType.APPROVAL_DECISION: _("{actor} decided on the use of {tool}: {decision}"),
    StepType.CONFIRMATION_REQUEST: _("{agent} asked the customer to confirm the use of {tool}"),
    StepType.CONFIRMATION_DECISION: _decision_sentence,
    StepType.PROCEDURE: _procedure_sentence,
    StepType.IDENTITY_VERIFIED: _identity_sentence,
    StepType.IDENTITY_FAILED: _identity_sentence,
    StepType.IDENTITY_REFUSED: _identity_sentence,
    StepType.RESUME: _("{actor} gave the conversation back to the agent"),
    StepType.FEEDBACK: _feedback_sentence,
    StepType.CHANNEL: _("A message passed through the channel {channel}"),
    StepType.ERASURE: _("{actor} erased the content of audit rows ({rows})"),
    StepType.EPOCH_OPENED: _("{actor} acknowledged a break, which opened a new epoch"),
    StepType.BREAK_DETECTED: _("A break was found at row {row}"),
    StepType.VERIFICATION_REQUESTED: _("{actor} asked for the whole log to be verified"),
    StepType.SUBJECT_ERASED: _("{actor} completed an erasure ({scope})"),
    StepType.HOLD_PLACED: _("{actor} placed legal hold {hold}"),
    StepType.HOLD_RELEASED: _("{actor} released legal hold {hold}"),
    StepType.EVIDENCE_REQUESTED: _("{actor} asked for evidence pack {pack}"),
    StepType.EVIDENCE_EXPORTED: _("{actor} took an evidence pack"),
    StepType.COMPLIANCE_EXPORTED: _("{actor} exported the compliance report"),
    StepType.COMPACTION_REQUESTED: _("{actor} asked for the database's files to be compacted"),
    StepType.DATA_ENCRYPTED: _("{actor} encrypted stored values ({values})"),
    StepType.AUDIT_ROW_VIEWED: _("{actor} read row {row} of the audit log"),
}


def type_label(type: str) -> str:
    """The step type in words. The log stores `eval_run_...` for what the console calls a test run."""
    return type.replace("eval_run_", "test_run_").replace("_", " ").capitalize()


def who(row: Row) -> str:
    if row.step.actor:
        return text.actor(row.step.actor)
    if row.header.actor:
        return str(_("Someone whose name was erased"))
    return row.step.agent or str(_("System"))


def sentence(row: Row) -> str:
    wording = registry.step_sentences.get(row.step.type) or BUILT_IN.get(row.step.type)
    if callable(wording):
        try:
            return str(wording(row))
        except Exception as error:  # an erased row has no data, and one such row must not hide the list
            logger.debug("The sentence for %s raised %s", row.step.type, type(error).__name__)
            wording = None
    if wording is None:
        return _plain_sentence(row)
    data = row.step.data if isinstance(row.step.data, dict) else {}
    values = {**data, **row.step.labels, "actor": who(row), "agent": row.step.agent or None}

    def fill(match: re.Match[str]) -> str:
        value = values.get(match[1])
        if value is None:
            return str(_("(erased)") if row.erased else _("(not recorded)"))
        shown = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        return Truncator(shown).chars(120)

    return _NAME.sub(fill, str(wording))
