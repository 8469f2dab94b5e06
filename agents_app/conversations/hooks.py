"""The extension points through which the desk, channels, rules and metrics join the server's turns."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from agents_app.conversations.models import Conversation, Turn
from agents_app.engine.orchestrator import Batch, Journal, TurnResult
from agents_app.server.registry import Registry


@dataclass(frozen=True, kw_only=True)
class TurnHooks:
    """What one app does as a turn is stored and committed.

    `on_accept` and `on_commit` run with the conversation locked. If either raises, its transaction is rolled
    back. They may be run twice, so they may change nothing but the database.
    """

    #: Runs in the transaction that stores an incoming turn, before the turn is acknowledged.
    on_accept: Callable[[Conversation, Turn], None] | None = None
    #: Runs in the transaction of each of a turn's commits, once the conversation has been updated.
    #: Tickets and deliveries are written here. Steps that it adds to the batch are audited with the rest.
    on_commit: Callable[[Conversation, Batch], None] | None = None
    #: Runs on the event loop once a commit is durable, so it must not query. An error in it is only logged.
    after_commit: Callable[[Turn, Batch], None] | None = None


#: Runs one turn, and ends with a commit that has a result.
#: If the server stops before the handler's first commit, the handler is run again from the start.
TurnHandler = Callable[[Journal, Conversation, Turn], Awaitable[TurnResult]]


class CountedContact(Protocol):
    """One contact with a customer, counted towards a policy's caps."""

    @property
    def session_id(self) -> str: ...


class ContactLedger(Protocol):
    """What this package reads from the rules' record of contacts."""

    def contacts_now(self, customer_ref: str, since: datetime) -> Sequence[CountedContact]:
        """The customer's contacts after `since`, oldest first."""


#: By a name for the feature that registers them.
turn_hooks: Registry[TurnHooks] = Registry()

#: By `TurnKind`, for the kinds of turn that this app does not run itself.
turn_handlers: Registry[TurnHandler] = Registry()

#: What rules get as `TurnContext.stores`. They look for one name, `contacts`.
rule_stores: Registry[ContactLedger] = Registry()
