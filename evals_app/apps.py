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
        from agents_app.releases import hooks
        from evals_app import editors, gate, hostile_review
        from evals_app.engine.file_kinds import COHORTS, SYNTHETICS

        css = "evals_app/evals.css"
        review = hooks.ReviewHooks(
            check=hooks.ReleaseCheck(_("Tests"), gate.outcome),
            panel=hooks.Panel("evals_app/panel.html", gate.panel, Perm.VIEW_EVALS, css),
            on_closed=gate.after_closing,
        )
        hooks.review_hooks.register(hooks.GATE, review, order=10)
        hostile = hooks.ReviewHooks(
            panel=hooks.Panel("evals_app/hostile_panel.html", hostile_review.panel, Perm.VIEW_EVALS, css),
            safety_changes=hostile_review.safety_changes,
        )
        hooks.review_hooks.register("hostile", hostile, order=15)
        for kind, handle in ((COHORTS, editors.cohort), (SYNTHETICS, editors.synthetic)):
            hooks.editors.register(kind.name, hooks.Editor(f"evals_app/{kind.name}_editor.html", handle, css))
