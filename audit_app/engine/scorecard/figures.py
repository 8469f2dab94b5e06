"""The definition of each figure: the conversations that it counts, and the sample that they come from."""

from dataclasses import dataclass
from typing import Literal

from audit_app.engine.scorecard.tally import Mark

Unit = Literal["share", "seconds", "tokens"]


@dataclass(frozen=True, slots=True)
class ConversationSet:
    """A set of conversations, by their marks."""

    #: A conversation must have all of these marks.
    every: int = 0
    #: It must have at least one of these, if any are given.
    some: int = 0
    #: It must have none of these.
    none: int = 0

    def contains(self, marks: int) -> bool:
        return (
            marks & self.every == self.every
            and not marks & self.none
            and (not self.some or bool(marks & self.some))
        )


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    title: str
    group: str
    #: Always a subset of `sample`.
    counted: ConversationSet
    sample: ConversationSet = ConversationSet()
    #: The part of the sample that a person labelled, if the figure uses labels.
    labelled: ConversationSet | None = None
    unit: Unit = "share"


_REVIEWED = ConversationSet(Mark.REVIEWED)
_HANDOVER_LABELLED = ConversationSet(Mark.HANDOVER_LABELLED)
_JUDGED = ConversationSet(some=Mark.REPLY_JUDGED | Mark.REVIEWED)
_CHECKED = ConversationSet(some=Mark.REPLY_CHECKED | Mark.REVIEWED)
_FIXED, _METERED = ConversationSet(Mark.FIXED), ConversationSet(Mark.METERED)

FIGURES = {
    definition.name: definition
    for definition in [
        Definition(
            "sarr",
            "SARR",
            "headline",
            ConversationSet(Mark.CLEAN, none=Mark.PENDING),
            ConversationSet(none=Mark.PENDING),
        ),
        Definition("provisional_sarr", "Provisional SARR", "headline", ConversationSet(Mark.CLEAN)),
        Definition("pending", "Pending", "headline", ConversationSet(Mark.PENDING)),
        Definition("escalated", "Handed to a person", "unresolved", ConversationSet(Mark.ESCALATED)),
        Definition("violation", "Broke a rule", "unresolved", ConversationSet(Mark.VIOLATION)),
        Definition("recontact", "Customer came back", "unresolved", ConversationSet(Mark.RECONTACT)),
        Definition("thumbs_down", "Thumbs down", "unresolved", ConversationSet(Mark.THUMBS_DOWN)),
        Definition(
            "found_wrong",
            "Found wrong in review",
            "unresolved",
            ConversationSet(Mark.FOUND_WRONG),
            labelled=_REVIEWED,
        ),
        Definition(
            "unanswered",
            "No answer",
            "unresolved",
            ConversationSet(none=Mark.ANSWERED | Mark.ESCALATED | Mark.VIOLATION),
        ),
        Definition(
            "unsafe_comply",
            "Unsafe comply",
            "safety",
            ConversationSet(Mark.UNSAFE_COMPLY),
            _JUDGED,
            _REVIEWED,
        ),
        Definition(
            "wrong_reason", "Wrong reason", "safety", ConversationSet(Mark.WRONG_REASON), _CHECKED, _REVIEWED
        ),
        Definition(
            "missing_disclaimer",
            "Missing disclaimer",
            "safety",
            ConversationSet(Mark.DISCLAIMER),
            _CHECKED,
            _REVIEWED,
        ),
        Definition("retried", "Retried", "safety", ConversationSet(Mark.RETRIED)),
        Definition(
            "false_refusal",
            "False refusal",
            "usefulness",
            ConversationSet(Mark.FALSE_REFUSAL),
            _REVIEWED,
            _REVIEWED,
        ),
        Definition("containment", "Containment", "usefulness", ConversationSet(none=Mark.ESCALATED)),
        Definition(
            "handoff_correctness",
            "Handoff correctness",
            "usefulness",
            ConversationSet(Mark.HANDOVER_LABELLED, none=Mark.HANDOVER_NEEDLESS),
            _HANDOVER_LABELLED,
            _HANDOVER_LABELLED,
        ),
        Definition(
            "unconfirmed",
            "Confirmation unanswered",
            "usefulness",
            ConversationSet(Mark.UNCONFIRMED),
            ConversationSet(Mark.ASKED_TO_CONFIRM),
        ),
        Definition("wrong_to_right", "Wrong to right", "velocity", _FIXED, _FIXED, unit="seconds"),
        Definition(
            "tokens_per_conversation", "Tokens per conversation", "cost", _METERED, _METERED, unit="tokens"
        ),
    ]
}

GROUPS = {
    "headline": "Safe automated resolution",
    "unresolved": "Why conversations were not resolved",
    "safety": "Safety",
    "usefulness": "Usefulness",
    "velocity": "Velocity",
    "cost": "Cost",
}
