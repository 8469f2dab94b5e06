"""The filters of the Gaps tab."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from agents_app.knowledge.gaps.selectors import GapScope
from agents_app.knowledge.models import Reason

DEFAULT_DAYS = 30
PERIODS = {
    1: _("Last 24 hours"),
    7: _("Last 7 days"),
    DEFAULT_DAYS: _("Last 30 days"),
    90: _("Last 90 days"),
    365: _("Last 365 days"),
}
REASON_WORDS = {
    Reason.NOTHING_FOUND: _("Nothing was found"),
    Reason.NOT_CITED: _("The reply cited none of what was found"),
    Reason.HANDED_OVER: _("Handed to a person"),
    Reason.BLOCKED: _("Blocked by a rule"),
    Reason.THUMBS_DOWN: _("Thumbs down"),
    Reason.FLAGGED: _("Flagged by staff"),
    Reason.ASKED_FOR_PERSON: _("The customer then asked for a person"),
}
REASONS = {reason.code: reason for reason in Reason}
ANSWERED, DISMISSED = "answered", "dismissed"


class GapFilter(forms.Form):
    days = forms.TypedChoiceField(label=_("Period"), choices=list(PERIODS.items()), coerce=int)
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    reason = forms.ChoiceField(
        label=_("Reason"),
        required=False,
        choices=[("", _("Any reason")), *((reason.code, words) for reason, words in REASON_WORDS.items())],
    )
    show = forms.ChoiceField(
        label=_("Show"),
        required=False,
        choices=[("", _("Open")), (ANSWERED, _("Answered")), (DISMISSED, _("Dismissed"))],
    )
    page = forms.IntegerField(min_value=1, required=False, widget=forms.HiddenInput)

    def __init__(self, query: Mapping[str, Any], agents: Iterable[str]) -> None:
        data = {name: query.get(name, "") for name in self.base_fields}
        super().__init__({**data, "days": data["days"] or DEFAULT_DAYS})
        choices = [("", _("All agents")), *((agent, agent) for agent in sorted(agents))]
        self.fields["agent"].choices = choices  # type: ignore[attr-defined]

    @property
    def scope(self) -> GapScope:
        asked = self.cleaned_data
        return GapScope(
            asked["days"],
            asked["agent"],
            REASONS.get(asked["reason"]),
            is_dismissed=asked["show"] == DISMISSED,
            is_answered=asked["show"] == ANSWERED,
        )
