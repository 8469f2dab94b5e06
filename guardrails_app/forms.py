import json
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.engine.languages import language_name
from agents_app.engine.runtime import Runtime
from agents_app.engine.timezones import zone_hint
from guardrails_app import selectors
from guardrails_app.engine import describe_code, registered_rules
from guardrails_app.engine.rules.block_outside_window import zone_named
from guardrails_app.engine.trial import Trial
from guardrails_app.models import Effect, Stage
from zolva_base.encryption import clean_text

PERIODS = {7: _("Last 7 days"), 30: _("Last 30 days"), 90: _("Last 90 days")}
_MAX_NESTING = 32


def _parse_json(text: str) -> Any:
    try:
        data = json.loads(text)
        # Serialise it again, to drop any half of a surrogate pair and to measure the nesting by its indent.
        tidy = clean_text(json.dumps(data, ensure_ascii=False, allow_nan=False, indent=1))
    except (ValueError, RecursionError):
        raise forms.ValidationError(_('Write this as JSON, such as {"amount": 4200}.')) from None
    if "\n" + " " * _MAX_NESTING in tidy:
        raise forms.ValidationError(_("This is nested too deeply."))
    return json.loads(tidy)


def _parse_arguments(text: str) -> dict[str, Any]:
    arguments = _parse_json(text)
    if not isinstance(arguments, dict):
        raise forms.ValidationError(_('Name each argument, as in {"amount": 4200}.'))
    return arguments


class TrialForm(forms.Form):
    agent = forms.ChoiceField(label=_("Agent"))
    kind = forms.ChoiceField(
        label=_("Treat it as"),
        choices=[
            ("reply", _("The agent's reply")),
            ("message", _("A customer's message")),
            ("outreach", _("Outreach from the bank")),
            ("tool_call", _("A tool's arguments")),
            ("tool_result", _("A tool's result")),
        ],
    )
    text = forms.CharField(label=_("Text"), max_length=16_000, widget=forms.Textarea({"rows": 4}))
    asked = forms.CharField(label=_("The customer had said"), max_length=16_000, required=False)
    tool = forms.ChoiceField(label=_("Tool"), required=False)
    earlier_tool = forms.ChoiceField(label=_("An earlier call was to"), required=False)
    given = forms.CharField(label=_("Its arguments were"), max_length=16_000, required=False)
    returned = forms.CharField(
        label=_("The tool had returned"),
        help_text=_('Such as {"amount": 4200}. Figures and arguments are checked against it.'),
        max_length=16_000,
        required=False,
    )
    assurance = forms.TypedChoiceField(
        label=_("The customer is"),
        required=False,
        empty_value=None,
        initial="basic",
        choices=[("", _("Anonymous")), ("basic", _("Identified")), ("strong", _("Strongly verified"))],
    )
    at = forms.DateTimeField(
        label=_("Sent at"),
        help_text=_("If empty, a time within the permitted hours."),
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
    )
    zone = forms.CharField(label=_("The customer's time zone"), required=False, max_length=64)
    language = forms.ChoiceField(label=_("The conversation's language"), required=False)
    judged = forms.BooleanField(label=_("Ask the judge (one model call for each topic)"), required=False)

    def __init__(self, data: Any = None, *, runtime: Runtime, may_judge: bool, agent: str = "") -> None:
        super().__init__(data, initial={"agent": agent, "zone": timezone.get_current_timezone_name()})
        tools = [(name, name) for name in sorted(runtime.tools_in_use)]
        _set_choices(self, "agent", [(name, name) for name in sorted(runtime.agents)])
        _set_choices(self, "tool", [("", _("None")), *tools])
        _set_choices(self, "earlier_tool", [("", _("The same tool")), *tools])
        if languages := runtime.settings.languages:
            _set_choices(self, "language", [(tag, language_name(tag)) for tag in languages])
        else:
            del self.fields["language"]
        self.fields["judged"].disabled = not may_judge

    def clean_zone(self) -> str:
        name: str = self.cleaned_data["zone"] or timezone.get_current_timezone_name()
        if zone_named(name) is None:
            raise forms.ValidationError(_("There is no such time zone.") + zone_hint(name))
        return name

    def clean_at(self) -> Any:
        at = self.cleaned_data["at"]
        if at and not 2000 <= at.year <= 2200:
            raise forms.ValidationError(_("Choose a year from 2000 to 2200."))
        return at

    def clean_returned(self) -> Any:
        return _parse_json(self.cleaned_data["returned"]) if self.cleaned_data["returned"] else None

    def clean_text(self) -> Any:
        text = self.cleaned_data["text"]
        return _parse_arguments(text) if self.cleaned_data.get("kind") == "tool_call" else text

    def clean_given(self) -> dict[str, Any] | None:
        return _parse_arguments(self.cleaned_data["given"]) if self.cleaned_data["given"] else None

    def clean_tool(self) -> str:
        tool: str = self.cleaned_data["tool"]
        if not tool and self.cleaned_data.get("kind") == "tool_call":
            raise forms.ValidationError(_("Choose the tool that is called."))
        return tool

    def trial(self) -> Trial:
        data = dict(self.cleaned_data)
        return Trial(content=data.pop("text"), timezone=data.pop("zone"), **data)


class FiringFilter(forms.Form):
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    rule = forms.ChoiceField(label=_("Rule"), required=False)
    #: Set by a link from one rule's count. Changing the filters drops it.
    rule_id = forms.CharField(required=False, max_length=64, widget=forms.HiddenInput)
    section = forms.ChoiceField(
        label=_("Checked on"), required=False, choices=[("", _("Anything")), *Stage.choices]
    )
    effect = forms.ChoiceField(
        label=_("Outcome"),
        required=False,
        choices=[("", _("Blocked or flagged")), *Effect.choices, ("any", _("Any outcome"))],
    )
    days = forms.TypedChoiceField(
        label=_("When"),
        required=False,
        coerce=int,
        empty_value=None,
        choices=[("", _("Any time")), *PERIODS.items()],
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        agents, keys = selectors.counted_names()
        # A link may name an agent that has broken no rule yet.
        linked_agent = data.get("agent", "")
        if linked_agent and linked_agent.isprintable():
            agents.add(linked_agent)
        titles = {key: describe_code(key) for key in keys}
        titles |= {key: kind.title for key, kind in registered_rules().items()}
        _set_choices(self, "agent", [("", _("Any agent")), *((name, name) for name in sorted(agents))])
        _set_choices(self, "rule", [("", _("Any rule")), *sorted(titles.items(), key=lambda pair: pair[1])])


def _set_choices(form: forms.Form, name: str, choices: list[tuple[str, Any]]) -> None:
    field = form.fields[name]
    if isinstance(field, forms.ChoiceField):
        field.choices = choices
