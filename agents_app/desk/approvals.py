"""Other requests for the tool that an approval asks for, so that staff do not approve one thing twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.desk import selectors
from agents_app.desk.models import Kind, Status, Ticket
from agents_app.desk.timeline import display_args

#: A decided request counts as a repeat for this long.
REPEAT_WINDOW = timedelta(days=30)


@dataclass(frozen=True)
class SimilarRequest:
    ticket: Ticket
    #: Whether every argument equals that of the approval being reviewed.
    same_args: bool
    #: The arguments that differ, formatted for display.
    differences: list[tuple[str, str]]

    @property
    def warning(self) -> str:
        if self.ticket.is_open and self.same_args:
            return _("The same call also waits for approval.")
        if self.ticket.is_open:
            return _("%s also waits for approval for this customer.") % self.ticket.quoted_call
        if self.same_args:
            return _("The same call was already approved.")
        return _("%s was already approved for this customer.") % self.ticket.quoted_call


def repeats(tickets: Sequence[Ticket]) -> dict[str, list[SimilarRequest]]:
    """For each open approval: the customer's other waiting or approved calls to its tool, exact ones first.

    Arguments need not match, since a model rarely words a free-text argument the same way twice.
    """
    waiting = [ticket for ticket in tickets if ticket.kind == Kind.APPROVAL and ticket.is_open]
    if not waiting:
        return {}
    relevant = Q(status=Status.OPEN) | Q(
        status=Status.APPROVED, closed_at__gte=timezone.now() - REPEAT_WINDOW
    )
    own = Q(conversation__in={ticket.conversation_id for ticket in waiting})
    own |= Q(conversation__customer_ref__in={ticket.conversation.customer_ref for ticket in waiting} - {None})
    requests = selectors.tickets().filter(relevant, own, tool__in={ticket.tool for ticket in waiting})
    newest_first = list(requests.order_by("-created_at", "id"))
    found = {}
    for ticket in waiting:
        others = [_compared(other, ticket) for other in newest_first if _repeats(other, ticket)]
        found[ticket.id] = sorted(others, key=lambda repeat: not repeat.same_args)
    return found


def _repeats(other: Ticket, ticket: Ticket) -> bool:
    if other.id == ticket.id or other.tool != ticket.tool:
        return False
    if customer := ticket.conversation.customer_ref:
        return other.conversation.customer_ref == customer
    return other.conversation_id == ticket.conversation_id


def _compared(other: Ticket, ticket: Ticket) -> SimilarRequest:
    names = {**other.args, **ticket.args}
    differences = {
        name: other.args.get(name) for name in names if other.args.get(name) != ticket.args.get(name)
    }
    return SimilarRequest(other, other.args == ticket.args, display_args(differences))
