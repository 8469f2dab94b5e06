from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen, Widget


class KnowledgeConfig(AppConfig):
    name = "agents_app.knowledge"

    screens = [Screen("knowledge", _("Knowledge"), "knowledge:list", Perm.VIEW_KNOWLEDGE)]
    desk_panels = [
        Widget("knowledge/desk_panel.html", "agents_app.knowledge.views.desk.panel", Perm.VIEW_KNOWLEDGE)
    ]
    cards = [
        Card(
            "knowledge/card_expiring.html",
            "agents_app.knowledge.views.articles.expiring_card",
            Perm.VIEW_CONFIG,
            order=50,
            size="full",
        )
    ]

    def ready(self) -> None:
        from agents_app.engine.knowledge.file_kind import ARTICLES
        from agents_app.knowledge import editor, outages
        from agents_app.knowledge.registration import register_questions
        from agents_app.releases import hooks
        from agents_app.server import background

        background.every(outages.CHECK_SECONDS, outages.JOB, outages.alert_if_down)
        register_questions()
        form = hooks.Editor(
            "knowledge/editor.html",
            editor.handle,
            stylesheet="knowledge/knowledge.css",
            is_wide=True,
            on_reset=editor.on_reset,
        )
        hooks.editors.register(ARTICLES.name, form)
