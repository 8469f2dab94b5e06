"""The health of each channel.

Events are gathered in memory and saved by a job, so that unauthenticated requests do not cause a write each.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

from django.db.models import Count
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.channels import optouts
from agents_app.channels.configured import DELIVERY_KIND, inbound_url
from agents_app.channels.models import Health, OptOut
from agents_app.engine.channels import Channel, Channels
from agents_app.outbox import selectors
from agents_app.outbox.models import STUCK, Delivery, State

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

#: A refused request older than this no longer affects a channel's status.
RECENT = timedelta(hours=24)

_unsaved: dict[tuple[str, str], dict[str, Any]] = {}


def record(channel: str, what: Literal["received", "sent"]) -> None:
    _unsaved[channel, what] = {f"{what}_at": timezone.now()}


def record_refusal(channel: str, reason: str) -> None:
    _unsaved[channel, "refused"] = {"refused_at": timezone.now(), "refusal": reason[:300]}


def store() -> None:
    while _unsaved:
        (channel, _what), changes = _unsaved.popitem()
        Health.objects.update_or_create(channel=channel, defaults=changes)


@dataclass(frozen=True)
class ChannelStatus:
    channel: Channel
    seen: Health
    waiting: int
    retrying: Delivery | None
    held: int
    stuck: int
    opt_outs: int
    #: It has an outage, so its messages wait.
    failing: bool

    @property
    def routes(self) -> list[str]:
        if not (self.channel.transport.inbound_secret or self.channel.transport.single_route):
            return []
        return [inbound_url(self.channel.name, agent) for agent in self.channel.agents]

    @property
    def verdict(self) -> "tuple[StrOrPromise, str]":
        """The text and tone of the channel's badge."""
        seen = self.seen
        if self.failing:
            return _("Sending is failing"), "danger"
        if self.stuck:
            return _("Messages undelivered"), "danger"
        if self.retrying:
            return _("Retrying"), "warning"
        since = max(timezone.now() - RECENT, seen.received_at or timezone.now() - RECENT)
        if seen.refused_at and seen.refused_at > since:
            return _("Refusing requests"), "warning"
        if not self.channel.agents:
            return _("No agent"), "warning"
        if self.channel.settings.adapter in ("log", "fake"):
            return _("Reaches no customer"), "info"
        return (_("Working"), "success") if seen.received_at or seen.sent_at else (_("Not used yet"), "")


def orphans(channels: Channels) -> list[tuple[str, int]]:
    """The names that have opt-outs and no channel, with how many."""
    found = OptOut.objects.filter(optouts.orphaned()) if channels else OptOut.objects.none()
    return list(found.values_list("channel").annotate(n=Count("id")).order_by("channel"))


def reports(channels: Channels) -> list[ChannelStatus]:
    seen = Health.objects.in_bulk(list(channels))
    ours = Delivery.objects.filter(kind=DELIVERY_KIND)
    unsettled = ours.filter(state__in=(State.PENDING, State.SENDING, State.DEFERRED, *STUCK))
    counts = {(d, s): n for d, s, n in unsettled.values_list("destination", "state").annotate(n=Count("id"))}
    opt_outs = dict(OptOut.objects.values_list("channel").annotate(n=Count("id")))
    failing = ours.filter(state__in=(State.PENDING, State.SENDING), failing_since__isnull=False)
    down = {each.destination for each in selectors.failing()}

    def count(name: str, *states: State) -> int:
        return sum(counts.get((name, state), 0) for state in states)

    statuses = []
    for name, channel in channels.items():
        waiting = count(name, State.PENDING, State.SENDING)
        status = ChannelStatus(
            channel=channel,
            seen=seen.get(name) or Health(name),
            waiting=waiting,
            retrying=failing.filter(destination=name).first() if waiting else None,
            held=count(name, State.DEFERRED),
            stuck=count(name, *STUCK),
            opt_outs=sum(opt_outs.get(each, 0) for each in channel.names),
            failing=(DELIVERY_KIND, name) in down,
        )
        statuses.append(status)
    return statuses
