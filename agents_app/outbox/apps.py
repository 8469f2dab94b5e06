from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Tab

if TYPE_CHECKING:
    from audit_app.engine.rows import Row

_SENTENCES = {
    "sent": _("A message was sent to %(destination)s"),
    "deferred": _("A message to %(destination)s was held until later"),
    "refused": _("A message to %(destination)s was withheld"),
    "failed": _("A message to %(destination)s could not be delivered"),
    "unknown": _("A message to %(destination)s may not have arrived"),
    "pending": _("%(actor)s had a message to %(destination)s sent again"),
    "dismissed": _("%(actor)s gave up on a message to %(destination)s"),
}


def _sentence(row: "Row") -> str:
    from audit_app.sentences import who

    labels = row.step.labels
    return _SENTENCES[str(labels["state"])] % {"actor": who(row), "destination": labels["destination"]}


class OutboxConfig(AppConfig):
    name = "agents_app.outbox"

    settings_tabs = [Tab(_("Deliveries"), "outbox:deliveries", order=40)]
    cards = [
        Card("outbox/card.html", "agents_app.outbox.views.card", Perm.MANAGE_SETTINGS, order=15),
        Card(
            "outbox/failing_card.html", "agents_app.outbox.views.failing_card", Perm.MANAGE_SETTINGS, order=16
        ),
    ]

    def ready(self) -> None:
        from agents_app.outbox import attempts, dispatch, privacy, services
        from agents_app.server import background
        from audit_app import registry

        background.every(0.5, attempts.JOB, dispatch.tick, on_stop=dispatch.drain)
        background.every(1, "outbox expiry", dispatch.expire)
        background.every(4, "outbox heartbeat", dispatch.heartbeat)
        background.every(1, "early reports", services.apply_early_reports)
        registry.register_step_sentences({"delivery": _sentence})
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="deliveries",
                label=_("Outgoing messages"),
                erase=privacy.erase,
                models=("outbox.Delivery", "outbox.EarlyReport"),
                in_use=privacy.in_use,
                evidence=privacy.evidence,
            )
        )
