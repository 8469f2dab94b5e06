"""Past conversations made by the real orchestrator, and drafts to preview over them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from agents_app.conversations.models import Conversation, conversation_id
from agents_app.engine.embedded import EmbeddedApp
from agents_app.releases import drafts, live
from audit_app.services import record
from guardrails_app.impact import services
from guardrails_app.tasks import run_preview
from zolva.bridge.fake import FakeAdapter

OFFICER = "user:olive"


def at(days_ago, hour=12):
    return (timezone.now() - timedelta(days=days_ago)).replace(hour=hour, minute=0)


def talk(session, said, script, *, when=None, customer="c1", zone=None):
    """Say each of `said` to the live `support` agent, whose model answers with `script`."""
    runtime, model, steps = live.runtime(newest=True), FakeAdapter(script), []
    app = EmbeddedApp(
        replace(runtime, adapters=dict.fromkeys(runtime.agents, model)), clock=lambda: when or at(1)
    )

    async def keep(batch):
        steps.extend(batch)

    async def converse():
        for text in said:
            await app.respond("support", session, text, customer_ref=customer, timezone=zone)

    app.add_recorder(keep)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, converse()).result()
    state = f'{{"timezone": "{zone}"}}' if zone else "{}"
    Conversation.objects.create(
        id=conversation_id(session), session_id=session, customer_ref=customer, agent="support", state=state
    )
    record(*steps)


def draft_of(policy, **files):
    changes = {"policies/support.yaml": policy, **files}
    return drafts.create_draft(title="Tighten the rules", actor=OFFICER, changes=changes)


def work(preview):
    with ThreadPoolExecutor(1) as thread:  # A worker's thread has no event loop running.
        thread.submit(_work, preview.pk).result()
    preview.refresh_from_db()
    return preview


def _work(pk):
    from django.db import connection

    try:
        run_preview.call(pk)
    finally:
        connection.close()


def previewed(policy, *, days=30, **files):
    return work(services.start_preview(draft=draft_of(policy, **files), days=days, actor=OFFICER))
