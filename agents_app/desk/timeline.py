"""A conversation as the desk shows it: messages, tool calls, notes and deliveries in one order."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.conversations.models import Conversation
from agents_app.conversations.wording import value_lines
from agents_app.desk import backends
from agents_app.desk.models import Event, Ticket
from agents_app.engine.bridge.types import Message, MessageKind, ToolCall
from agents_app.engine.embedded import resolution_note
from agents_app.engine.knowledge.retrieved import ARTICLES_KEY, articles_in, is_knowledge_result
from agents_app.engine.knowledge.tools import READ
from agents_app.engine.orchestrator.results import AWAITING_CUSTOMER_RESULT, AWAITING_RESULT
from agents_app.engine.procedures.model_tools import LEAVE, PROCEDURE_TOOLS, START
from agents_app.engine.procedures.run import ProcedureRun
from agents_app.engine.tickets import ApprovalDecision, HandoverReason, reason_words
from agents_app.outbox import selectors as outbox
from agents_app.outbox.models import Delivery
from audit_app.engine.action_words import decision_words, identity_words
from audit_app.engine.steps import Step, StepType
from audit_app.selectors import retried_steps, verification_steps
from zolva_base import text as words


@dataclass
class TimelineItem:
    #: `customer`, `agent`, `staff`, `note`, `blocked`, `call`, `search` or `system`.
    style: str
    at: datetime
    who: str = ""
    text: str = ""
    remark: str = ""
    #: The language of a customer's words, if it is known.
    language: str = ""
    #: For a call.
    args: list[tuple[str, str]] = field(default_factory=list)
    failed: bool = False
    deliveries: list[Delivery] = field(default_factory=list)
    #: The buttons that a reply offered.
    choices: list[dict[str, str]] = field(default_factory=list)
    #: The articles that a reply cites, or that a search found.
    articles: list[dict[str, str]] = field(default_factory=list)
    #: For a reply or a call that was retried: what the rules objected to.
    objections: list[str] = field(default_factory=list)

    @property
    def time_style(self) -> str:
        """Show only the time of day for items of the last 12 hours, where the date is obvious."""
        return "clock" if timezone.now() - self.at < timedelta(hours=12) else ""


def display_args(args: dict[str, Any]) -> list[tuple[str, str]]:
    """Arguments as JSON with invisible characters escaped, so that staff read exactly what will run."""

    def shown(value: Any) -> str:
        text = json.dumps(value, ensure_ascii=False)
        return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)

    return [(name, shown(value)) for name, value in args.items()]


def call_result(ticket: Ticket, history: list[Message]) -> str:
    """What an approved call returned, or why it did not succeed."""
    results = [entry for entry in history if entry.tool_call_id == ticket.id]
    if not (ticket.call_outcome and results):
        return ""
    value = json.loads(results[-1].content)
    return str(value["error"] if results[-1].is_error else words.pretty_json(value))


def lines(
    conversation: Conversation,
    history: list[Message],
    tickets: list[Ticket],
    *,
    run: ProcedureRun | None = None,
) -> list[TimelineItem]:
    """With no `run`, a tool of the bank's may have the name of one of a procedure's commands."""
    results = {(entry.turn, entry.tool_call_id): entry for entry in history if entry.role == "tool"}
    deliveries = defaultdict(list)
    for delivery in outbox.of(conversation).exclude(kind=backends.DELIVERY_KIND).defer("payload"):
        deliveries[delivery.ref].append(delivery)
    # A call that waits is not listed if another line shows it: its question, or its approval in words.
    turns_that_asked = {entry.turn for entry in history if "confirmation" in entry.data}
    in_words = {(ticket.turn, ticket.tool) for ticket in tickets if ticket.call_summary}
    run_later = {(ticket.turn, ticket.tool) for ticket in tickets if ticket.call_outcome}
    found = []
    for entry in history:
        at = entry.at or conversation.created_at
        for call in entry.tool_calls:
            result = results.get((entry.turn, call.id))
            content = result.content if result else ""
            key = entry.turn, call.name
            if content == AWAITING_CUSTOMER_RESULT and entry.turn in turns_that_asked:
                continue
            if content == AWAITING_RESULT and (key in in_words or (entry.kind and key in run_later)):
                continue
            if run and call.name in PROCEDURE_TOOLS and result and not result.is_error:
                found.append(TimelineItem("system", at, text=_command_words(call, run)))
            elif result and is_knowledge_result(result):
                found.append(_search_item(call, result, at))
            else:
                found.append(_call_item(entry, call, result, at))
        if not entry.tool_calls and (line := _message_item(entry, at, conversation)):
            line.deliveries = deliveries[outbox.ref_of(entry)] if entry.role == "assistant" else []
            found.append(line)
    first_turn = history[0].turn if history else 0
    found += _verification_items(conversation, first_turn)
    retried = retried_steps(conversation.session_id)
    found += [_retried_item(step) for step in retried if (step.turn or 0) >= first_turn]
    for ticket in tickets:
        found += _ticket_items(ticket)
    events = Event.objects.filter(ticket__conversation=conversation).exclude(what=Event.What.REPLIED)
    events = events.exclude(
        what=Event.What.ALSO, about=HandoverReason.DELIVERY_FAILED
    )  # It shows under its message.
    return sorted([*found, *map(_event_item, events.order_by("id"))], key=lambda line: line.at)


def _call_item(entry: Message, call: ToolCall, result: Message | None, at: datetime) -> TimelineItem:
    by_kind: dict[str, str] = {
        MessageKind.CONFIRMED: _("Confirmed by the customer"),
        MessageKind.PROCEDURE_CALL: _("Called by the procedure"),
    }
    item = TimelineItem("call", at, call.name, _("No result yet"), by_kind.get(entry.kind, ""))
    item.args = display_args(call.args)
    if result is None:
        return item
    item.text, item.failed = words.pretty_json(json.loads(result.content)), result.is_error
    if result.content == AWAITING_RESULT:
        item.remark = _("Asked for approval")
    elif result.content == AWAITING_CUSTOMER_RESULT:
        item.remark = _("Not run. The customer was never asked to confirm it")
    elif result.data.get("reused"):
        item.remark = _("Not run again")
    return item


def _search_item(call: ToolCall, result: Message, at: datetime) -> TimelineItem:
    articles = articles_in(json.loads(result.content), result.data[ARTICLES_KEY])
    if call.name == READ:
        return TimelineItem("search", at, text=_("The agent read"), articles=articles)
    sentence = (
        _("The agent searched for “%s”") if articles else _("The agent searched for “%s”, and found nothing")
    )
    return TimelineItem("search", at, text=sentence % call.args["query"], articles=articles)


def _command_words(call: ToolCall, run: ProcedureRun) -> str:
    """What an accepted command of the model's did to its procedure."""
    if call.name == START:
        return _("The agent started the procedure %s") % call.args.get("name")
    if call.name == LEAVE:
        reason = call.args.get("reason")
        return _("The agent left the procedure: %s") % reason if reason else _("The agent left the procedure")
    given = call.args.get("values", {})
    still_held = {name for name, value in given.items() if str(value) == str(run.values.get(name))}
    labels = {name: label for name, label in run.labels.items() if name in still_held}
    values = ", ".join(f"{name}: {value}" for name, value in value_lines({"values": given, "labels": labels}))
    return _("The agent noted %s") % values if values else _("The agent went on with the procedure")


