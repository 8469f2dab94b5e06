from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen


class ProceduresConfig(AppConfig):
    name = "agents_app.procedures"

    screens = [Screen("procedures", _("Procedures"), "procedures:list", Perm.VIEW_CONFIG)]

    def ready(self) -> None:
        from agents_app.procedures import review_panel
        from agents_app.releases import hooks

        panel = hooks.Panel(
            "procedures/review_panel.html", review_panel.context, stylesheet="procedures/diagram.css"
        )
        hooks.review_hooks.register("diagrams", hooks.ReviewHooks(panel=panel))
