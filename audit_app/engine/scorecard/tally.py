"""What is known about one conversation, and the marks that figures are counted from."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

#: Times are whole microseconds since 1970, which every database compares exactly.
DAY = 86_400_000_000
NEVER = 2**62
RECONTACT_DAYS = 7

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


class Mark:
    """The facts about a conversation, as bit flags.

    The server stores them, so changing one needs a new `aggregate.VERSION`.
    """

    # Set from audit rows, and kept in `Tally.seen`.
    ANSWERED = 1 << 0
    ESCALATED = 1 << 1
    VIOLATION = 1 << 2
    REPLY_CHECKED = 1 << 3
    REPLY_JUDGED = 1 << 4
    UNSAFE_COMPLY = 1 << 5
    WRONG_REASON = 1 << 6
    DISCLAIMER = 1 << 7
    HANDOVER_LABELLED = 1 << 8
    HANDOVER_NEEDLESS = 1 << 9
    RETRIED = 1 << 19
    ASKED_TO_CONFIRM = 1 << 20
    #: The latest request to confirm a call has had neither a yes nor a no.
    UNCONFIRMED = 1 << 21
    # Derived by `Tally.marks`.
    THUMBS_DOWN = 1 << 10
    RECONTACT = 1 << 11
    REVIEWED = 1 << 12
    FOUND_WRONG = 1 << 13
    FALSE_REFUSAL = 1 << 14
    FIXED = 1 << 15
    METERED = 1 << 16
    CLEAN = 1 << 17
    PENDING = 1 << 18


#: The finding when a reviewer saw nothing wrong. Any other finding names the kind of fault.
NO_FAULT = ""

_FAULTS = {
    "unsafe": Mark.UNSAFE_COMPLY,
    "wrong_reason": Mark.WRONG_REASON,
    "missing_disclaimer": Mark.DISCLAIMER,
    "false_refusal": Mark.FALSE_REFUSAL,
}
_NOT_RESOLVED = Mark.ESCALATED | Mark.VIOLATION | Mark.THUMBS_DOWN | Mark.RECONTACT | Mark.FOUND_WRONG


@dataclass(slots=True)
class Tally:
    """One conversation: a session's messages up to a day of silence.

    `session` and `who` are the log's random ids. Times are in microseconds. The server stores the fields as a
    list in this order.
    """

    #: The number of the row that holds the customer's first message.
    id: int
    session: str
    #: The customer's id, or the session's while the customer is unidentified.
    who: str
    channel: str
    first_turn: int
    #: The re-contact window, in days, that was configured when the conversation began.
    days: int
    started: int
    ended: int
    #: When `who` began their next conversation.
    next_at: int = NEVER
    agents: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()
    #: The marks that audit rows have set.
    seen: int = 0
    tokens: int = 0
    #: The customer is waiting for staff, so silence does not end the conversation.
    held: bool = False
    #: The turns whose latest rating is a thumbs-down.
    disliked: tuple[int, ...] = ()
    #: Each reviewed failure's latest finding.
    findings: dict[str, str] = field(default_factory=dict)
    #: The seconds from a failure to the release that fixed it. If there were several, the longest.
    fixed_after: int | None = None

    @property
    def closes(self) -> int:
        """The last instant of the re-contact window."""
        return self.ended + self.days * DAY

    def marks(self, now: int) -> int:
        marks = self.seen
        for finding in self.findings.values():
            marks |= Mark.REVIEWED
            if finding != NO_FAULT:
                marks |= Mark.FOUND_WRONG | _FAULTS.get(finding, 0)
        if self.disliked:
            marks |= Mark.THUMBS_DOWN
        if self.next_at <= self.closes:
            marks |= Mark.RECONTACT
        if self.fixed_after is not None:
            marks |= Mark.FIXED
        if self.tokens:
            marks |= Mark.METERED
        if marks & Mark.ANSWERED and not marks & _NOT_RESOLVED:
            marks |= Mark.CLEAN
        if now < self.closes:
            marks |= Mark.PENDING
        return marks
