"""How this app joins change control: its editors, the impact preview, and what loosens safety."""

from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Workspace
from agents_app.releases import registry
from audit_app.registry import sentences
from guardrails_app.editor import policy, redaction
from guardrails_app.engine.safety_changes import loosenings
from guardrails_app.impact import selectors, views

_STYLES = "guardrails_app/changes.css"


def find_loosenings(before: Workspace, after: Workspace) -> list[registry.SafetyChange]:
    return [registry.SafetyChange(path, text) for path, text in loosenings(before, after)]


def register() -> None:
    registry.editor(
        registry.Editor("policy", "guardrails_app/editor/policy.html", policy.handle, policy.starter, _STYLES)
    )
    registry.editor(
        registry.Editor(
            "redaction", "guardrails_app/editor/redaction.html", redaction.handle, stylesheet=_STYLES
        )
    )
    registry.panel(
        registry.Panel(
            "impact", "guardrails_app/impact/panel.html", views.panel_context, 20, stylesheet=_STYLES
        )
    )
    registry.check(
        registry.ReleaseCheck(
            "impact", _("Impact on past conversations"), selectors.outcome, required=False, order=20
        )
    )
    registry.detector(find_loosenings)
    sentences(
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
