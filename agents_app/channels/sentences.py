"""The sentences in which the Audit screen shows this app's steps."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from audit_app.engine.rows import Row
from audit_app.sentences import who

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def _by(label: str, wording: "Mapping[str, StrOrPromise]") -> Callable[[Row], str]:
    def sentence(row: Row) -> str:
        labels = row.step.labels
        return str(wording[str(labels[label])]) % {"actor": who(row), "channel": labels["channel"]}

    return sentence


_allowed_message = _by(
    "direction",
    {"in": _("A message came in on %(channel)s"), "out": _("A message was cleared to leave on %(channel)s")},
)


def _channel_message(row: Row) -> str:
    if row.step.labels.get("blocked"):
        return _("A check stopped a message on %(channel)s") % {"channel": row.step.labels["channel"]}
    return _allowed_message(row)


SENTENCES: "dict[str, StrOrPromise | Callable[[Row], str]]" = {
    "channel": _channel_message,
    "channel_skipped": _("{count} update(s) on {channel} were skipped: {reason}"),
    "outreach": _by(
        "status",
        {
            "queued": _("%(actor)s asked to contact a customer on %(channel)s, which the rules allowed"),
            "deferred": _("%(actor)s asked to contact a customer on %(channel)s, which waits for the window"),
            "refused": _("%(actor)s asked to contact a customer on %(channel)s, which was refused"),
        },
    ),
    "opt_out": _by(
        "by",
        {
            "customer": _("A customer opted out of contact on %(channel)s"),
            "staff": _("%(actor)s recorded a customer's opt-out on %(channel)s"),
            "provider": _("The provider of %(channel)s reported that a customer has opted out"),
        },
    ),
    "opt_in": _by(
        "by",
        {
            "customer": _("A customer opted back in to contact on %(channel)s"),
            "staff": _("%(actor)s lifted a customer's opt-out on %(channel)s"),
        },
    ),
    "contacts_viewed": _("{actor} read a customer's contact history"),
}
