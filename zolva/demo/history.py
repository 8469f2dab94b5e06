"""Creates the demo's two weeks of history by running the mock bank's script through the real services."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from typing import Any

from agents_app.channels import outreach
from agents_app.conversations import selectors
from agents_app.conversations.routing import CustomerMessage, checked_message
from agents_app.conversations.scheduler import scheduler
from agents_app.conversations.services import record_feedback
from agents_app.desk import services as desk
from agents_app.desk.models import Status, Ticket
from agents_app.engine.tickets import HandoverReason
from agents_app.outbox import dispatch
from agents_app.releases import drafts, live, review
from agents_app.server import background
from evals_app.tasks import record_past_run, run_gate, start_draft_run
from feedback_app.models import FailureRecord
from feedback_app.services import accept_failure

DAYS = 14

Action = Callable[[], Any]


def fill(now: datetime, move_to: Callable[[datetime], None]) -> None:
    """Replay the script in time order, calling `move_to` to set the clock before each action.

    The mock bank's modules must be importable. They are once its release has been assembled.
    """
    script = import_module("mockbank_history")
    visits = script.schedule(now, DAYS)
    actions: list[tuple[datetime, Action]] = [
        (event.at, partial(_play_event, visit, event)) for visit in visits for event in visit.events
    ]
    for days in range(DAYS - 1, 0, -6):
        at = now - timedelta(days=days)
        actions.append(
            (at, partial(background.run_in_thread, partial(record_past_run, at=at, actor="system")))
        )
    for fix in script.FIXES:
        failed_session_id = next(visit.session_id for visit in visits if visit.story == fix.story)
        at = now - timedelta(days=fix.days_ago)
        actions.append((at, partial(background.run_in_thread, partial(_fix_failure, failed_session_id, fix))))
    for days, number in script.REMINDERS:
        at = (now - timedelta(days=days)).replace(hour=5)  # Morning in the bank's zone.
        actions.append((at, partial(_send_reminder, number, script.COLLECTIONS, script.REMINDER)))

    async def replay() -> None:
        for at, action in sorted(actions, key=lambda pair: pair[0]):
            move_to(at)
            await action()
            await scheduler().sweep()
            await scheduler().idle()
            await dispatch.flush()

    asyncio.run(replay())


async def _play_event(visit: Any, event: Any) -> None:
    if event.kind in ("say", "code"):
        text = event.text or import_module("mockbank_codes").codes.latest(visit.session_id).code
        message = CustomerMessage(
            session_id=visit.session_id, text=text, customer_ref=visit.customer_ref, timezone=None
        )
        await scheduler().submit(checked_message(await live.aruntime(), visit.agent, message))
    else:
        await background.run_in_thread(
            partial(_feedback_or_staff_action, visit.session_id, event.kind, event.text)
        )


async def _send_reminder(number: int, agent: str, text: str) -> None:
    request = outreach.OutreachRequest(
        agent=agent,
        text=text,
        timezone=None,
        channel="sms-demo",
        session_id=f"phone-{number}",
        customer_ref=f"c{number}",
    )
    await outreach.submit(request, actor="system")


def _fix_failure(session_id: str, fix: Any) -> None:
    """Turn a failure into a test, edit a file, run the gate and submit the change for review."""
    author, approver = "user:compliance", "user:approver"
    failure = FailureRecord.objects.get(session_id=session_id)
    draft = accept_failure(failure_id=failure.pk, expect=fix.expect, label=fix.label, actor=author)
    text = drafts.workspace(draft).get(fix.file, "") + fix.text
    draft = drafts.save_files(draft=draft, changes={fix.file: text}, actor=author)
    run_gate.call(start_draft_run(draft=draft, actor=author).pk)
    review.submit(draft=draft, actor=author)
    if fix.published:
        review.approve(draft=draft, actor=approver, accept_loosening=False)
        review.publish_draft(draft=draft, actor=approver)


def _feedback_or_staff_action(session_id: str, kind: str, text: str) -> None:
    if kind.startswith("thumbs"):
        record_feedback(session_id=session_id, turn_id=None, signal=kind, note=text, actor="system")
        return
    ticket = Ticket.objects.get(conversation=selectors.find(session_id), status=Status.OPEN)
    actor = "user:support"
    if kind == "reply":
        desk.reply(ticket_id=ticket.pk, actor=actor, text=text)
    elif kind == "resolve":
        desk.resolve(
            ticket_id=ticket.pk,
            actor=actor,
            resolution=text,
            needed=ticket.reason != HandoverReason.CUSTOMER_REQUEST,
        )
    elif kind == "approve":
        desk.approve(ticket_id=ticket.pk, actor=actor)
    else:
        desk.deny(ticket_id=ticket.pk, actor=actor, reason=text)
