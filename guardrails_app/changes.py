"""Registers this app's editors and its impact preview with change control."""

from django.utils.translation import gettext_lazy as _

from agents_app.releases import hooks
from audit_app.registry import register_step_sentences
from guardrails_app.editor import policy, redaction
from guardrails_app.engine.file_kinds import POLICIES, REDACTION
from guardrails_app.impact import selectors, views

_STYLES = "guardrails_app/changes.css"


def register() -> None:
    for kind, handle in ((POLICIES, policy.handle), (REDACTION, redaction.handle)):
        hooks.editors.register(
            kind.name, hooks.Editor(f"guardrails_app/editor/{kind.name}.html", handle, _STYLES)
        )
    impact = hooks.ReviewHooks(
        check=hooks.ReleaseCheck(_("Impact on past conversations"), selectors.outcome, required=False),
        panel=hooks.Panel("guardrails_app/impact/panel.html", views.panel_context, stylesheet=_STYLES),
    )
    hooks.review_hooks.register("impact", impact, order=20)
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
