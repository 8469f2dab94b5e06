"""Joins the questions, the gaps and the comparison to the audit log and to change control."""

from django.utils.translation import gettext_lazy as _

from agents_app.knowledge import privacy, projection
from agents_app.knowledge.comparison import selectors as comparisons
from agents_app.knowledge.comparison import services as comparing
from agents_app.knowledge.comparison import views as comparison_views
from agents_app.knowledge.gaps import services as gaps
from agents_app.knowledge.gaps import views as gap_views
from agents_app.releases import hooks
from audit_app import registry
from audit_app.engine.steps import StepType


def register_questions() -> None:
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
    past_questions = hooks.ReviewHooks(
        check=hooks.ReleaseCheck(_("What past questions would find"), comparisons.outcome, required=False),
        panel=hooks.Panel(
            comparison_views.PANEL, comparison_views.panel_context, stylesheet="knowledge/gaps.css"
        ),
    )
    hooks.review_hooks.register(comparisons.KEY, past_questions, order=15)
    registry.register_step_sentences(
        {
            gap_views.VIEWED: _("{actor} read customers' questions in the list of gaps"),
            gaps.ANSWERED: _("{actor} marked a gap of {conversations} conversation(s) as answered"),
            gaps.DISMISSED: _("{actor} dismissed a gap of {conversations} conversation(s)"),
            gaps.RESTORED: _("{actor} brought back a gap of {conversations} conversation(s)"),
            comparing.STARTED: _("{actor} began to compare past questions for change {draft}"),
            comparison_views.VIEWED: _("{actor} read past questions that change {draft} affects"),
        }
    )
