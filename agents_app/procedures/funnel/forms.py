"""The funnel's filters, for its pages and its REST route."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, date, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents_app.procedures.funnel.selectors import FunnelScope
from agents_app.procedures.models import REACHED, Stop

DEFAULT_PERIOD, BETWEEN_DATES = "30d", "dates"
PERIODS = {
    "1d": gettext_lazy("Today (UTC)"),
    "7d": gettext_lazy("Last 7 days"),
    DEFAULT_PERIOD: gettext_lazy("Last 30 days"),
    "90d": gettext_lazy("Last 90 days"),
    "365d": gettext_lazy("Last 365 days"),
    "all": gettext_lazy("All time"),
    BETWEEN_DATES: gettext_lazy("Between dates"),
}
_DAYS = re.compile(r"([1-9][0-9]{0,4})d")


def first_day(since: str) -> date | None:
    """Reads a date, `all`, or a number of days that ends with today, such as `7d`. Raises `ValueError`."""
    if days := _DAYS.fullmatch(since):
        return timezone.now().astimezone(UTC).date() - timedelta(days=int(days[1]) - 1)
    return None if since in ("", "all") else date.fromisoformat(since)


class FunnelFilter(forms.Form):
    since = forms.CharField(label=gettext_lazy("Runs that began"), max_length=40, widget=forms.Select)
    first = forms.DateField(
        label=gettext_lazy("From (UTC)"), required=False, widget=forms.DateInput({"type": "date"})
    )
    until = forms.DateField(
        label=gettext_lazy("To (UTC)"), required=False, widget=forms.DateInput({"type": "date"})
    )

    def __init__(self, query: Mapping[str, Any]) -> None:
        data = {name: query.get(name, "") for name in self.base_fields}
        since = data["since"] = data["since"] or DEFAULT_PERIOD
        super().__init__(data)
        if since != BETWEEN_DATES:
            del self.fields["first"], self.fields["until"]
        self.fields["since"].widget.choices = list({**PERIODS, since: PERIODS.get(since, since)}.items())

    def clean(self) -> None:
        if self.errors:
            return
        asked = self.cleaned_data
        if asked["since"] != BETWEEN_DATES:
            try:
                asked["first"] = first_day(asked["since"])
            except ValueError:
                raise forms.ValidationError(_("Choose a period from the list.")) from None
        elif asked["first"] and asked["until"] and asked["until"] < asked["first"]:
            raise forms.ValidationError(_("The To date is before the From date. Swap the two dates."))

    def scope(self, procedure: str, agents: Collection[str]) -> FunnelScope:
        asked = self.cleaned_data
        return FunnelScope(procedure, timezone.now(), asked["first"], asked.get("until"), agents)

    @property
    def period(self) -> dict[str, str]:
        """The query that chooses the same period on another page."""
        return {name: self.data[name] for name in ("since", "first", "until") if name in self.fields}


class RunsFilter(FunnelFilter):
    """The period, and one of the funnel's figures."""

    step = forms.RegexField(r"\A[A-Za-z0-9_-]{1,64}\Z", required=False, widget=forms.HiddenInput)
    figure = forms.ChoiceField(
        choices=[(REACHED, REACHED), *Stop.choices], required=False, widget=forms.HiddenInput
    )
