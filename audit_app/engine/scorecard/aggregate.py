"""Turns row headers into one `Tally` for each conversation.

`zolva.scorecard` aggregates a whole log at once. The server adds each new batch to its stored tallies.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from audit_app.engine.rows import Header
from audit_app.engine.scorecard.tally import DAY, NEVER, NO_FAULT, RECONTACT_DAYS, Mark, Tally, to_micros
from audit_app.engine.steps import AGENT_SOURCES, VIOLATIONS, FeedbackSignal, ResponseSource, StepType

#: Increase this when a change would make a tally come out differently. Every server then recounts its log.
VERSION = 1
MAX_RECONTACT_DAYS = 365
#: A chat app keeps one session for ever, so a message after this much silence begins a new conversation.
NEW_CONVERSATION_AFTER = DAY
#: The channel name for conversations that have none: those through the REST API or `app.run`.
NO_CHANNEL = "api"

_MESSAGES = frozenset({StepType.USER_MSG, StepType.RESPONSE})
_AGENT_WORK = _MESSAGES | {
    StepType.MODEL_CALL,
    StepType.MODEL_RESULT,
    StepType.TOOL_CALL,
    StepType.TOOL_RESULT,
    StepType.HANDOFF,
    StepType.CHANNEL,
}
_HANDOVERS = frozenset({StepType.HANDOVER, StepType.HANDOVER_MERGED})
_REVIEWS = frozenset(
    {StepType.FAILURE_ACCEPTED, StepType.FAILURE_REJECTED, StepType.FAILURE_REOPENED, StepType.FAILURE_FIXED}
)
_OTHERS = frozenset(
    {
        StepType.DRAFT_DROPPED,
        StepType.RESUME,
        StepType.FEEDBACK,
        StepType.CONFIRMATION_DECISION,
        StepType.IDENTITY_VERIFIED,
    }
)
#: The step types that affect a conversation's figures.
COUNTED = _AGENT_WORK | _HANDOVERS | _REVIEWS | _OTHERS

_JUDGED_RULES = ("never", "refuse_topics")
_RULE_MARKS = {
    **dict.fromkeys(_JUDGED_RULES, Mark.UNSAFE_COMPLY),
    "match_reason": Mark.WRONG_REASON,
    "require_disclaimer": Mark.DISCLAIMER,
}
#: A label's value is capped at this, so that no single label can overflow a sum.
_MAX_NUMBER = 2**31 - 1


class ReleaseMarker(NamedTuple):
    """A release going live. A rollback gives an old hash a new number."""

    row: int
    number: int
    hash: str
    at: int


class Aggregator:
    """Builds tallies from headers. `known` must hold every earlier tally of the sessions to be added."""

    def __init__(self, known: Iterable[Tally] = (), *, recontact_days: int | None = None) -> None:
        self.releases: list[ReleaseMarker] = []
        #: For each customer with a new conversation, the time from which `link` must reorder their tallies.
        self.unlinked: dict[str, int] = {}
        self._days = recontact_days
        self._sessions: dict[str, list[Tally]] = {}
        self._neighbours: list[Tally] = []
        self._shared: dict[tuple[str, ...], tuple[str, ...]] = {}
        for tally in sorted(known, key=lambda tally: tally.id):
            self._sessions.setdefault(tally.session, []).append(tally)

    def tallies(self) -> Iterator[Tally]:
        return chain(chain.from_iterable(self._sessions.values()), self._neighbours)

    def add(self, header: Header) -> None:
        kind, labels = header.type, header.labels
        if kind not in COUNTED:
            if kind == StepType.RELEASE_PUBLISHED:
                number = _number(header, "number")
                self.releases.append(ReleaseMarker(header.seq, number, header.release, to_micros(header.at)))
            return
        if not header.conversation or labels.get("source") == ResponseSource.OUTREACH:
            return
        if kind == StepType.CHANNEL:
            if not _marks_from_checks(header, reply=False):
                return  # No rule objected, so the row only repeats the message beside it.
            if labels.get("direction") == "in":
                self._add_customer_message(header)
        elif kind == StepType.USER_MSG:
            self._add_customer_message(header)
        tallies = self._sessions.get(header.conversation)
        if not tallies:
            return
        if kind == StepType.IDENTITY_VERIFIED:  # The customer may never write again.
            self._owner(tallies, header)
        elif kind == StepType.FEEDBACK:
            _rate(_tally_of_turn(tallies, header.turn), header)
        elif kind in _REVIEWS:
            turn = _number(header, "turn") or header.turn
            _review(_tally_of_turn(tallies, turn), header)
        else:
            self._add_activity(tallies[-1], header)

    def link(self, neighbours: Iterable[Tally] = ()) -> None:
        """Set each tally's `next_at`: when its customer began their next conversation.

        Tallies are ordered by time, so rows may arrive in any order. For each customer in `unlinked`,
        `neighbours` must hold their stored tallies whose `next_at` is at or after the time given there.
        """
        self._neighbours += [tally for tally in neighbours if tally.session not in self._sessions]
        by_customer: dict[str, list[Tally]] = {}
        for tally in self.tallies():
            if tally.who in self.unlinked and tally.next_at >= self.unlinked[tally.who]:
                by_customer.setdefault(tally.who, []).append(tally)
        for theirs in by_customer.values():
            theirs.sort(key=lambda tally: (tally.started, tally.id))
            for earlier, later in pairwise(theirs):
                earlier.next_at = later.started
            theirs[-1].next_at = NEVER
        self.unlinked.clear()

    def _add_customer_message(self, header: Header) -> None:
        session, at = header.conversation, to_micros(header.at)
        tallies = self._sessions.setdefault(session, [])
        who = self._owner(tallies, header)
        if not tallies or (at - tallies[-1].ended >= NEW_CONVERSATION_AFTER and not tallies[-1].held):
            channel = str(header.labels.get("channel") or NO_CHANNEL)
            tallies.append(Tally(header.seq, session, who, channel, header.turn or 0, 0, at, at))
            self._unlink(tallies[-1])
        if not tallies[-1].days or tallies[-1].first_turn == header.turn:
            configured = min(_number(header, "recontact_days"), MAX_RECONTACT_DAYS)
            tallies[-1].days = self._days or configured or RECONTACT_DAYS

    def _owner(self, tallies: list[Tally], header: Header) -> str:
        """Whose session it is. The first row that names a customer gives them its earlier tallies too."""
        who = tallies[-1].who if tallies else header.conversation
        if header.customer and who == header.conversation:
            who = header.customer
            for tally in tallies:
                tally.who = who
                self._unlink(tally)
        return who

    def _unlink(self, tally: Tally) -> None:
        self.unlinked[tally.who] = min(tally.started, self.unlinked.get(tally.who, NEVER))

    def _add_activity(self, tally: Tally, header: Header) -> None:
        kind, labels = header.type, header.labels
        source = labels.get("source", ResponseSource.MODEL) if kind == StepType.RESPONSE else None
        by_model = source == ResponseSource.MODEL
        by_staff = source == ResponseSource.STAFF
        if kind in _AGENT_WORK and not by_staff:
            tally.agents = self._with(tally.agents, header.agent)
            tally.releases = self._with(tally.releases, header.release)
        if kind in _MESSAGES:
            tally.ended = max(tally.ended, to_micros(header.at))
        if kind == StepType.MODEL_RESULT:
            tally.tokens += _number(header, "input_tokens") + _number(header, "output_tokens")
        elif kind in _HANDOVERS or by_staff:
            tally.seen |= Mark.ESCALATED
            if kind == StepType.HANDOVER:
                tally.held = True
        elif kind == StepType.RESUME:
            tally.held = False
            needed = labels.get("needed")
            if isinstance(needed, bool):
                tally.seen |= Mark.HANDOVER_LABELLED
                if not needed:
                    tally.seen |= Mark.HANDOVER_NEEDLESS
        elif source in AGENT_SOURCES and not labels.get("blocked"):
            tally.seen |= Mark.ANSWERED
            tally.held = False  # In an embedded app, the agent keeps answering after a handover.
            if source == ResponseSource.CONFIRMATION:
                tally.seen |= Mark.ASKED_TO_CONFIRM | Mark.UNCONFIRMED
        elif kind == StepType.CONFIRMATION_DECISION and labels.get("decision") in ("confirmed", "declined"):
            tally.seen &= ~Mark.UNCONFIRMED
        if labels.get("retried"):
            tally.seen |= Mark.RETRIED
        if header.checks:
            tally.seen |= _marks_from_checks(header, reply=by_model or kind == StepType.DRAFT_DROPPED)

    def _with(self, names: tuple[str, ...], name: str) -> tuple[str, ...]:
        """`names` with `name` added. Equal tuples are shared to save memory, since a log has few of them."""
        if not name or name in names:
            return names
        more = (*names, name)
        return self._shared.setdefault(more, more)


def _marks_from_checks(header: Header, *, reply: bool) -> int:
    marks = 0
    for check in header.checks:
        if check.outcome == "error" or check.code == "judge_error":
            continue  # The step was stopped, but nobody knows whether a rule was broken.
        broken = check.outcome in VIOLATIONS
        if broken:
            marks |= Mark.VIOLATION
        if reply:
            rule = check.code.partition(":")[0]
            marks |= Mark.REPLY_CHECKED
            if rule in _JUDGED_RULES:
                marks |= Mark.REPLY_JUDGED
            if broken or check.outcome in ("amend", "retry"):
                marks |= _RULE_MARKS.get(rule, 0)
    return marks


def _tally_of_turn(tallies: list[Tally], turn: int | None) -> Tally:
    """The session's tally that includes this turn. A rating or a review may arrive days after it."""
    for tally in reversed(tallies):
        if not turn or tally.first_turn <= turn:
            return tally
    return tallies[0]