def _platform_item(entry: Message, at: datetime) -> TimelineItem | None:
    """None for an update that only guides the model."""
    if "decision" in entry.data:
        what = _("“%s”") % entry.data["summary"].partition("\n")[0]
        return TimelineItem("system", at, text=decision_words(entry.data, what, _) or "")
    return TimelineItem("system", at, text=entry.content.rstrip(".")) if "procedure" in entry.data else None


def _verification_items(conversation: Conversation, first_turn: int) -> list[TimelineItem]:
    return [
        TimelineItem("system", step.at, text=text)
        for step in verification_steps(conversation.session_id)
        if (step.turn or 0) >= first_turn and (text := identity_words(step.type, step.labels, _))
    ]


def _message_item(entry: Message, at: datetime, conversation: Conversation) -> TimelineItem | None:
    if entry.kind == MessageKind.PLATFORM:
        return _platform_item(entry, at)
    if entry.role == "user":
        remark = _("Pressed a button") if entry.data.get("choice") else ""
        if entry.kind == MessageKind.BLOCKED:
            remark = _("Not shown to the agent")
        who = conversation.customer_ref or _("Customer")
        return TimelineItem("customer", at, who, entry.content, remark, entry.data.get("language", ""))
    if entry.kind == MessageKind.STAFF:
        return TimelineItem("staff", at, words.actor(entry.data.get("actor")), entry.content)
    if entry.kind == MessageKind.RESUME:
        outcome = entry.content.removeprefix(resolution_note(""))
        facts = {"who": words.actor(entry.data.get("actor")), "outcome": outcome}
        return TimelineItem("system", at, text=_("%(who)s handed back to the agent: %(outcome)s") % facts)
    if entry.role != "assistant":
        return None
    is_question = "confirmation" in entry.data
    remarks: dict[str, str] = {
        MessageKind.NOTICE: _("Standard wording"),
        MessageKind.OUTREACH: _("Outreach"),
        MessageKind.SCRIPTED: _("Asked to confirm") if is_question else _("Procedure's wording"),
        MessageKind.ORDINARY: _("Begins with a procedure's wording") if "said" in entry.data else "",
    }
    remark = remarks.get(entry.kind, "")
    choices, cited = entry.data.get("choices", []), entry.data.get("sources", [])
    return TimelineItem("agent", at, entry.agent, entry.content, remark, choices=choices, articles=cited)


