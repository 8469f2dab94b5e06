from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen


class ProceduresConfig(AppConfig):
    name = "agents_app.procedures"

    screens = [Screen("procedures", _("Procedures"), "procedures:list", Perm.VIEW_CONFIG)]

    def ready(self) -> None:
        from agents_app.engine.procedures.file_kind import PROCEDURES
        from agents_app.procedures import playground_panel, review_panel
        from agents_app.procedures.editor import handle, other_files
        from agents_app.procedures.funnel import projection
        from agents_app.releases import hooks
        from audit_app import registry

        editor = hooks.Editor(
            "procedures/editor/editor.html",
            handle.handle,
            stylesheet="procedures/editor.css",
            is_wide=True,
            on_reset=other_files.on_reset,
            errors=handle.errors,
        )
        hooks.editors.register(PROCEDURES.name, editor)
        in_playground = hooks.PlaygroundPanel(
            "procedures/playground_panel.html",
            playground_panel.context,
            stylesheet="procedures/diagram.css",
            script="procedures/diagram.js",
        )
        hooks.playground_panels.register("procedure", in_playground)
        panel = hooks.Panel(
            "procedures/review_panel.html", review_panel.context, stylesheet="procedures/diagram.css"
        )
        hooks.review_hooks.register("diagrams", hooks.ReviewHooks(panel=panel), order=5)
        registry.register_header_projection(projection.count_runs, types=projection.TYPES)
