"""Trial conversations. Tools are the workspace's fixtures, and nothing reaches a live store."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any
from uuid import uuid4

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.config.built_in_tools import PROCEDURE_TOOLS
from agents_app.engine.embedded import Rehearsal
from agents_app.engine.file_kinds.sentences import shown
from agents_app.engine.identity.codes import has_marker
from agents_app.engine.identity.levels import Assurance
from agents_app.engine.knowledge.retrieved import ARTICLES_KEY, articles_in
from agents_app.engine.languages import language_name
from agents_app.engine.orchestrator import TurnResult
from agents_app.engine.orchestrator.confirmations import CAUSES
from agents_app.engine.plugins import load_fixtures
from agents_app.engine.rehearsal_unit_of_work import RehearsalState, Takeover
from agents_app.engine.runtime import Runtime
from agents_app.engine.tickets import REASONS
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft, PlaygroundChat
from audit_app.engine.steps import Step, StepType
from zolva_base.slots import ExternalCallLimiter, TooManyWaiting

MAX_TURNS = 30
#: As a chat's `verification`: its messages name no customer.
ANONYMOUS = "anonymous"
_HIDDEN_TYPES = (StepType.MODEL_CALL, StepType.MODEL_RESULT)
_model_calls = ExternalCallLimiter()


def chat_of(owner: str, draft: Draft | None) -> PlaygroundChat | None:
    return PlaygroundChat.objects.filter(owner=owner, draft=draft).order_by("-pk").first()


def start(
    *,
    owner: str,
    draft: Draft | None,
    agent: str,
    customer_ref: str = "",
    verification: str = "",
    zone: str = "",
    language: str = "",
    at: datetime | None = None,
) -> PlaygroundChat:
    """Replace the owner's last chat with an empty one.

    `at` is the time that the chat simulates. Without it, the chat uses the next time at which the agent may
    answer. `verification` is `ANONYMOUS`, `strong`, or empty for `basic`.
    """
    PlaygroundChat.objects.filter(owner=owner, draft=draft).delete()
    data = {"agent": agent, "customer_ref": customer_ref, "zone": zone, "language": language}
    data["verification"] = verification
    data["at"] = at.isoformat() if at else ""
    return PlaygroundChat.objects.create(owner=owner, draft=draft, data={**data, **_blank()})


def say(chat: PlaygroundChat, runtime: Runtime, text: str, choice: str = "") -> None:
    """Send a text or, with `choice`, press one of the buttons that `choices` gives."""
    if choice and choice not in [each["id"] for each in choices(chat)]:
        raise ChangeRefused(_("That button belongs to an earlier reply."))
    if len(said(chat)) >= MAX_TURNS:
        raise ChangeRefused(_("A trial has at most %(count)d messages. Start again.") % {"count": MAX_TURNS})
    _run(chat, runtime, lambda app: _respond(app, chat, text, choice or None))


def replay(chat: PlaygroundChat, runtime: Runtime) -> None:
    """Send the chat's messages again, up to any one-time code, to the files as they are now."""
    sent = [step for step in chat.data["steps"] if step["type"] == StepType.USER_MSG]
    messages = list(takewhile(lambda step: not has_marker(step["data"]["text"]), sent))
    before = chat.data
    chat.data = {**chat.data, **_blank()}
    try:
        _run(chat, runtime, lambda app: _send_again(app, chat, messages))
    except ChangeRefused:
        chat.data = before
        raise
    if len(messages) < len(sent):
        raise ChangeRefused(_("This stops at the one-time code, which was not kept. Type the code again."))


def decide(chat: PlaygroundChat, runtime: Runtime, approval_id: str, *, approve: bool) -> None:
    session = chat.data["session"]
    actor = chat.owner
    if approve:
        _run(chat, runtime, lambda app: app.approve(session, approval_id, actor=actor))
    else:
        _run(chat, runtime, lambda app: app.deny(session, approval_id, "Denied in a trial.", actor=actor))


def hand_back(chat: PlaygroundChat, runtime: Runtime) -> None:
    """Play the person who resolves the handover, so that the agent answers again."""
    if takeover(chat) is None:
        raise ChangeRefused(_("The agent already has this conversation."))
    agent, session = chat.data["agent"], chat.data["session"]
    _run(chat, runtime, lambda app: app.resume(agent, session, "Resolved in a trial."))


def takeover(chat: PlaygroundChat) -> Takeover | None:
    """The open handover, while a person has the conversation."""
    return state_of(chat).takeover


def state_of(chat: PlaygroundChat) -> RehearsalState:
    states = [entry["data"] for entry in chat.data["history"] if entry["kind"] == MessageKind.STATE]
    return RehearsalState.model_validate(states[-1] if states else {})


def assurance(chat: PlaygroundChat) -> Assurance | None:
    """How well the customer is verified, which a tool may have changed since the chat began."""
    ran_at = chat.data.get("ran_at")
    return state_of(chat).assurance_at(datetime.fromisoformat(ran_at) if ran_at else timezone.now())


def choices(chat: PlaygroundChat) -> list[dict[str, str]]:
    """The buttons of the last reply, unless the customer has written since."""
    spoken = [step for step in chat.data["steps"] if step["type"] in (StepType.USER_MSG, StepType.RESPONSE)]
    return list(spoken[-1]["data"].get("choices", ())) if spoken else []


def said(chat: PlaygroundChat) -> list[str]:
    return [step["data"]["text"] for step in chat.data["steps"] if step["type"] == StepType.USER_MSG]


