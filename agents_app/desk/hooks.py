"""The extension point through which channels join the desk."""

from collections.abc import Callable
from dataclasses import dataclass

from agents_app.conversations.models import Conversation
from agents_app.desk.models import Ticket
from agents_app.engine.bridge.types import Message
from agents_app.server.registry import Registry


@dataclass(frozen=True, kw_only=True)
class TicketHooks:
    """What one app does as tickets change. Each runs in that transaction, on a locked conversation."""

    #: Sends a staff reply to the customer. To refuse the reply, raise `InputError` with a message for staff.
    on_staff_reply: Callable[[Conversation, Message], None] | None = None
    #: Runs when a ticket is opened, closed or reopened.
    on_status_change: Callable[[Conversation, Ticket], None] | None = None


#: By the name of the app that registers them.
ticket_hooks: Registry[TicketHooks] = Registry()


def staff_replied(conversation: Conversation, message: Message) -> None:
    for hooks in ticket_hooks:
        if hooks.on_staff_reply:
            hooks.on_staff_reply(conversation, message)


def status_changed(ticket: Ticket) -> None:
    for hooks in ticket_hooks:
        if hooks.on_status_change:
            hooks.on_status_change(ticket.conversation, ticket)
