"""What was recorded while a customer was anonymous becomes theirs."""

from tests.support.bank import calls
from tests.support.verification import Visit, guess
from zolva import AuditLog, FeedbackQueue, InMemoryAuditStore, scorecard


async def test_a_contact_made_while_anonymous_counts_against_the_customers_cap(tmp_path):
    visit = Visit(
        tmp_path, policy="post:\n  - block_contact_frequency: { max_contacts: 1, window_hours: 24 }\n"
    )
    await visit.say("hello", "Who are you?", session="a")
    await visit.say("here", guess(), "Thanks.", session="a")
    other = await visit.say("hello", "Hello.", session="b", customer_ref="c2")
    same = await visit.say("hello", "Hello.", session="c", customer_ref="c1")
    assert (other.status, same.status) == ("answered", "escalated")


async def test_the_scorecard_sees_a_return_by_a_customer_who_was_verified_in_their_last_turn(tmp_path):
    visit, log = Visit(tmp_path), AuditLog(InMemoryAuditStore())
    log.attach(visit.app)
    await visit.say("here", guess(), "Thanks.", session="a")
    visit.wait(days=2)
    await visit.say("me again", "Hello.", session="b", customer_ref="c1")
    visit.wait(days=30)
    assert scorecard(log, since="2026-07-01", now=visit.now).figures["recontact"].count == 1


async def test_erasing_the_customer_removes_a_failure_from_before_they_were_verified(tmp_path):
    visit, queue = Visit(tmp_path), FeedbackQueue()
    queue.attach(visit.app)
    for session in ("s1", "somebody else"):
        await visit.say("hello", calls("handoff", to="human-escalation", reason="x"), session=session)
    await visit.say("here", guess(), "Thanks.")
    assert queue.erase("c1") == 1
    assert [failure.session_id for failure in queue.pending()] == ["somebody else"]
