"""`ChannelHub`: channels for an embedded app. The bank's service takes the request and passes it on."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self, cast
from weakref import WeakValueDictionary

from agents_app.engine.bursts import Arrival, Burst
from agents_app.engine.channels.base import (
    Call,
    ChannelAdapter,
    ChannelError,
    ChannelMessage,
    DeliveryReceipt,
    Outgoing,
    Skipped,
)
from agents_app.engine.channels.channel import Channel, Channels, CheckedMessage, logger
from agents_app.engine.channels.config import build_channels, read_channels
from agents_app.engine.channels.early_answers import Moment, SentQuestions
from agents_app.engine.channels.registry import as_transport
from agents_app.engine.channels.schema import NAME, ChannelSettings
from agents_app.engine.channels.waiting_reply import OpenBurst, WaitingReply
from agents_app.engine.config import ConfigError, Problems, load_document, quoted
from agents_app.engine.embedded import EmbeddedApp
from agents_app.engine.embedded_turn import EmbeddedTurn
from agents_app.engine.embedded_unit_of_work import load
from agents_app.engine.inputs import InputError
from agents_app.engine.orchestrator import Journal, TurnResult, TurnRunner, TurnStatus, confirmations
from agents_app.engine.orchestrator.verification import take_assurance
from agents_app.engine.state import OpenHandover
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import StepType

#: How many message ids are remembered, to detect repeats.
MAX_REMEMBERED_IDS = 10_000
SEND_SECONDS = 30
#: A send is not retried if the provider asks for a longer wait than this.
MAX_RETRY_AFTER_SECONDS = 10


class ChannelHub:
    """Connects an embedded app to messaging channels.

    It verifies incoming requests, runs their messages and sends the replies.
    """

    def __init__(
        self,
        app: EmbeddedApp,
        channels: Mapping[str, ChannelAdapter] | Channels,
        agents: Mapping[str, Iterable[str]] | None = None,
        *,
        waits: Sequence[float] = (0.5, 2),
    ) -> None:
        """`agents` lists each agent's channels. `waits` are the seconds between attempts to send."""
        self.app, self.waits = app, waits
        self.channels = (
            channels if isinstance(channels, Channels) else _channels_from_adapters(channels, agents or {})
        )
        self._replies: OrderedDict[tuple[str, str], str] = OrderedDict()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        #: By session: the reply that waits for the rest of a burst.
        self._waiting: dict[str, WaitingReply] = {}
        self._questions = SentQuestions()
        self._tasks: set[asyncio.Task[str]] = set()

    @classmethod
    def from_config(cls, path: str | Path, app: EmbeddedApp) -> Self:
        """Build the channels that the `channels.yaml` at `path` describes. Raises `ConfigError`."""
        problems, channels = Problems(), Channels()
        if document := load_document(path, problems):
            channels = build_channels(read_channels(document, app.agents), problems)
        problems.raise_if_any()
        for warning in problems.warnings:
            logger.warning("%s", warning)
        return cls(app, channels)

    def adapter(self, channel: str) -> Any:
        """The adapter of the named channel."""
        transport = self.channels.named(channel).transport
        return getattr(transport, "adapter", transport)

    def handshake(self, channel: str, query: Mapping[str, str]) -> str | None:
        """The text with which to answer a provider's GET, if it makes one. Raises `SignatureError`."""
        return self.channels.named(channel).transport.handshake(query)

    def verify(self, channel: str, *, body: bytes, headers: Mapping[str, str], url: str = "") -> Any:
        """Check a request's signature and return its payload for `dispatch`. Raises `SignatureError`."""
        call = Call(url, {name.lower(): value for name, value in headers.items()}, body)
        return self.channels.named(channel).transport.verify(call)

    async def dispatch(self, channel: str, agent: str, payload: Any) -> str:
        """Run each message in `payload` and send its reply. Returns the last reply, or "" if there is none.

        `ChannelError` means that the payload was refused, or that a reply went undelivered and has a ticket.
        In a burst, only the call that brought the last message returns the reply.
        """
        found = self.channels.for_agent(channel, agent)
        arrived = Moment.now(self.app.clock())
        try:
            self.app.runtime.agent(agent)
            events = await found.transport.events(payload)
            messages = [found.check(e, self.app.runtime) for e in events if isinstance(e, ChannelMessage)]
        except InputError as error:
            raise ChannelError(str(error)) from error
        for event in events:
            if isinstance(event, Skipped):
                logger.warning("Channel %s: %s", channel, event.reason)
            elif isinstance(event, DeliveryReceipt) and event.status == "failed":
                await self._report_failed_delivery(found, event)
        if not found.settings.burst_seconds:
            return await self._answer_all(found, agent, messages, arrived)
        # Earlier messages may depend on these for their reply, so a cancelled request must not stop them.
        task = asyncio.create_task(self._answer_all(found, agent, messages, arrived))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(task)

    async def _answer_all(
        self, channel: Channel, agent: str, messages: Sequence[CheckedMessage], arrived: Moment
    ) -> str:
        replies: list[str | WaitingReply] = []
        failures = []
        for message in messages:
            try:
                async with self._locks.setdefault(message.session_id, asyncio.Lock()):
                    replies.append(await self._answer(channel, agent, message, arrived))
            except ChannelError as error:  # The rest of a batch is still run.
                failures.append(error)
        last = ""
        for reply in replies:
            try:
                last = await reply.task if isinstance(reply, WaitingReply) else reply
            except ChannelError as error:
                failures.append(error)
        if failures:
            raise failures[0]
        return last

    async def _answer(
        self, channel: Channel, agent: str, message: CheckedMessage, arrived: Moment
    ) -> str | WaitingReply:
        if (key := _key(message)) and key in self._replies:
            return self._replies[key]
        stated_ref, arrived_at = message.customer_ref, arrived.at
        if message.may_decline and await self._has_open_question(message.session_id):
            message = message.as_answer()
        message = await channel.identify(message)
        if waiting := self._waiting.get(message.session_id):
            joins = waiting.open_burst.takes(agent, message, arrived_at, self.app.runtime.limits)
            await waiting.end(message, joins=joins)
        async with self.app.conversation(message.session_id, channel=channel.name) as journal:
            if message.customer_ref and journal.state.customer_ref not in (None, message.customer_ref):
                if stated_ref:
                    raise ChannelError("This conversation belongs to another customer. Use a new session_id.")
                message = message.with_identity_conflict()
            journal.state.identify(message.customer_ref, message.timezone)
            take_assurance(journal, message.assurance, min(message.verified_at or arrived_at, arrived_at))
            journal.give_language(message.language)
            journal.choice = message.choice
            if self._questions.is_early(message, journal.context, arrived):
                journal.message_is_early = True
            may_wait = message.may_wait and channel.settings.burst_seconds > 0
            earlier = journal.state.burst if may_wait else None
            turn = EmbeddedTurn(journal, agent)
            if message.consent:
                await journal.record(journal.step(message.consent, {"channel": channel.name}, by="customer"))
            result: TurnResult | None
            if may_wait:
                result = await turn.add_to_burst(message.text, message.meta, arrived_at)
            else:
                result = await turn.answer(message.text, message.meta, message.canned)
            if result is None:
                await journal.commit(acting=False)
                return self._wait_for_more(channel, agent, message, journal, arrived_at)
            reply = await self._send_reply(channel, message, journal, result)
            if earlier and result.status == TurnStatus.BLOCKED:
                # A rule stopped this message, and those that waited for it still need their reply.
                result = await TurnRunner(journal, agent).answer_backlog(earlier.turns)
                reply = await self._send_reply(channel, message, journal, result)
        return reply

    async def _has_open_question(self, session_id: str) -> bool:
        state, history = await load(self.app.sessions, session_id)
        question = state.confirmation
        return question is not None and question.is_open(reversed(history), self.app.clock())

    def _wait_for_more(
        self, channel: Channel, agent: str, message: CheckedMessage, journal: Journal, arrived_at: datetime
    ) -> WaitingReply:
        async def finish(following: CheckedMessage | None, joins: bool) -> str:
            try:
                async with self.app.conversation(message.session_id, channel=channel.name) as resumed:
                    if following and not joins:
                        await confirmations.hear_what_follows(resumed, following.text, following.choice)
                    result = await EmbeddedTurn(resumed, agent).end_wait(more_follows=joins)
                    return await self._send_reply(channel, message, resumed, result)
            finally:
                del self._waiting[message.session_id]

        if key := _key(message):
            self._remember(key, "")
        burst = cast(Burst, journal.state.burst)
        arrival = Arrival(arrived_at, channel.settings.burst_seconds)
        seconds = burst.seconds_to_wait(arrival, journal.clock(), journal.runtime.limits)
        waiting = WaitingReply(OpenBurst(burst, agent, journal.state.customer_ref), seconds, finish)
        self._waiting[message.session_id] = waiting
        return waiting

    async def _send_reply(
        self, channel: Channel, message: CheckedMessage, journal: Journal, result: TurnResult
    ) -> str:
        if key := _key(message):
            self._remember(key, result.reply)
        window = channel.transport.reply_window
        too_old = bool(window and message.sent_at and journal.clock() - message.sent_at >= window)
        languages = tuple(journal.context.preferred_languages)
        provider_id = ""
        try:
            parts = channel.transport.split_reply(result.reply, result.choices)
            for part in parts:
                outgoing = Outgoing(
                    message.address,
                    part.text,
                    outside_window=too_old,
                    choices=part.choices,
                    languages=languages,
                    sources=tuple(result.sources) if part is parts[-1] else (),
                )
                provider_id = await self._send(channel, outgoing)
        except ChannelError as error:
            await _open_delivery_ticket(journal, error)
            raise
        except asyncio.CancelledError:  # The caller gave up, so a question may not have been sent.
            await confirmations.cancel(journal, "interrupted")
            if journal.batch.steps:
                await journal.commit(acting=False)
            raise
        if result.status == TurnStatus.AWAITING_CONFIRMATION:
            self._questions.note(message.session_id, Moment.now(journal.clock()), provider_id)
        return result.reply

    async def _report_failed_delivery(self, channel: Channel, receipt: DeliveryReceipt) -> None:
        logger.error("Channel %s: a message was not delivered. %s", channel.name, receipt.detail)
        session_id = channel.session_id(receipt.address)
        key = (session_id, receipt.provider_id)
        async with self.app.conversation(session_id, channel=channel.name) as journal:
            # If there is no such conversation, another system sent the message.
            if journal.state.agent and key not in self._replies:
                detail = receipt.detail or "The provider could not deliver it"
                await _open_delivery_ticket(
                    journal, ChannelError(detail, kind="opted_out" if receipt.opted_out else "failed")
                )
                self._remember(key, "")

    def _remember(self, key: tuple[str, str], reply: str) -> None:
        self._replies[key] = reply
        if len(self._replies) > MAX_REMEMBERED_IDS:
            self._replies.popitem(last=False)

    async def _send(self, channel: Channel, outgoing: Outgoing) -> str:
        """Returns the provider's id for the message, if it gives one."""
        waits = iter(self.waits)
        while True:
            try:
                async with asyncio.timeout(SEND_SECONDS):
                    return await channel.transport.transmit(outgoing)
            except TimeoutError:
                raise ChannelError(f"No answer came within {SEND_SECONDS} s", kind="unknown") from None
            except ChannelError as error:
                repeat_is_harmless = error.kind == "unknown" and channel.transport.idempotent
                may_retry = error.kind == "retry" or repeat_is_harmless
                wait = next(waits, None)
                if not may_retry or wait is None or (error.retry_after or 0) > MAX_RETRY_AFTER_SECONDS:
                    raise
                await asyncio.sleep(max(wait, error.retry_after or 0))


