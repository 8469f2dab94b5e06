"""A conversation's audit rows, as the turns and events that its page shows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from django.utils.translation import gettext as _

from agents_app.conversations import timeline_actions, timeline_knowledge
from agents_app.conversations.timeline_event import TimelineEvent
from agents_app.engine.knowledge.retrieved import ARTICLES_KEY
from agents_app.engine.tickets import reason_words
from agents_app.releases.models import Publication
from audit_app.engine.gaps import Gap
from audit_app.engine.rows import Row
from audit_app.engine.steps import FeedbackSignal, ResponseSource, StepType
from audit_app.sentences import sentence, who

#: The Audit screen shows who read a conversation. Here those rows would crowd out the conversation itself.
HIDDEN_TYPES = (StepType.TRANSCRIPT_VIEWED, StepType.AUDIT_ROW_VIEWED, StepType.FAILURE_VIEWED)


@dataclass
class ShownTurn:
    number: int
    events: list[TimelineEvent]
    release: str = ""
    #: The publication under which the turn ran.
    release_number: int | None = None


def turns_of(rows: Iterable[Row], gaps: Sequence[Gap] = ()) -> list[ShownTurn]:
    """Rows without a turn of their own, such as staff actions, join the turn before them."""
    numbered = []
    current = 0
    for row in rows:
        if row.damage == "damaged":  # Nothing that it says can be relied on, not even its type or turn.
            title = _("Row %d of the audit log is damaged") % row.seq
            event: TimelineEvent | None = TimelineEvent(
                row, title, "alert", "danger", note=_("Its content is not shown.")
            )
        else:
            current = max(current, row.step.turn or 0)
            event = None if row.step.type in HIDDEN_TYPES else _event(row)
        if event:
            numbered.append((current, event))
    every_event = [event for _number, event in numbered]
    timeline_actions.mark_calls_that_asked(every_event)
    repeats = timeline_actions.repeated_rows(every_event) | timeline_knowledge.repeated_rows(every_event)
    numbered = [(number, event) for number, event in numbered if event.row.seq not in repeats]
    _place_gaps(gaps, [event for _number, event in numbered])
    turns = [
        ShownTurn(number, [event for _number, event in events])
        for number, events in groupby(numbered, key=lambda pair: pair[0])
    ]
    for turn in turns:
        turn.release = next((event.row.step.release for event in turn.events if event.row.step.release), "")
    published = list(Publication.objects.filter(release__in={turn.release for turn in turns}).order_by("pk"))
    for turn in turns:
        # A rollback publishes a release again, under a new number.
        same = [found for found in published if found.release_id == turn.release]
        earlier = [found for found in same if found.at <= turn.events[0].row.step.at] or same[:1]
        turn.release_number = earlier[-1].number if earlier else None
    return turns


def _place_gaps(gaps: Sequence[Gap], events: Sequence[TimelineEvent]) -> None:
    if not events:
        return
    for gap in gaps:
        later = [event for event in events if gap.before and event.row.seq >= gap.before]
        if later:
            later[0].gaps_before.append(gap)
        else:
            events[-1].gaps_after.append(gap)


def _event(row: Row) -> TimelineEvent | None:
    if row.erased or row.problem:
        return TimelineEvent(row, sentence(row), "trash", note=row.problem or _("The content was erased."))
    if build := _EVENT_BUILDERS.get(row.step.type):
        return build(row, row.step.data)
    return TimelineEvent(
        row, sentence(row), minor=row.step.actor is None and not row.step.labels.get("blocked")
    )


def _customer(row: Row, data: dict[str, Any]) -> TimelineEvent:
    event = TimelineEvent(row, _("Customer"), "user", text=data.get("text", ""), bubble="customer")
    if language := data.get("language"):
        event.language = str(language)
    if data.get("choice"):
        event.title = _("Customer, with a button")
    if data.get("meta"):
        event.data = _("Sent with the message"), data["meta"]
    return event


def _model_call(row: Row, data: dict[str, Any]) -> TimelineEvent | None:
    """Show a model call only if it was shortened or a check had a finding. Otherwise its result is enough."""
    event = TimelineEvent(row, sentence(row), "agents", note=" ".join(_shortening(data)), minor=True)
    return event if event.findings or event.note else None


def _shortening(data: dict[str, Any]) -> Iterator[str]:
    """What was left out of a request so that it would fit the model."""
    left_out = data.get("left_out", {})
    if data.get("after_overflow"):
        yield _("The last request was too long for the model, so a shorter one was sent.")
    if turns := left_out.get("turns"):
        yield _("Turns left out: %s.") % ", ".join(map(str, turns))
    for key, words in ("results", _("Results left out: %s.")), ("cut_results", _("Shown only in part: %s.")):
        if results := left_out.get(key):
            yield words % ", ".join(_("%(tool)s (turn %(turn)s)") % result for result in results)
    if left_out.get("cut_drafts"):
        yield _("Its refused draft was shown only in part.")


def _model_result(row: Row, data: dict[str, Any]) -> TimelineEvent:
    labels = row.step.labels
    tokens = int(labels.get("input_tokens", 0)) + int(labels.get("output_tokens", 0))
    title = _("The model chose an action") if data.get("tool_calls") else _("The model drafted a reply")
    title += f" ({_('%s tokens') % f'{tokens:,}'})" if tokens else ""
    aside = data.get("text", "") if data.get("tool_calls") else ""
    note = _("It also wrote this, which the customer did not see: “%s”") % aside if aside else ""
    return TimelineEvent(row, title, "agents", note=note, minor=True)


def _tool_call(row: Row, data: dict[str, Any]) -> TimelineEvent:
    title = _("Approved call to %s") if data.get("approved") else _("Call to %s")
    if data.get("confirmed") and not data.get("approved"):
        title = _("Confirmed call to %s")
    tone = "danger" if row.step.labels.get("blocked") else ""
    if row.step.labels.get("unverified"):
        title, tone = _("Call to %s, not run until the customer is verified"), "info"
    elif row.step.labels.get("retried"):
        title, tone = _("Call to %s, sent back to the model"), "warning"
    return TimelineEvent(row, title % data.get("name"), "tool", tone, data=(_("Arguments"), data.get("args")))


def _tool_result(row: Row, data: dict[str, Any]) -> TimelineEvent:
    name = data.get("name")
    outcome = row.step.labels.get("outcome")
    if ARTICLES_KEY in data and not row.step.labels.get("blocked"):
        return timeline_knowledge.result_event(row, data)
    if outcome in ("ok", "reused"):
        withheld = row.step.labels.get("blocked")
        title = (
            _("Result of %s")
            if outcome == "ok"
            else _("%s was not run again: the model got its earlier result")
        )
        if withheld:
            title = _("The result of %s was withheld from the model")
        return TimelineEvent(
            row, title % name, "tool", "danger" if withheld else "", data=(_("Result"), data["result"])
        )
    titles = {
        "invalid": _("The call to %s was refused"),
        "not_run": _("%s was not run"),
        "unverified": _("%s was not run, because the customer must be verified first"),
        "unknown": _("The outcome of %s is unknown"),
    }
    title = titles.get(str(outcome), _("%s failed")) % name
    return TimelineEvent(
        row,
        title,
        "tool",
        "warning",
        note="" if outcome in ("not_run", "unverified") else data.get("error", ""),
    )


def _response(row: Row, data: dict[str, Any]) -> TimelineEvent:
    return replace(_response_without_citations(row, data), articles=data.get("citations", ()))


def _response_without_citations(row: Row, data: dict[str, Any]) -> TimelineEvent:
    text = data.get("text", "")
    source = row.step.labels.get("source")
    if row.step.labels.get("retried"):
        title = _("Draft by %s, sent back to the model") % row.step.agent
        return TimelineEvent(row, title, "x", "warning", text, "blocked", _("The customer did not see it."))
    if row.step.labels.get("blocked") or row.step.type == StepType.DRAFT_DROPPED:
        title = _("Draft by %s, never sent") % row.step.agent
        note = _("A person had taken over.") if row.step.type == StepType.DRAFT_DROPPED else ""
        return TimelineEvent(row, title, "x", "danger", text, "blocked", note)
    if source == ResponseSource.STAFF:
        return TimelineEvent(row, _("%s (staff)") % who(row), "desk", "success", text, "staff")
    titles: dict[str, str] = {
        ResponseSource.NOTICE: _("Standard notice"),
        ResponseSource.OUTREACH: _("Outreach by %s") % row.step.agent,
        ResponseSource.PROCEDURE: _("%s, in the procedure's fixed words") % row.step.agent,
        ResponseSource.CONFIRMATION: _("%s asked the customer to confirm") % row.step.agent,
    }
    burst = row.step.labels.get("burst")
    note = _("One reply to the customer's last %s messages.") % burst if burst else ""
    if data.get("said") and source != ResponseSource.PROCEDURE:
        note = f"{_('It begins with the fixed words of a procedure.')} {note}".rstrip()
    title = titles.get(str(source), row.step.agent)
    return TimelineEvent(row, title, "send", "info", text, "agent", note, choices=data.get("choices", ()))


def _handoff(row: Row, data: dict[str, Any]) -> TimelineEvent:
    return TimelineEvent(row, sentence(row), "arrow-right", "info", note=data.get("reason", ""))


def _handover(row: Row, data: dict[str, Any]) -> TimelineEvent:
    title = _("Handed to a person. %s") % reason_words(str(row.step.labels.get("reason", "")))
    # If a rule caused the handover, its finding is already shown on the step that it stopped.
    note = "" if row.step.labels.get("code") else data.get("trigger", "")
    return TimelineEvent(row, sentence(row) if row.step.actor else title, "desk", "warning", note=note)


def _by_staff(row: Row, data: dict[str, Any]) -> TimelineEvent:
    return TimelineEvent(row, sentence(row), "users", note=data.get("resolution") or data.get("reason") or "")


def _note(row: Row, data: dict[str, Any]) -> TimelineEvent:
    return TimelineEvent(row, sentence(row), "lock", note=data.get("text", ""))


def _feedback(row: Row, data: dict[str, Any]) -> TimelineEvent:
    icons: dict[str, tuple[str, str]] = {
        FeedbackSignal.THUMBS_UP: ("thumbs-up", "success"),
        FeedbackSignal.THUMBS_DOWN: ("thumbs-down", "warning"),
    }
    icon, tone = icons.get(str(row.step.labels.get("signal")), ("flag", "warning"))
    return TimelineEvent(row, sentence(row), icon, tone, note=data.get("note") or "")


_EVENT_BUILDERS: dict[str, Callable[[Row, dict[str, Any]], TimelineEvent | None]] = {
    StepType.USER_MSG: _customer,
    StepType.MODEL_CALL: _model_call,
    StepType.MODEL_RESULT: _model_result,
    StepType.TOOL_CALL: _tool_call,
    StepType.TOOL_RESULT: _tool_result,
    StepType.RESPONSE: _response,
    StepType.DRAFT_DROPPED: _response,
    StepType.HANDOFF: _handoff,
    StepType.HANDOVER: _handover,
    StepType.HANDOVER_MERGED: _handover,
    StepType.APPROVAL_DECISION: _by_staff,
    StepType.APPROVAL_REOPENED: _by_staff,
    StepType.RESUME: _by_staff,
    StepType.TICKET_NOTE: _note,
    StepType.FEEDBACK: _feedback,
    **timeline_actions.EVENT_BUILDERS,
    **timeline_knowledge.EVENT_BUILDERS,
}