def _rate(tally: Tally, header: Header) -> None:
    signal, turn = header.labels.get("signal"), header.turn or 0
    if signal == FeedbackSignal.THUMBS_DOWN and turn not in tally.disliked:
        tally.disliked += (turn,)
    elif signal == FeedbackSignal.THUMBS_UP:
        tally.disliked = tuple(other for other in tally.disliked if other != turn)


def _review(tally: Tally, header: Header) -> None:
    failure = str(header.labels.get("failure", ""))
    # A decision made in bulk is not a review, because nobody read the failures one by one.
    if header.type == StepType.FAILURE_REOPENED or header.labels.get("bulk"):
        tally.findings.pop(failure, None)
    elif header.type == StepType.FAILURE_ACCEPTED:
        tally.findings[failure] = str(header.labels.get("label") or "other")
    elif header.type == StepType.FAILURE_REJECTED:
        # A rejection with a label means that the reply was wrong, but is not worth a test case.
        tally.findings[failure] = str(header.labels.get("label") or NO_FAULT)
    elif "seconds" in header.labels:
        tally.fixed_after = max(tally.fixed_after or 0, _number(header, "seconds"))


def _number(header: Header, label: str) -> int:
    value = header.labels.get(label)
    return min(max(value, 0), _MAX_NUMBER) if isinstance(value, int) else 0
