from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from audit_app.engine.scorecard import ScorecardError
from audit_app.engine.scorecard.aggregate import NO_CHANNEL
from audit_app.engine.scorecard.scope import ScorecardScope
from audit_app.scorecard import selectors

DEFAULT_PERIOD, BETWEEN_DATES = "30d", "dates"
PERIODS = {
    "24h": _("Last 24 hours"),
    "7d": _("Last 7 days"),
    DEFAULT_PERIOD: _("Last 30 days"),
    "90d": _("Last 90 days"),
    "365d": _("Last 365 days"),
    "all": _("All time"),
    BETWEEN_DATES: _("Between dates"),
}


class ScorecardFilter(forms.Form):
    """If the URL has a value that a drop-down does not offer, such as `since=2w`, it is added to the list."""

    since = forms.CharField(label=_("Period"), required=False, max_length=40, widget=forms.Select)
    first = forms.DateField(label=_("From (UTC)"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("To (UTC)"), required=False, widget=forms.DateInput({"type": "date"}))
    agent = forms.CharField(label=_("Agent"), required=False, max_length=200, widget=forms.Select)
    channel = forms.CharField(label=_("Channel"), required=False, max_length=200, widget=forms.Select)
    release = forms.CharField(label=_("Release"), required=False, max_length=64, widget=forms.Select)

    scope: ScorecardScope

    def __init__(self, query: Any) -> None:
        data = {name: query.get(name, "") for name in self.base_fields}
        super().__init__({**data, "since": data["since"] or DEFAULT_PERIOD})
        if data["since"] != BETWEEN_DATES:
            del self.fields["first"], self.fields["until"]
        agents, channels = selectors.agents_and_channels()
        numbers = [release.number for release in reversed(selectors.releases())]
        offered: dict[str, dict[str, Any]] = {
            "since": dict(PERIODS),
            "agent": {"": _("All agents"), **{name: name for name in agents}},
            "channel": {"": _("All channels"), **{name: channel_label(name) for name in channels}},
            "release": {"": _("All releases"), **{str(n): _("Release %d") % n for n in numbers}},
        }
        for name, choices in offered.items():
            choices.setdefault(self.data[name], self.data[name])
            self.fields[name].widget.choices = list(choices.items())

    def clean(self) -> None:
        if self.errors:
            return
        asked = dict(self.cleaned_data)
        asked["since"] = asked.pop("first", asked["since"])
        try:
            self.scope = selectors.scope(**asked)
        except ScorecardError as error:
            raise forms.ValidationError(str(error)) from None


def channel_label(channel: str) -> Any:
    return _("API") if channel == NO_CHANNEL else channel
