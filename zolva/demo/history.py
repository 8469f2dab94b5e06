"""Two weeks of history, made by running the mock bank's scripted people through the real services."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from typing import Any

from agents_app.channels import outreach
from agents_app.conversations import selectors
from agents_app.conversations.routing import CustomerMessage, checked_message
from agents_app.conversations.runner import live_runtime, runner
from agents_app.conversations.services import record_feedback
from agents_app.desk import services as desk
from agents_app.desk.models import Ticket
from agents_app.outbox import dispatch
from agents_app.releases import drafts, review
from agents_app.server import background
from evals_app.services import start_draft_run
from evals_app.tasks import record_past_run, run_gate
from feedback_app.models import FailureRecord
from feedback_app.services import accept_failure

DAYS = 14

Act = Callable[[], Any]


def fill(now: datetime, move_to: Callable[[datetime], None]) -> None:
    """The mock bank's modules must be importable, as they are once its release is assembled."""
    script = import_module("mockbank_history")
    visits = script.schedule(now, DAYS)
    acts: list[tuple[datetime, Act]] = [
        (event.at, partial(_play, visit, event)) for visit in visits for event in visit.events
    ]
    for days in range(DAYS - 1, 0, -3):
        at = now - timedelta(days=days)
        acts.append((at, partial(background.off_loop, partial(record_past_run, at=at, actor="system"))))
    for fix in script.FIXES:
        failed = next(visit.session_id for visit in visits if visit.story == fix.story)
        at = now - timedelta(days=fix.days_ago)
        acts.append((at, partial(background.off_loop, partial(_fix, failed, fix))))
    for days, number in script.REMINDERS:
        at = (now - timedelta(days=days)).replace(hour=5)  # Morning in the bank's zone.
        acts.append((at, partial(_remind, number, script.COLLECTIONS, script.REMINDER)))

    async def replay() -> None:
        for at, act in sorted(acts, key=lambda pair: pair[0]):
            move_to(at)
            await act()
            await runner().sweep()
            await runner().idle()
            await dispatch.flush()

    asyncio.run(replay())


async def _play(visit: Any, event: Any) -> None:
    if event.kind == "say":
        message = CustomerMessage(
            session_id=visit.session_id, text=event.text, customer_ref=visit.customer_ref, timezone=None
        )
        await runner().submit(checked_message(await live_runtime(), visit.agent, message))
    else:
        await background.off_loop(partial(_act, visit.session_id, event.kind, event.text))


async def _remind(number: int, agent: str, text: str) -> None:
    to = {"channel": "sms-demo", "session_id": f"phone-{number}", "customer_ref": f"c{number}"}
    await outreach.submit(
        outreach.OutreachRequest(agent=agent, text=text, timezone=None, **to), actor="system"
    )


def _fix(session_id: str, fix: Any) -> None:
    author, approver = "user:compliance", "user:approver"
    failure = FailureRecord.objects.get(session_id=session_id)
    draft = accept_failure(failure_id=failure.pk, expect=fix.expect, label=fix.label, actor=author)
    text = f"{drafts.workspace(draft)[fix.file]}- {fix.line}\n"
    draft = drafts.save_files(draft=draft, changes={fix.file: text}, actor=author)
    run_gate.call(start_draft_run(draft=draft, actor=author).pk)
    review.submit(draft=draft, actor=author)
    if fix.published:
        review.approve(draft=draft, actor=approver, accept_loosening=False)
        review.publish_draft(draft=draft, actor=approver)


def _act(session_id: str, kind: str, text: str) -> None:
    if kind.startswith("thumbs"):
        record_feedback(session_id=session_id, turn_id=None, signal=kind, note=text, actor="system")
        return
    ticket = Ticket.objects.get(conversation=selectors.find(session_id), status="open")
    by: dict[str, Any] = {"ticket_id": ticket.pk, "actor": "user:support"}
    if kind == "reply":
        desk.reply(**by, text=text)
    elif kind == "resolve":
        desk.resolve(**by, resolution=text, needed=ticket.reason != "customer_request")
    elif kind == "approve":
        desk.approve(**by)
    else:
        desk.deny(**by, reason=text)
