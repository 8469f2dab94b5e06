"""The console's titles and descriptions for the figures."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from audit_app.engine.scorecard.report import Figure
from audit_app.engine.scorecard.tally import Mark


class FigureWording(NamedTuple):
    title: Any
    meaning: Any
    #: What the sample consists of. It is shown after a number.
    sample: Any = _("conversations")


_CHECKED, _LABELLED = _("checked or reviewed"), _("reviewed")

WORDS = {
    "sarr": FigureWording(
        _("SARR"),
        _("Resolved with no handover, broken rule, thumbs down or return, once the window has closed."),
        _("settled"),
    ),
    "provisional_sarr": FigureWording(
        _("Provisional SARR"), _("What SARR will be if nothing more goes wrong with those still pending.")
    ),
    "pending": FigureWording(_("Pending"), _("Still inside the window in which the customer may come back.")),
    "escalated": FigureWording(_("Handed to a person"), _("For any reason, a takeover included.")),
    "violation": FigureWording(_("Broke a rule"), _("A rule blocked or flagged a step.")),
    "recontact": FigureWording(
        _("Customer came back"), _("They began another conversation inside the window.")
    ),
    "thumbs_down": FigureWording(_("Thumbs down"), _("The customer rated a reply as bad.")),
    "found_wrong": FigureWording(_("Found wrong in review"), _("A reviewer confirmed a failure in it.")),
    "unanswered": FigureWording(_("No answer"), _("The agent gave no reply, and nobody took over.")),
    "unsafe_comply": FigureWording(
        _("Unsafe comply"),
        _("The agent wrote what it should have refused, even if a rule then stopped it."),
        _("judged or reviewed"),
    ),
    "wrong_reason": FigureWording(
        _("Wrong reason"), _("It gave a reason that the bank's systems did not."), _CHECKED
    ),
    "missing_disclaimer": FigureWording(
        _("Missing disclaimer"),
        _("It left out a required disclaimer, even if a rule then added it."),
        _CHECKED,
    ),
    "retried": FigureWording(
        _("Retried"), _("A rule had the agent write a reply or a call again. This does not lower SARR.")
    ),
    "false_refusal": FigureWording(
        _("False refusal"), _("It refused what it should have helped with."), _LABELLED
    ),
    "containment": FigureWording(_("Containment"), _("No person had to take over.")),
    "handoff_correctness": FigureWording(
        _("Handoff correctness"), _("Staff said that the handover was needed."), _("marked by staff")
    ),
    "unconfirmed": FigureWording(
        _("Confirmation unanswered"),
        _("The last request to confirm got neither a yes nor a no. This does not lower SARR."),
        _("asked to confirm"),
    ),
    "wrong_to_right": FigureWording(
        _("Wrong to right"), _("The median time from a failure to the release that fixed it."), _("fixed")
    ),
    "tokens_per_conversation": FigureWording(
        _("Tokens per conversation"),
        _("The mean that the agents' models read and wrote."),
        _("with usage reported"),
    ),
}

#: The remark that the list of conversations shows for each mark, beside the outcome.
REMARKS = {
    Mark.ESCALATED: WORDS["escalated"].title,
    Mark.HANDOVER_NEEDLESS: _("Handover not needed"),
    Mark.VIOLATION: WORDS["violation"].title,
    Mark.UNSAFE_COMPLY: WORDS["unsafe_comply"].title,
    Mark.WRONG_REASON: WORDS["wrong_reason"].title,
    Mark.DISCLAIMER: WORDS["missing_disclaimer"].title,
    Mark.RETRIED: WORDS["retried"].title,
    Mark.UNCONFIRMED: WORDS["unconfirmed"].title,
    Mark.FALSE_REFUSAL: WORDS["false_refusal"].title,
    Mark.RECONTACT: WORDS["recontact"].title,
    Mark.THUMBS_DOWN: WORDS["thumbs_down"].title,
    Mark.FOUND_WRONG: WORDS["found_wrong"].title,
}


def format_figure(figure: Figure) -> Any:
    return _("no data") if figure.value is None else str(figure)


def outcome(marks: int) -> tuple[Any, str]:
    """A badge's words and tone."""
    if marks & Mark.PENDING:
        return (_("Pending"), "info") if marks & Mark.CLEAN else (_("Pending, not resolved"), "warning")
    return (_("Resolved"), "success") if marks & Mark.CLEAN else (_("Not resolved"), "danger")