def _retried_item(step: Step) -> TimelineItem:
    if step.type == StepType.TOOL_CALL:
        args = ", ".join(f"{name}={value}" for name, value in display_args(step.data["args"]))
        text, remark = f"{step.data['name']}({args})", _("Not run. The agent was told why")
    else:
        text, remark = step.data["text"], _("Not sent. The agent was told why")
    objections = [
        check.reason.removesuffix(f" ({check.code})") or check.hook
        for check in step.checks
        if check.outcome == "retry"
    ]
    return TimelineItem("blocked", step.at, step.agent, text, remark, objections=objections)


def _ticket_items(ticket: Ticket) -> list[TimelineItem]:
    found = []
    if ticket.blocked_text:
        found.append(
            TimelineItem(
                "blocked", ticket.created_at, ticket.agent, ticket.blocked_text, _("Blocked, not sent")
            )
        )
    why = reason_words(ticket.reason)
    text = f"{why}: {ticket.quoted_call}" if ticket.call_summary else why
    found.append(TimelineItem("system", ticket.created_at, text=text))
    if ticket.tool and ticket.closed_at:
        wording: dict[str, str] = {
            ApprovalDecision.APPROVED: _("%(who)s approved %(tool)s"),
            ApprovalDecision.DENIED: _("%(who)s denied %(tool)s: %(why)s"),
            ApprovalDecision.EXPIRED: _("Nobody decided on %(tool)s in time, so it was not run"),
        }
        facts = {"who": words.actor(ticket.closed_by), "tool": ticket.quoted_call, "why": ticket.resolution}
        found.append(TimelineItem("system", ticket.closed_at, text=wording[ticket.status] % facts))
    return found


def _event_item(event: Event) -> TimelineItem:
    who = words.actor(event.actor)
    match event.what:
        case Event.What.NOTE:
            return TimelineItem("note", event.at, who, event.text, _("Note, staff only"))
        case Event.What.DRAFT_DROPPED:
            return TimelineItem(
                "blocked", event.at, _("The agent"), event.text, _("Not sent: a person had taken over")
            )
        case Event.What.ALSO:
            return TimelineItem("note", event.at, reason_words(event.about), event.text, _("Staff only"))
        case Event.What.REOPENED:
            facts = {"who": who, "why": event.text.rstrip(".")}
            text = (
                _("%(who)s approved, but the call did not start: %(why)s. It can be approved again") % facts
            )
        case Event.What.CLAIMED:
            text = _("%s claimed the ticket") % who
        case _ if event.about:
            text = _("%(who)s gave the ticket to %(to)s") % {"who": who, "to": words.actor(event.about)}
        case _:
            text = _("%s put the ticket back in the queue") % who
    return TimelineItem("system", event.at, text=text)
