from django.apps import AppConfig
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen, Widget

_WIDGETS = "agents_app.desk.widgets"


class DeskConfig(AppConfig):
    name = "agents_app.desk"

    screens = [Screen("desk", _("Desk"), "desk:queue", Perm.VIEW_DESK, count=f"{_WIDGETS}.count")]
    cards = [
        Card("desk/card_count.html", f"{_WIDGETS}.handovers", Perm.VIEW_DESK, order=10),
        Card("desk/card_count.html", f"{_WIDGETS}.approvals", Perm.VIEW_DESK, order=11),
        Card("desk/card_waiting.html", f"{_WIDGETS}.waiting", Perm.VIEW_DESK, order=10, size="half"),
    ]
    conversation_panels = [Widget("desk/panel.html", f"{_WIDGETS}.panel", Perm.VIEW_CONVERSATIONS, order=10)]

    def ready(self) -> None:
        from agents_app.conversations.hooks import TurnHooks, turn_hooks
        from agents_app.desk import backends, notifications, open_tickets, privacy, services
        from agents_app.outbox.hooks import delivery_hooks, senders
        from agents_app.server import background
        from audit_app import registry

        # The desk runs first, so that other hooks find the ticket stored and the conversation handed over.
        desk_hooks = TurnHooks(on_accept=open_tickets.on_accept, on_commit=open_tickets.on_commit)
        turn_hooks.register("desk", desk_hooks, order=0)
        delivery_hooks.register("desk", open_tickets.on_delivery)
        senders.register(backends.DELIVERY_KIND, backends.SENDER)

        background.every(2, "approvals", services.expire_approvals)
        background.every(notifications.POLL_SECONDS, notifications.POLL_JOB, notifications.poll)
        if settings.REDIS_URL:
            background.every(3600, notifications.PUBLISH_JOB, notifications.publish)
            background.every(notifications.POLL_SECONDS, "desk subscribe", notifications.subscribe)

        registry.register_step_sentences(
            {
                "ticket_claimed": _("{actor} claimed a ticket"),
                "ticket_reassigned": _("{actor} reassigned a ticket"),
                "ticket_note": _("{actor} added a note to a ticket"),
                "approval_reopened": _(
                    "An approved call to {tool} did not start, so its approval is open again"
                ),
                "handover_merged": _("{agent} also needed a person, who had already taken over"),
            }
        )
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="tickets",
                label=_("Tickets and notes"),
                erase=privacy.erase,
                evidence=privacy.evidence,
                in_use=privacy.in_use,
                models=("desk.Ticket", "desk.Event"),
                out_of_reach=(_("Tickets already sent to a handover backend must be erased there."),),
            )
        )
