from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen


class KnowledgeConfig(AppConfig):
    name = "agents_app.knowledge"

    screens = [Screen("knowledge", _("Knowledge"), "knowledge:list", Perm.VIEW_KNOWLEDGE)]

    def ready(self) -> None:
        from agents_app.knowledge import outages, privacy, projection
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
