"""Reading conversations."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from agents_app.conversations.models import (
    Conversation,
    Entry,
    Status,
    Turn,
    TurnKind,
    conversation_id,
    turn_id,
)
from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.procedures.run import ProcedureEvent, ProcedureRun
from agents_app.engine.prompting import seen_by_customer
from agents_app.engine.state import ConversationState

#: A conversation never closes, so one counts as open for this long after its last message.
OPEN_FOR = timedelta(hours=24)
#: The outcome of a run that has been left idle, until the next turn ends it.
ABANDONED = "abandoned"
#: How far back a pressed button's label is looked for.
_LATEST_ENTRIES = 50


def count_open(agent: str) -> int:
    """How many of the agent's conversations are recent, are with staff, or wait for an approval."""
    is_recent = Q(updated_at__gte=timezone.now() - OPEN_FOR)
    is_waiting = ~Q(ticket_id="") | Q(status=Status.AWAITING_APPROVAL)
    return Conversation.objects.filter(is_recent | is_waiting, agent=agent).count()


def find(session_id: str) -> Conversation | None:
    return Conversation.objects.filter(pk=conversation_id(session_id)).first()


def history(conversation: Conversation) -> list[Message]:
    """Every entry, and then the messages that are stored but that no turn has recorded yet."""
    first = conversation.finished + 1
    ids = [turn_id(conversation, position) for position in range(first, conversation.accepted + 1)]
    turns = Turn.objects.filter(kind__in=(TurnKind.MESSAGE, TurnKind.RESTORED), pk__in=ids)
    waiting = {turn.pk: turn for turn in turns if "text" in turn.payload}
    entries = [entry.message for entry in conversation.entries.order_by("id")]
    # A turn may have committed since `conversation` was read. If so, its entry holds the turn's id.
    recorded = {entry.data.get("accepted_as") for entry in entries}
    unrecorded_turns = [waiting[pk] for pk in ids if pk in waiting and pk not in recorded]
    return entries + [
        Message(role="user", content=text_of(turn), at=turn.created_at, agent=conversation.agent)
        for turn in unrecorded_turns
    ]


def text_of(turn: Turn) -> str:
    """The text of a message that waits for its turn. For a press with no text, it is the button's label."""
    if text := turn.payload["text"]:
        return str(text)
    latest = Entry.objects.filter(conversation_id=turn.conversation_id).order_by("-id")[:_LATEST_ENTRIES]
    offered = (choice for entry in latest for choice in entry.message.data.get("choices", ()))
    return next((str(each["label"]) for each in offered if each["id"] == turn.payload.get("choice")), "…")


def unrecorded(conversation: Conversation) -> list[Message]:
    """The customer's messages that wait for their turn."""
    waiting = history(conversation) if conversation.accepted > conversation.finished else []
    return [message for message in waiting if message.role == "user" and not message.turn]


def transcript(conversation: Conversation) -> list[Message]:
    """What the customer wrote and saw."""
    return [message for message in history(conversation) if seen_by_customer(message)]


def public_role(message: Message) -> str:
    if message.role == "user":
        return "user"
    return "staff" if message.kind == MessageKind.STAFF else "assistant"


def run_outcome(conversation: Conversation, state: ConversationState) -> str:
    """How the latest run of a procedure has ended, though no turn may have recorded it yet. Empty if not."""
    run = state.procedure
    if run is None or run.outcome:
        return run.outcome if run else ""
    if conversation.with_human or _was_handed_back_during(conversation, run):
        return ProcedureEvent.HANDED_OVER
    return ABANDONED if run.is_idle(timezone.now()) else ""


def _was_handed_back_during(conversation: Conversation, run: ProcedureRun) -> bool:
    """Any turn after a hand-back would have ended the run, so only the last turn's entries are read."""
    entries = conversation.entries.filter(turn__gte=max(run.first_turn, conversation.turns))
    return any(entry.message.kind == MessageKind.RESUME for entry in entries)