def undecided(chat: PlaygroundChat) -> set[str]:
    def ticket_ids(step_type: StepType) -> set[str]:
        return {step["data"]["ticket_id"] for step in chat.data["steps"] if step["type"] == step_type}

    return ticket_ids(StepType.APPROVAL_REQUEST) - ticket_ids(StepType.APPROVAL_DECISION)


def _blank() -> dict[str, Any]:
    return {"session": uuid4().hex, "history": [], "steps": [], "release": ""}


async def _respond(app: Rehearsal, chat: PlaygroundChat, text: str, choice: str | None) -> TurnResult:
    data = chat.data
    verification = data.get("verification")
    return await app.respond(
        data["agent"],
        data["session"],
        "" if choice else text,
        customer_ref=None if verification == ANONYMOUS else data["customer_ref"] or None,
        assurance="strong" if verification == "strong" else None,
        timezone=data["zone"] or None,
        language=data.get("language") or None,
        choice=choice,
    )


async def _send_again(app: Rehearsal, chat: PlaygroundChat, messages: list[dict[str, Any]]) -> None:
    """A button's id is valid only once, so the button with the same words is pressed, if there is one."""
    offered: dict[str, str] = {}
    for message in messages:
        text = message["data"]["text"]
        result = await _respond(app, chat, text, offered.get(text) if "choice" in message["data"] else None)
        offered = {choice.label: choice.id for choice in result.choices}


def _run(chat: PlaygroundChat, runtime: Runtime, act: Callable[[Rehearsal], Awaitable[object]]) -> None:
    data = chat.data
    now = _clock(chat, runtime)
    root = runtime.workspace.root if runtime.workspace is not None else None
    app = Rehearsal(runtime, fixtures=load_fixtures(root), clock=lambda: now)

    async def play() -> list[Message]:
        await app.sessions.append(data["session"], [Message.model_validate(one) for one in data["history"]])
        await act(app)
        return await app.sessions.history(data["session"])

    if not connection.in_atomic_block:
        connection.close()  # A model may take minutes, and the database has few connections.
    try:
        with _model_calls.waiting(settings.ZOLVA_PLAYGROUND_CHATS):
            history = [entry.model_dump(mode="json") for entry in async_to_sync(play)()]
    except TooManyWaiting:
        message = _(
            "Too many trials are waiting for a model (ZOLVA_PLAYGROUND_CHATS). Try again in a moment."
        )
        raise ChangeRefused(message) from None
    by_procedures = [
        call
        for entry in history[len(data["history"]) :]
        if entry["kind"] == MessageKind.PROCEDURE_CALL
        for call in entry["tool_calls"]
    ]
    steps = [_stored_step(step, by_procedures) for step in app.steps if _is_shown(step)]
    data = {**data, "history": history, "steps": [*data["steps"], *steps], "release": runtime.release}
    data["ran_at"] = now.isoformat()
    unchanged = PlaygroundChat.objects.filter(pk=chat.pk, turns=chat.turns)
    if not unchanged.update(data=data, turns=chat.turns + 1):
        raise ChangeRefused(_("This trial moved on in another window."))
    chat.data = data
    chat.turns = chat.turns + 1


def _clock(chat: PlaygroundChat, runtime: Runtime) -> datetime:
    if chat.data["at"]:
        return datetime.fromisoformat(chat.data["at"]).astimezone(UTC)
    now = timezone.now()
    if runtime.contact_gate is None:
        return now
    return runtime.contact_gate.next_reply_time(chat.data["agent"], now, chat.data["zone"] or None) or now


def _has_findings(step: Step) -> bool:
    return any(check.outcome != "allow" for check in step.checks)


def _is_shown(step: Step) -> bool:
    if _has_findings(step):
        return True
    if step.type == StepType.IDENTITY_VERIFIED:
        return step.labels.get("by") != "bank"  # That is the chat's own setting.
    if step.type in (StepType.TOOL_CALL, StepType.TOOL_RESULT) and step.data.get("name") in PROCEDURE_TOOLS:
        return "error" in step.data  # Otherwise a `procedure` step says what came of it.
    return step.type not in _HIDDEN_TYPES


def _is_one_of(step: Step, calls: list[dict[str, Any]]) -> bool:
    """Whether the step records one of these calls. It may have more arguments: bound ones and defaults."""
    return step.type == StepType.TOOL_CALL and any(
        call["name"] == step.data["name"] and call["args"].keys() <= step.data["args"].keys()
        for call in calls
    )


def _stored_step(step: Step, by_procedures: list[dict[str, Any]]) -> dict[str, Any]:
    reason = str(step.labels.get("reason", ""))
    values = step.data.get("values", {}) if step.type == StepType.PROCEDURE else {}
    versions = step.data.get(ARTICLES_KEY) if step.type == StepType.TOOL_RESULT else None
    return {
        "type": step.type,
        "articles": articles_in(step.data["result"], versions)
        if versions
        else step.data.get("citations", []),
        "agent": step.agent,
        "data": step.data,
        "labels": dict(step.labels),
        "language_name": language_name(str(step.data.get("language", ""))),
        "by_procedure": _is_one_of(step, by_procedures),
        "given": [(name, each if isinstance(each, str) else shown(each)) for name, each in values.items()],
        "cause": CAUSES.get(str(step.labels.get("cause")), ""),
        "why": REASONS[reason][0] if reason in REASONS else reason,
        "verdicts": [
            {**asdict(check), "reason": check.reason.removesuffix(f" ({check.code})")}
            for check in step.checks
            if check.outcome != "allow"
        ],
        "allowed": any(check.hook.startswith("guardrails") for check in step.checks)
        and not _has_findings(step),
    }
