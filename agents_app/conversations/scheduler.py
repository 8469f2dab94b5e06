"""Runs this process's turns. A turn belongs to the scheduler, so it outlives the request that brought it."""

import asyncio
import contextvars
import logging
from collections.abc import Coroutine
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary

from agents_app.conversations import inbox
from agents_app.conversations.inbox import AcceptedTurn, Claim, IncomingRequest
from agents_app.conversations.models import Turn, conversation_id
from agents_app.conversations.turns import run_claimed
from agents_app.conversations.unit_of_work import ServerUnitOfWork
from agents_app.engine.limits import Limits, setting_name
from agents_app.engine.orchestrator import CommitError, TurnResult
from agents_app.engine.orchestrator.unit_of_work import from_data
from agents_app.releases import live
from agents_app.server import database
from agents_app.server.errors import Busy
from zolva_base import logs

logger = logging.getLogger(__name__)

T = TypeVar("T")
POLL_SECONDS = 0.25


class TurnScheduler:
    def __init__(self) -> None:
        self.id = uuid4().hex
        self.draining = False
        #: The conversations whose lease this scheduler holds, each with the lease's epoch.
        self.leases: dict[str, int] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._running: dict[str, asyncio.Future[TurnResult | None]] = {}

    async def submit(self, incoming: IncomingRequest) -> AcceptedTurn:
        """Store a turn, and return once it is durable. The turn runs even if the caller is cancelled."""
        limits = (await live.aruntime()).limits
        if not incoming.must_keep:
            self._check_capacity(limits)

        async def accept() -> AcceptedTurn:
            job = partial(inbox.accept, incoming, limits, self.id)
            accepted = await database.write(job, order=conversation_id(incoming.session_id))
            if accepted.claim:
                self._start_turn(accepted.claim)
            return accepted

        return await asyncio.shield(self._spawn(accept()))

    def _check_capacity(self, limits: Limits) -> None:
        if self.draining:
            raise CommitError("This server is shutting down.")
        live.require_current()
        if len(self._tasks) >= limits.turns_in_flight:
            limit = f"{limits.turns_in_flight:,} ({setting_name('turns_in_flight')})"
            raise Busy(f"The server has reached the limit of turns in flight: {limit}.")

    async def result(self, turn: Turn) -> TurnResult:
        """Wait for a turn to end, here or on another replica. Raises `CommitError` if it does not."""
        stored = turn.result
        give_up = asyncio.get_running_loop().time() + 2 * (await live.aruntime()).limits.turn_seconds
        while not stored:
            if (running := self._running.get(turn.id)) is not None:
                if (result := await asyncio.shield(running)) is None:
                    raise CommitError("The turn could not be recorded. It will be passed to a person.")
                return result
            found = await database.read(Turn.objects.filter(pk=turn.id).first)
            if found is None or asyncio.get_running_loop().time() > give_up:
                raise CommitError("The turn has not ended. Ask again with the same Idempotency-Key.")
            stored = found.result
            if not stored and turn.id not in self._running:
                await self._wait_before_polling(turn)
        return from_data(stored)

    async def _wait_before_polling(self, turn: Turn) -> None:
        """Wait for the previous turn if it runs in this process, or else for `POLL_SECONDS`."""
        position = int(turn.id.rpartition("-")[2])
        ahead = self._running.get(f"{turn.conversation_id}-{position - 1}")
        if ahead:
            await asyncio.wait([ahead])
        else:
            await asyncio.sleep(POLL_SECONDS)

    async def sweep(self) -> None:
        """Start the turns that no replica holds: those queued by staff, or left by a process that died."""
        # A replica without the live release can only hand a turn over, so it lets the others take it first.
        waited = inbox.LEASE if live.is_behind() else timedelta()
        if self.draining:
            return
        due = await database.read(partial(inbox.unclaimed, waited))
        if not due:
            return
        limits = (await live.aruntime()).limits

        async def take(pk: str) -> None:
            if claim := await database.write(partial(inbox.claim, pk, limits, self.id), order=pk):
                self._start_turn(claim)

        await asyncio.gather(*(self._spawn(take(pk)) for pk in due if pk not in self.leases))

    async def heartbeat(self) -> None:
        """Renew this scheduler's leases."""
        if leased := list(self.leases):
            await database.write(partial(inbox.renew, leased, self.id))

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def drain(self, seconds: float) -> None:
        """Stop accepting turns, and wait up to `seconds` for the running ones.

        Any that remain are cancelled and their leases released, so that another replica recovers them at
        once.
        """
        self.draining = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self.idle(), seconds)
        if self._tasks:
            for task in self._tasks:
                task.cancel()
            await self.idle()
            await database.write(partial(inbox.release, self.id))

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.get_running_loop().create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _start_turn(self, claim: Claim) -> None:
        self.leases[claim.conversation.id] = claim.conversation.epoch
        self._running[claim.turn.id] = asyncio.get_running_loop().create_future()
        self._spawn(self._run(claim))

    async def _run(self, claim: Claim) -> None:
        pk = claim.conversation.id
        epoch = claim.conversation.epoch
        work = ServerUnitOfWork(claim)
        ended = self._running[claim.turn.id]
        result = None
        logs.turn_id.set(claim.turn.id)
        database.wait_for_restart.set(True)
        try:
            runtime = await live.aruntime()
            await run_claimed(claim, runtime, work)
            result = work.result
            job = partial(inbox.claim, pk, runtime.limits, self.id, epoch)
            if work.more_turns_wait and live.is_behind():
                await database.write(partial(inbox.release_one, pk, self.id), order=pk)
            elif work.more_turns_wait and (following := await database.write(job, order=pk)):
                self._start_turn(following)
        except Exception as error:
            # The lease is no longer renewed, so recovery will hand the turn over to a person.
            logger.error("Turn %s was left to recovery: %s", claim.turn.id, type(error.__cause__ or error))
        finally:
            if self.leases.get(pk) == epoch:
                del self.leases[pk]
            if self._running.get(claim.turn.id) is ended:
                del self._running[claim.turn.id]
            ended.set_result(result)


_schedulers: WeakKeyDictionary[asyncio.AbstractEventLoop, TurnScheduler] = WeakKeyDictionary()


def scheduler() -> TurnScheduler:
    """The running loop's scheduler. A server has one loop."""
    loop = asyncio.get_running_loop()
    if loop not in _schedulers:
        _schedulers[loop] = TurnScheduler()
    return _schedulers[loop]


def require_accepting() -> None:
    """A readiness check, so that a load balancer sends nothing more to a server that is stopping."""
    if any(each.draining for each in list(_schedulers.values())):
        raise CommitError("This server is shutting down.")


async def sweep() -> None:
    await scheduler().sweep()


async def heartbeat() -> None:
    await scheduler().heartbeat()
