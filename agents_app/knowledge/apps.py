from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen


class KnowledgeConfig(AppConfig):
    name = "agents_app.knowledge"

    screens = [Screen("knowledge", _("Knowledge"), "knowledge:list", Perm.VIEW_KNOWLEDGE)]
    cards = [
        Card(
            "knowledge/card_expiring.html",
            "agents_app.knowledge.views.articles.expiring_card",
            Perm.VIEW_CONFIG,
            order=35,
        )
    ]

    def ready(self) -> None:
        from agents_app.engine.knowledge.file_kind import ARTICLES
        from agents_app.knowledge import editor, outages, privacy, projection
        from agents_app.releases import hooks
        from agents_app.server import background
        from audit_app import registry
        from audit_app.engine.steps import StepType

        background.every(outages.CHECK_SECONDS, outages.JOB, outages.alert_if_down)
        registry.register_step_projection(projection.store_questions, types=projection.QUESTION_TYPES)
        registry.register_step_projection(projection.count_citations, types=[StepType.RESPONSE])
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="questions",
                label=_("Searches of the articles"),
                erase=privacy.erase,
                evidence=privacy.evidence,
                models=("knowledge.Question",),
            )
        )
        form = hooks.Editor(
            "knowledge/editor.html",
            editor.handle,
            stylesheet="knowledge/knowledge.css",
            is_wide=True,
            on_reset=editor.on_reset,
        )
        hooks.editors.register(ARTICLES.name, form)
