"""A message's turn on a channel that waits for the rest of a burst.

The turn runs in two parts. The first checks and records the message. The turn then stays first in its queue,
as `Progress.WAITING`, and no process holds it. The second part runs when the pause ends or another turn is
queued, and either answers the burst or leaves it to the next message.
"""

from django.utils import timezone

from agents_app.conversations.inbox import Claim
from agents_app.conversations.models import TurnKind
from agents_app.conversations.unit_of_work import ServerUnitOfWork
from agents_app.engine.bursts import Arrival
from agents_app.engine.orchestrator import Journal, TurnRunner, confirmations


async def receive(claim: Claim, turn: TurnRunner, journal: Journal, work: ServerUnitOfWork) -> None:
    payload = claim.turn.payload
    arrival = Arrival(claim.turn.created_at, payload["burst_seconds"])
    notify = claim.conversation.tell
    result = await turn.add_to_burst(payload["text"], payload.get("meta"), arrival.at, notify=notify)
    if result is None and (burst := journal.state.burst):
        work.wait_seconds = burst.seconds_to_wait(arrival, timezone.now(), journal.runtime.limits)
        await journal.commit(acting=False)


async def resume(claim: Claim, turn: TurnRunner, journal: Journal) -> None:
    following, joins = claim.following, _next_message_joins(claim, turn, journal)
    if following and following.kind == TurnKind.MESSAGE and not joins:
        payload = following.payload
        await confirmations.hear_what_follows(journal, payload["text"], payload.get("choice"))
    await turn.end_wait(more_follows=joins)


def _next_message_joins(claim: Claim, turn: TurnRunner, journal: Journal) -> bool:
    following = claim.following
    if following is None or following.kind != TurnKind.MESSAGE or turn.burst is None:
        return False
    payload = following.payload
    is_alike = "burst_seconds" in payload and payload["agent"] == claim.turn.payload["agent"]
    return is_alike and turn.burst.has_room(payload["text"], following.created_at, journal.runtime.limits)
