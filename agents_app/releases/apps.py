from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen

_VIEWS = "agents_app.releases.views"

_SENTENCES = {
    "release_published": _("{actor} made release {number} live"),
    "agent_paused": _("{actor} paused {agent}"),
    "agent_unpaused": _("{actor} let {agent} answer again"),
    "draft_created": _("{actor} started change {draft}"),
    "draft_described": _("{actor} reworded the title or purpose of change {draft}"),
    "draft_edited": _("{actor} edited change {draft}"),
    "draft_carried": _("{actor} carried change {draft} forward to release {base}"),
    "draft_adopted": _("{actor} took on change {draft} as its author"),
    "draft_submitted": _("{actor} asked for approval of change {draft}"),
    "draft_returned": _("{actor} sent change {draft} back"),
    "draft_overridden": _("{actor} overrode the gate for change {draft}"),
    "draft_approved": _("{actor} approved change {draft}"),
    "draft_discarded": _("{actor} discarded change {draft}"),
    "config_exported": _("{actor} exported a release's files"),
}


class ReleasesConfig(AppConfig):
    name = "agents_app.releases"

    screens = [
        Screen("agents", _("Agents"), "agents:list", Perm.VIEW_CONFIG),
        Screen("changes", _("Changes"), "changes:list", Perm.VIEW_CONFIG, f"{_VIEWS}.changes.waiting_count"),
    ]
    cards = [
        Card("releases/card_paused.html", f"{_VIEWS}.agents.paused_card", Perm.VIEW_CONFIG, order=5),
        Card("releases/card_waiting.html", f"{_VIEWS}.changes.waiting_card", Perm.APPROVE_CONFIG, order=30),
        Card("releases/card_returned.html", f"{_VIEWS}.changes.returned_card", Perm.EDIT_CONFIG, order=30),
    ]

    def ready(self) -> None:
        from agents_app.engine.channels.file_kind import CHANNELS
        from agents_app.engine.file_kinds.agents import AGENTS
        from agents_app.engine.file_kinds.settings import SETTINGS
        from agents_app.releases import agent_form, channels_form, hooks, privacy, settings_form
        from audit_app import registry as audit

        hooks.editors.register(AGENTS.name, hooks.Editor("releases/agent_form.html", agent_form.handle))
        hooks.editors.register(
            CHANNELS.name, hooks.Editor("releases/channels_form.html", channels_form.handle)
        )
        hooks.editors.register(
            SETTINGS.name, hooks.Editor("releases/settings_form.html", settings_form.handle)
        )
        audit.register_step_sentences(_SENTENCES)
        audit.register_personal_data(
            audit.PersonalDataStore(
                name="playground",
                label=_("Playground chats"),
                erase=privacy.erase,
                models=("releases.PlaygroundChat", "releases.Blob"),
                out_of_reach=(
                    _("Releases that were exported, and anything that staff typed into a config file."),
                ),
            )
        )
