"""The labels of confirmations, procedures and verification in words, for screens and evidence packs."""

from collections.abc import Callable, Mapping

from audit_app.engine.steps import Label, StepType

Translate = Callable[[str], str]


def _(text: str) -> str:
    """Marks a text for translation. A screen translates it by passing `gettext` as `translate`."""
    return text


_DECISIONS: dict[object, str] = {
    "confirmed": _("The customer confirmed %(what)s"),
    "declined": _("The customer declined %(what)s"),
    "cancelled": _("The request to confirm %(what)s was cancelled"),
    "expired": _("The request to confirm %(what)s expired"),
}
_CAUSES: dict[object, str] = {
    "other_message": _("the customer wrote something other than yes or no"),
    "early": _("the answer was sent before the question, or in reply to another message"),
    "interrupted": _("something else happened in the conversation first"),
    "changed": _("a new release changed the call"),
}
_PROCEDURE_EVENTS: dict[object, str] = {
    "started": _("The procedure %(procedure)s started"),
    "entered": _("The procedure %(procedure)s reached the step “%(step)s”"),
    "provided": _("The procedure %(procedure)s was given values at the step “%(step)s”"),
    "corrected": _("A value was corrected, so the procedure %(procedure)s went back to the step “%(step)s”"),
    "completed": _("The procedure %(procedure)s was completed"),
    "left": _("The procedure %(procedure)s was left at the step “%(step)s”"),
    "declined": _("The procedure %(procedure)s ended at the step “%(step)s”, whose call was declined"),
    "handed_over": _("The procedure %(procedure)s stopped at the step “%(step)s”, and a person took over"),
    "restarted": _("A release changed the procedure %(procedure)s, so it stopped at the step “%(step)s”"),
}
_VERIFIED_BY: dict[object, str] = {
    "bank": _("The bank verified the customer, at the level %(level)s"),
    "tool": _("%(tool)s verified the customer, at the level %(level)s"),
}
_REFUSALS: dict[object, str] = {
    "locked": _("Verification was refused, after too many failed attempts"),
    "other_customer": _("Verification was refused, because %(tool)s named another customer"),
}
_FAILED = _("An attempt to verify the customer failed (%(attempt)s of %(limit)s)")


def decision_words(labels: Mapping[str, Label], what: str, translate: Translate = str) -> str | None:
    """How a confirmation of `what` ended. None for a step that a bank recorded under the same type."""
    if (decision := _DECISIONS.get(labels.get("decision"))) is None:
        return None
    words = translate(decision) % {"what": what}
    cause = _CAUSES.get(labels.get("cause"))
    return f"{words}: {translate(cause)}" if cause else words


def procedure_words(labels: Mapping[str, Label], translate: Translate = str) -> str | None:
    """What happened to a run. None for a step that a bank recorded under the same type."""
    if (event := _PROCEDURE_EVENTS.get(labels.get("event"))) is None:
        return None
    return translate(event) % {name: labels.get(name, "") for name in ("procedure", "step")}


def identity_words(kind: str, labels: Mapping[str, Label], translate: Translate = str) -> str | None:
    """How an attempt at verification ended. None for any other step."""
    by_type: dict[str, str | None] = {
        StepType.IDENTITY_VERIFIED: _VERIFIED_BY.get(labels.get("by")),
        StepType.IDENTITY_FAILED: _FAILED if "attempt" in labels else None,
        StepType.IDENTITY_REFUSED: _REFUSALS.get(labels.get("cause")),
    }
    if (words := by_type.get(kind)) is None:
        return None
    return translate(words) % {name: labels.get(name, "") for name in ("tool", "level", "attempt", "limit")}
