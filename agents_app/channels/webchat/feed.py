"""What a web chat shows. It reads only what is committed, and so only what the rules have passed."""

from dataclasses import dataclass, field
from typing import Any

from agents_app.channels.configured import DELIVERY_KIND
from agents_app.channels.webchat import unread
from agents_app.channels.webchat.tokens import Grant
from agents_app.conversations import selectors
from agents_app.conversations.models import Turn, TurnKind, turn_id
from agents_app.desk.models import Ticket
from agents_app.engine.bridge.types import Message
from agents_app.engine.embedded import SIGNALS
from agents_app.engine.inputs import WrongCustomer
from agents_app.engine.prompting import seen_by_customer
from agents_app.outbox.models import State
from audit_app.chain import server_log
from audit_app.engine.steps import StepType

#: A chat that opens is given this many of the latest entries, tool calls included.
ENTRIES = 500


@dataclass
class View:
    last_entry: int
    messages: list[dict[str, Any]] = field(default_factory=list)
    typing: bool = False
    with_human: bool = False
    #: Someone has claimed the handover's ticket.
    claimed: bool = False
    language: str = ""
    #: Deliveries among `messages` that are not yet known to have been shown.
    unconfirmed: list[str] = field(default_factory=list)


def read(grant: Grant, after: int) -> View:
    """The entries since `after`, and the customer's messages that wait for their turn."""
    if (conversation := selectors.find(grant.session_id)) is None:
        return View(after)
    if conversation.channel != grant.channel:
        raise WrongCustomer
    grant.require_access(conversation)
    entries = list(conversation.entries.filter(id__gt=after).order_by("-id")[:ENTRIES])[::-1]
    parsed = [(entry.id, entry.message) for entry in entries]
    seen = [(pk, message) for pk, message in parsed if seen_by_customer(message)]
    messages = [_shown(message.data.get("accepted_as") or f"e{pk}", message) for pk, message in seen]
    positions = range(conversation.finished + 1, conversation.accepted + 1)
    ids = [turn_id(conversation, position) for position in positions]
    waiting = Turn.objects.in_bulk(ids)
    turns = [waiting[pk] for pk in ids if pk in waiting]
    recorded = {message["id"] for message in messages}
    messages += [
        _shown(turn.id, Message(role="user", content=selectors.text_of(turn), at=turn.created_at))
        for turn in turns
        if turn.kind == TurnKind.MESSAGE and turn.id not in recorded
    ]
    # Anything that follows a question ends it, even an entry that the customer is not shown.
    ends_with_last_entry = bool(seen) and messages[-1]["id"] == f"e{entries[-1].id}"
    if ends_with_last_entry and not conversation.with_human and (choices := seen[-1][1].data.get("choices")):
        messages[-1]["choices"] = choices
    refs = [message.data["message_id"] for _, message in seen if "message_id" in message.data]
    sent = conversation.deliveries.filter(
        kind=DELIVERY_KIND, ref__in=refs, state__in=(State.PENDING, State.SENDING, State.SENT)
    )
    # A turn may have ended since the conversation was read, and its reply be among the entries.
    answering = any(
        not turn.result and turn.kind not in (TurnKind.OUTREACH, TurnKind.OUTREACH_SENT) for turn in turns
    )
    ticket = Ticket.objects.filter(pk=conversation.ticket_id)
    return View(
        last_entry=entries[-1].id if entries else after,
        messages=messages,
        typing=not conversation.with_human and answering,
        with_human=conversation.with_human,
        claimed=conversation.with_human and ticket.exclude(assignee="").exists(),
        language=conversation.language,
        unconfirmed=list(sent.values_list("message_id", flat=True)),
    )


def has_unread(grant: Grant) -> bool:
    conversation = selectors.find(grant.session_id)
    return conversation is not None and unread.has_unread(conversation)


def ratings(grant: Grant) -> dict[int | None, str]:
    """The customer's last thumb on each turn. Staff flag a turn, and the customer is not shown that."""
    given = (row.step for row in server_log().rows(types=[StepType.FEEDBACK], session_id=grant.session_id))
    return {step.turn: str(step.labels["signal"]) for step in given if step.labels["signal"] in SIGNALS}


def _shown(name: str, message: Message) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "id": name,
        "role": selectors.public_role(message),
        "text": message.content,
        "at": message.at and message.at.isoformat(),
        # Only the agent's own words can be rated.
        "turn_id": message.turn if message.role == "assistant" and not message.kind else None,
        "rating": None,
    }
    if "confirmation" in message.data:
        shown["confirmation"] = True
    if sources := message.data.get("sources"):
        shown["sources"] = [{"title": each["title"], "url": each["url"]} for each in sources]
    return {**shown, "language": message.data["language"]} if "language" in message.data else shown
