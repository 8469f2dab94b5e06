"""The console's words for what follows when a rule is broken."""

from django.utils.translation import gettext_lazy as _

from guardrails_app.engine.actions import action_warnings
from guardrails_app.engine.rule import Rule, action_of

ACTION_LABELS = {
    "block_and_escalate": _("Block, and hand over to a person"),
    "block": _("Block"),
    "retry": _("Have the agent try again"),
    "ask_staff": _("Ask a member of staff to approve the call"),
    "ask_customer": _("Ask the customer to confirm the call"),
    "flag": _("Allow, but record it"),
}


def own_action_label(rule: Rule) -> str:
    """Empty if the rule has no action of its own, or one that has no effect."""
    action = action_of(rule)
    return str(ACTION_LABELS[action]) if action and not action_warnings(rule) else ""
