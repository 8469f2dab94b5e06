from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from audit_app.engine.steps import StepType
from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen


class ScorecardConfig(AppConfig):
    name = "audit_app.scorecard"
    verbose_name = _("Scorecard")

    screens = [Screen("scorecard", _("Scorecard"), "scorecard:index", Perm.VIEW_SCORECARD)]
    cards = [Card("scorecard/card.html", "audit_app.scorecard.views.card_context", order=80, size="full")]

    def ready(self) -> None:
        from audit_app import registry

        registry.register_step_sentences({StepType.SCORECARD_EXPORTED: _("{actor} exported the scorecard")})
