from functools import partial

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen


class EvalsConfig(AppConfig):
    name = "evals_app"
    screens = [Screen("evals", _("Tests"), "evals:runs", Perm.VIEW_EVALS)]
    cards = [Card("evals_app/card.html", "evals_app.views.card", Perm.VIEW_EVALS, order=35)]

    def ready(self) -> None:
        from agents_app.server import background
        from audit_app import registry
        from evals_app import services

        background.every(10, "abandoned_eval_runs", partial(services.fail_abandoned_runs, actor="system"))
        registry.register_personal_data(
            registry.PersonalDataStore(
                "eval_results",
                _("Test results"),
                erase=services.erase_subject,
                models=("evals_app.Run", "evals_app.CaseRun"),
                out_of_reach=(_("Test results that the command line wrote to files."),),
            )
        )
        registry.register_step_sentences(
            {
                "eval_run_started": _("{actor} started test run {run}"),
                "eval_run_finished": _("Test run {run} finished: {passed} of {total} tests passed"),
                "eval_run_stopped": _("{actor} ended test run {run} before it had results"),
            }
        )
        self._join_change_control()

    def _join_change_control(self) -> None:
        from agents_app.releases import registry
        from evals_app import editors, gate
        from evals_app.engine.file_kinds import COHORTS, SYNTHETICS

        css = "evals_app/evals.css"
        registry.register_check(registry.ReleaseCheck(registry.GATE, _("Tests"), gate.outcome, order=10))
        registry.register_panel(
            registry.Panel(registry.GATE, "evals_app/panel.html", gate.panel, 10, Perm.VIEW_EVALS, css)
        )
        registry.on_closed(gate.after_closing)
        registry.register_editor(
            COHORTS, registry.Editor("evals_app/cohort_editor.html", editors.cohort, css)
        )
        registry.register_editor(
            SYNTHETICS, registry.Editor("evals_app/synthetic_editor.html", editors.synthetic, css)
        )
