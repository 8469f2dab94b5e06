from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Card, Screen, Widget


class FeedbackConfig(AppConfig):
    name = "feedback_app"
    screens = [
        Screen(
            "failures", _("Failures"), "feedback:failures", Perm.VIEW_FAILURES, "feedback_app.panels.count"
        )
    ]
    cards = [Card("feedback_app/card.html", "feedback_app.panels.card", Perm.VIEW_FAILURES, order=30)]
    conversation_panels = [
        Widget(
            "feedback_app/conversation.html", "feedback_app.panels.conversation", Perm.VIEW_CONVERSATIONS, 40
        )
    ]

    def ready(self) -> None:
        from agents_app.releases import hooks
        from audit_app import registry
        from feedback_app import lineage, panels, privacy, projection

        registry.register_step_projection(projection.queue_failures)
        review = hooks.ReviewHooks(
            panel=hooks.Panel("feedback_app/change.html", panels.change, Perm.VIEW_FAILURES),
            on_closed=lineage.after_closing,
            on_release=lineage.after_release,
        )
        hooks.review_hooks.register("lineage", review, order=5)
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="failures",
                label=_("Failures and the tests made from them"),
                erase=privacy.erase,
                sessions=privacy.sessions,
                evidence=privacy.evidence,
                warnings=privacy.warnings,
                lock=privacy.lock,
                models=("feedback_app.FailureRecord",),
            )
        )
        registry.register_step_sentences(
            {
                "failure_viewed": _("{actor} read a failure in the queue"),
                "failure_accepted": _("{actor} accepted a failure as a test, in change {draft}"),
                "failure_rejected": _("{actor} rejected a failure"),
                "failure_reopened": _("{actor} put a failure back in the queue"),
                "failure_fixed": _("Release {number} went live with a failure's test passing"),
                "dataset_exported": _("{actor} exported {examples} training example(s) as {format}"),
            }
        )
