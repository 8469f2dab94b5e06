from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen


class ConversationsConfig(AppConfig):
    name = "agents_app.conversations"
    readiness = {
        "draining": "agents_app.conversations.scheduler.require_accepting",
        "release": "agents_app.releases.live.require_current",
    }
    screens = [Screen("conversations", _("Conversations"), "conversations:list", Perm.VIEW_CONVERSATIONS)]
    cards = [
        Card(
            "conversations/card.html",
            "agents_app.conversations.views.latest",
            Perm.VIEW_CONVERSATIONS,
            order=20,
            size="half",
        )
    ]

    def ready(self) -> None:
        from agents_app.conversations import attempts, inbox, privacy, scheduler, selectors
        from agents_app.releases.hooks import conversation_counters
        from agents_app.server import background
        from audit_app import registry

        background.every(1, inbox.SWEEP_JOB, scheduler.sweep)
        background.every(4, "heartbeat", scheduler.heartbeat)
        background.every(3600, "failed attempts", attempts.delete_expired)
        conversation_counters.register("conversations", selectors.count_open)
        registry.register_step_sentences({"transcript_viewed": _("{actor} read a transcript")})
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="conversations",
                label=_("Transcripts"),
                erase=privacy.erase,
                sessions=privacy.sessions,
                models=(
                    "conversations.Conversation",
                    "conversations.Turn",
                    "conversations.Entry",
                    "conversations.FailedAttempt",
                ),
                in_use=privacy.in_use,
                lock=privacy.lock,
            )
        )
