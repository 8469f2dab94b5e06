from collections import Counter
from datetime import UTC, datetime, timedelta

from agents_app.engine.plugins import import_plugin
from tests.examples.conftest import code_sent_to

NOW = datetime(2026, 7, 20, 9, tzinfo=UTC)
UNANSWERED = ("no article", "no cheque book", "no tax certificate")


async def test_two_weeks_of_scripted_customers_end_as_their_scripts_expect(app, bank, root):
    visits = import_plugin("mockbank_history", root).module.schedule(NOW)
    moments = [event.at for visit in visits for event in visit.events]
    assert NOW - timedelta(days=14) <= min(moments) and max(moments) < NOW
    assert len({visit.at.date() for visit in visits}) >= 14
    assert {"c1", "c4", "c7", "c8"} <= {visit.customer_ref for visit in visits}

    statuses = Counter()
    for visit in visits:
        session, ticket = visit.session_id, None
        for event in visit.events:
            if event.kind in ("say", "code"):
                text = event.text or code_sent_to(session)
                result = await app.respond(visit.agent, session, text, customer_ref=visit.customer_ref)
                assert result.status == event.status, (visit.story, event.text, app.tickets[-1:])
                assert "didn't follow" not in result.reply, event.text
                if event is visit.events[0]:
                    assert ("couldn't find" in result.reply) == (visit.story in UNANSWERED), event.text
                if visit.story == "answered from articles":
                    assert result.sources, event.text
                statuses[result.status] += 1
                ticket = result.ticket_id
            elif event.kind == "approve":
                assert (await app.approve(session, ticket, actor="user:test")).status == "answered"
            elif event.kind == "deny":
                assert event.text in (await app.deny(session, ticket, event.text, actor="user:test")).reply
            elif event.kind == "resolve":
                await app.resume(visit.agent, session, event.text)
            elif event.kind != "reply":
                await app.afeedback(session, signal=event.kind, note=event.text)

    assert statuses["answered"] > 0.8 * statuses.total()
    assert all(bank.customer(f"c{n}") == type(bank)().customer(f"c{n}") for n in range(1, 9))
    assert any(check.outcome == "retry" for step in app.steps for check in step.checks)
