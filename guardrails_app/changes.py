"""Registers this app's editors and its impact preview with change control."""

from django.utils.translation import gettext_lazy as _

from agents_app.releases import registry
from audit_app.registry import register_step_sentences
from guardrails_app.editor import policy, redaction
from guardrails_app.engine.file_kinds import POLICIES, REDACTION
from guardrails_app.impact import selectors, views

_STYLES = "guardrails_app/changes.css"


def register() -> None:
    registry.register_editor(
        POLICIES, registry.Editor("guardrails_app/editor/policy.html", policy.handle, _STYLES)
    )
    registry.register_editor(
        REDACTION, registry.Editor("guardrails_app/editor/redaction.html", redaction.handle, _STYLES)
    )
    registry.register_panel(
        registry.Panel(
            "impact", "guardrails_app/impact/panel.html", views.panel_context, 20, stylesheet=_STYLES
        )
    )
    registry.register_check(
        registry.ReleaseCheck(
            "impact", _("Impact on past conversations"), selectors.outcome, required=False, order=20
        )
    )
    register_step_sentences(
        {
            "impact_started": _(
                "{actor} began to preview change {draft} over {days} days, with {calls} model calls"
            ),
            "impact_finished": _(
                "A preview of change {draft} found {blocked} newly blocked and {allowed} newly allowed"
            ),
            "impact_stopped": _("{actor} stopped an impact preview of change {draft}"),
            "impact_viewed": _("{actor} read examples from an impact preview of change {draft}"),
        }
    )
