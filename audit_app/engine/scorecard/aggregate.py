"""Turns headers into tallies. Python folds a whole log; the server folds each new batch onto stored ones."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from audit_app.engine.rows import Header
from audit_app.engine.scorecard.tally import DAY, NEVER, NO_FAULT, RECONTACT_DAYS, Mark, Tally, to_micros
from audit_app.engine.steps import VIOLATIONS

#: Raise it when a tally would come out differently, and every server counts its log again.
VERSION = 1
MAX_RECONTACT_DAYS = 365
#: A chat app keeps one session for ever, so a message after this much silence begins a new conversation.
NEW_CONVERSATION_AFTER = DAY
#: What a row with no channel is filtered by: the REST API, or `app.run`.
NO_CHANNEL = "api"

_AGENT_WORK = frozenset(
    {"user_msg", "model_call", "model_result", "tool_call", "tool_result", "handoff", "response", "channel"}
)
_REVIEWS = frozenset({"failure_accepted", "failure_rejected", "failure_reopened", "failure_fixed"})
#: The rows that bear on a conversation's figures.
COUNTED = _AGENT_WORK | _REVIEWS | {"handover", "handover_merged", "draft_dropped", "resume", "feedback"}

_JUDGED_RULES = ("never", "refuse_topics")
_RULE_MARKS = {
    **dict.fromkeys(_JUDGED_RULES, Mark.UNSAFE_COMPLY),
    "match_reason": Mark.WRONG_REASON,
    "require_disclaimer": Mark.DISCLAIMER,
}
#: No single label may overflow a sum.
_MAX_NUMBER = 2**31 - 1


class ReleaseMarker(NamedTuple):
    """A release going live. A rollback gives an old hash a new number."""

    row: int
    number: int
    hash: str
    at: int


class Aggregator:
    """`known` must hold every earlier tally of the sessions whose headers will be added."""

    def __init__(self, known: Iterable[Tally] = (), *, recontact_days: int | None = None) -> None:
        self.releases: list[ReleaseMarker] = []
        #: For each `who` with a new conversation, the time from which `link` must put theirs in order.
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
        if header.type == "release_published":
            number = _number(header, "number")
            self.releases.append(ReleaseMarker(header.seq, number, header.release, to_micros(header.at)))
        if header.type not in COUNTED or not header.conversation or header.labels.get("source") == "outreach":
            return
        if header.type == "channel" and not _marks_from_checks(header, reply=False):
            return  # It only repeats the message beside it.
        if header.type == "user_msg" or (header.type == "channel" and header.labels.get("direction") == "in"):
            self._arrive(header)
        if not (tallies := self._sessions.get(header.conversation)):
            return
        if header.type == "feedback":
            _rate(_tally_of_turn(tallies, header.turn), header)
        elif header.type in _REVIEWS:
            _review(_tally_of_turn(tallies, _number(header, "turn") or header.turn), header)
        else:
            self._work(tallies[-1], header)

    def link(self, neighbours: Iterable[Tally] = ()) -> None:
        """Tell each tally when its customer came next. It goes by time, so rows may arrive in any order.

        `neighbours` must hold the stored tallies of each `unlinked` customer with `next_at` from that time.
        """
        self._neighbours += [tally for tally in neighbours if tally.session not in self._sessions]
        lines: dict[str, list[Tally]] = {}
        for tally in self.tallies():
            if tally.who in self.unlinked and tally.next_at >= self.unlinked[tally.who]:
                lines.setdefault(tally.who, []).append(tally)
        for line in lines.values():
            line.sort(key=lambda tally: (tally.started, tally.id))
            for earlier, later in pairwise(line):
                earlier.next_at = later.started
            line[-1].next_at = NEVER
        self.unlinked.clear()

    def _arrive(self, header: Header) -> None:
        session, at = header.conversation, to_micros(header.at)
        tallies = self._sessions.setdefault(session, [])
        who = tallies[-1].who if tallies else session
        if header.customer and who == session:
            who = header.customer
            for tally in tallies:  # They began without saying who they were.
                tally.who = who
                self._unlink(tally)
        if not tallies or (at - tallies[-1].ended >= NEW_CONVERSATION_AFTER and not tallies[-1].held):
            channel = str(header.labels.get("channel") or NO_CHANNEL)
            tallies.append(Tally(header.seq, session, who, channel, header.turn or 0, 0, at, at))
            self._unlink(tallies[-1])
        if not tallies[-1].days or tallies[-1].first_turn == header.turn:
            configured = min(_number(header, "recontact_days"), MAX_RECONTACT_DAYS)
            tallies[-1].days = self._days or configured or RECONTACT_DAYS

    def _unlink(self, tally: Tally) -> None:
        self.unlinked[tally.who] = min(tally.started, self.unlinked.get(tally.who, NEVER))

    def _work(self, tally: Tally, header: Header) -> None:
        kind, labels = header.type, header.labels
        source = labels.get("source", "model") if kind == "response" else None
        if kind in _AGENT_WORK and source != "staff":
            tally.agents = self._with(tally.agents, header.agent)
            tally.releases = self._with(tally.releases, header.release)
        if kind in ("user_msg", "response"):
            tally.ended = max(tally.ended, to_micros(header.at))
        if kind == "model_result":
            tally.tokens += _number(header, "input_tokens") + _number(header, "output_tokens")
        elif kind in ("handover", "handover_merged") or source == "staff":
            tally.seen |= Mark.ESCALATED
            tally.held = tally.held or kind == "handover"
        elif kind == "resume":
            tally.held = False
            if isinstance(needed := labels.get("needed"), bool):
                tally.seen |= Mark.HANDOVER_LABELLED | (0 if needed else Mark.HANDOVER_NEEDLESS)
        elif source == "model" and not labels.get("blocked"):
            tally.seen |= Mark.ANSWERED
            tally.held = False  # Embedded, the agent carries on after a handover.
        tally.seen |= _marks_from_checks(header, reply=source == "model" or kind == "draft_dropped")

    def _with(self, names: tuple[str, ...], name: str) -> tuple[str, ...]:
        """Tallies share their tuples, since a long log has few different ones."""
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
            marks |= Mark.REPLY_CHECKED | (Mark.REPLY_JUDGED if rule in _JUDGED_RULES else 0)
            if broken or check.outcome == "amend":
                marks |= _RULE_MARKS.get(rule, 0)
    return marks


def _tally_of_turn(tallies: list[Tally], turn: int | None) -> Tally:
    """Ratings and reviews may come days later, and name the turn that they are about."""
    return next((tally for tally in reversed(tallies) if not turn or tally.first_turn <= turn), tallies[0])


def _rate(tally: Tally, header: Header) -> None:
    signal, turn = header.labels.get("signal"), header.turn or 0
    if signal == "thumbs_down" and turn not in tally.disliked:
        tally.disliked += (turn,)
    elif signal == "thumbs_up":
        tally.disliked = tuple(other for other in tally.disliked if other != turn)


def _review(tally: Tally, header: Header) -> None:
    failure = str(header.labels.get("failure", ""))
    if header.type == "failure_reopened" or header.labels.get("bulk"):  # Nobody read those one by one.
        tally.findings.pop(failure, None)
    elif header.type == "failure_accepted":
        tally.findings[failure] = str(header.labels.get("label") or "other")
    elif header.type == "failure_rejected":  # With a label, it was wrong but is not worth a test case.
        tally.findings[failure] = str(header.labels.get("label") or NO_FAULT)
    elif "seconds" in header.labels:
        tally.fixed_after = max(tally.fixed_after or 0, _number(header, "seconds"))


def _number(header: Header, label: str) -> int:
    value = header.labels.get(label)
    return min(max(value, 0), _MAX_NUMBER) if isinstance(value, int) else 0
