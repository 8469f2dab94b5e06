from django.apps import AppConfig
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen, Tab, Widget


class ChannelsConfig(AppConfig):
    name = "agents_app.channels"
    # Django Channels has the label `channels` wherever it is installed as an app.
    label = "zolva_channels"

    settings_tabs = [Tab(_("Channels"), "channels:settings", order=30)]
    conversation_panels = [
        Widget("channels/panel.html", "agents_app.channels.views.customer.panel", Perm.VIEW_CONVERSATIONS, 30)
    ]

    @property
    def screens(self) -> list[Screen]:
        return [Screen("chat", _("Chat"), "channels:chat", Perm.DEMO_CHAT)] if settings.ZOLVA_DEMO else []

    def ready(self) -> None:
        from agents_app.channels import health, optouts, outreach, privacy, replies, sending
        from agents_app.channels.configured import DELIVERY_KIND
        from agents_app.channels.sentences import SENTENCES
        from agents_app.channels.webchat import notifications, tokens
        from agents_app.conversations.hooks import TurnHooks, turn_handlers, turn_hooks
        from agents_app.conversations.models import TurnKind
        from agents_app.desk.hooks import TicketHooks, ticket_hooks
        from agents_app.outbox.hooks import senders
        from agents_app.outbox.senders import Sender
        from agents_app.server import background
        from audit_app import registry

        turn_hooks.register("opt-outs", TurnHooks(on_accept=optouts.on_accept))
        turn_hooks.register("outreach", TurnHooks(on_commit=outreach.on_commit))
        turn_hooks.register(
            "replies", TurnHooks(on_accept=replies.notify_web_chat, on_commit=replies.on_commit)
        )
        turn_handlers.register(TurnKind.OUTREACH, outreach.run_request)
        turn_handlers.register(TurnKind.OUTREACH_SENT, outreach.add_to_history)
        ticket_hooks.register(
            "channels",
            TicketHooks(on_staff_reply=replies.on_staff_reply, on_status_change=replies.notify_web_chat),
        )
        senders.register(
            DELIVERY_KIND,
            Sender(
                send=sending.send, check=sending.check, idempotent=sending.idempotent, changed=sending.changed
            ),
        )
        background.every(2, "channel health", health.store)
        background.every(300, "web chat tokens", tokens.delete_expired)
        if settings.REDIS_URL:
            background.every(1, "web chat subscribe", notifications.subscribe)
        registry.register_step_sentences(SENTENCES)
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="outreach",
                label=_("Outreach"),
                erase=privacy.erase,
                evidence=privacy.evidence,
                models=("zolva_channels.Outreach", "zolva_channels.DigestKey"),
                out_of_reach=(
                    _("Opt-outs are kept as keyed hashes, so that the customer is not contacted again."),
                    _("Messages that a channel's provider or the bank's gateway has already carried."),
                ),
            )
        )
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="web_chats",
                label=_("Web chat sign-ins and read positions"),
                erase=privacy.erase_web_chats,
                models=("zolva_channels.ChatToken", "zolva_channels.ReadPosition"),
            )
        )