def _key(message: CheckedMessage) -> tuple[str, str] | None:
    """What a repeat of the message is recognised by."""
    return (message.session_id, message.message_id) if message.message_id else None


async def _open_delivery_ticket(journal: Journal, error: ChannelError) -> None:
    if error.kind == "opted_out":
        await journal.record(
            journal.step(StepType.OPT_OUT, {"channel": journal.context.channel}, by="provider")
        )
    await confirmations.cancel(journal, "interrupted")  # The customer may never have seen the question.
    ticket = journal.ticket(HandoverReason.DELIVERY_FAILED, trigger=str(error))
    journal.state.handover = journal.state.handover or OpenHandover(ticket_id=ticket.id)
    data = {"reason": ticket.reason, "trigger": ticket.trigger, "ticket_id": ticket.id}
    await journal.record(journal.step(StepType.HANDOVER, data, reason=ticket.reason))
    await journal.commit(acting=False, tickets=[ticket])


def _channels_from_adapters(
    adapters: Mapping[str, ChannelAdapter], agents: Mapping[str, Iterable[str]]
) -> Channels:
    allowed = {agent: set(names) for agent, names in agents.items()}
    for name in set(adapters).union(*allowed.values()):
        if name not in adapters:
            raise ConfigError(f"There is no channel named {quoted(name)}.")
        if not NAME.fullmatch(name):
            raise ConfigError(f"The name {quoted(name)} must be 1 to 64 letters, digits, dots, - or _.")
    channels = {}
    for name, adapter in adapters.items():
        its_agents = tuple(agent for agent, names in allowed.items() if name in names)
        settings = ChannelSettings(adapter=type(adapter).__name__)
        channels[name] = Channel(name, as_transport(adapter), its_agents, settings)
    return Channels(channels)
