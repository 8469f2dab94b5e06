"""Forms for the tool rules that hold a list of entries: `require_source` and `require_approval`."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _

from agents_app.releases.schema_fields import NumberField, TicksField
from guardrails_app.editor.rule_form import RuleForm
from guardrails_app.engine.rules.require_source import CUSTOMER

Row = dict[str, str]
#: How many more entries one visit to the form can add.
_EMPTY_ROWS = 2


class RowsWidget(forms.Widget):
    """A row for each entry: a choice of tool, and then a text box for each of the other `columns`."""

    template_name = "guardrails_app/editor/tool_rows.html"
    use_fieldset = True

    def __init__(self, tools: list[str], columns: Mapping[str, str]) -> None:
        super().__init__()
        self._tools, self._columns = tools, columns

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        rows: list[Row] = [*(value or []), *[{}] * _EMPTY_ROWS]
        return {
            **super().get_context(name, value, attrs),
            "tools": sorted({*self._tools, *(row["tool"] for row in rows if row.get("tool"))}),
            "rows": [
                (
                    row.get("tool", ""),
                    [(key, label, row.get(key, "")) for key, label in self._columns.items()],
                )
                for row in rows
            ],
        }

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[Row]:
        keys = ["tool", *self._columns]
        columns = [data.getlist(f"{name}_{key}") if isinstance(data, MultiValueDict) else [] for key in keys]
        rows = (dict(zip(keys, map(str.strip, cells), strict=True)) for cells in zip(*columns, strict=False))
        return [row for row in rows if any(row.values())]

    def use_required_attribute(self, initial: Any) -> bool:
        return False


class RowsField(forms.Field):
    def __init__(self, rows: list[Row], tools: Any, columns: Mapping[str, str], **options: Any) -> None:
        super().__init__(initial=rows, required=False, widget=RowsWidget(list(tools), columns), **options)

    def validate(self, value: list[Row]) -> None:
        if not all(row["tool"] for row in value):
            raise forms.ValidationError(_("Choose a tool in each row. To remove a row, empty all of it."))


def _as_list(written: Any) -> list[Any]:
    if isinstance(written, list):
        return written
    return [] if written is None else [written]


def _in_earlier_order(entries: list[Any], earlier: list[Any]) -> list[Any]:
    """A threshold keeps its place when only its amount changes."""

    def name(entry: Any) -> Any:
        return (entry.get("tool"), entry.get("field")) if isinstance(entry, dict) else entry

    names = list(map(name, earlier))
    return sorted(entries, key=lambda entry: names.index(name(entry)) if name(entry) in names else len(names))


class SourceForm(RuleForm):
    def __init__(self, model: Any, values: Mapping[str, Any], data: Any, **options: Any) -> None:
        super().__init__(model, values, data, **options)
        self._sources = list(map(str, _as_list(values.get("from"))))
        fields = [source.partition(".") for source in self._sources if source != CUSTOMER]
        del self.fields["from"]
        self.fields["customer"] = forms.BooleanField(
            label=_("The customer may type it"), initial=CUSTOMER in self._sources, required=False
        )
        self.fields["from"] = RowsField(
            [{"tool": tool, "field": path} for tool, _dot, path in fields],
            options["context"]["tools"],
            {"field": _("Field of its result")},
            label=_("It may come from a tool's result"),
            help_text=_("It must be the field's whole value. Dots reach inside a field, and through lists."),
        )

    def clean(self) -> None:
        if not self.errors and not (self.cleaned_data["customer"] or self.cleaned_data["from"]):
            self.add_error("from", _("Choose a tool and a field, or let the customer type the value."))
        super().clean()

    def written(self, before: Mapping[str, Any]) -> dict[str, Any]:
        data = super().written(before)
        data.pop("customer", None)
        if {"customer", "from"} & set(self.changed_data):
            sources = [CUSTOMER] if self.cleaned_data["customer"] else []
            sources += [".".join(filter(None, row.values())) for row in self.cleaned_data["from"]]
            data["from"] = _in_earlier_order(list(dict.fromkeys(sources)), self._sources)
        return data


class ApprovalForm(RuleForm):
    def __init__(self, model: Any, values: Mapping[str, Any], data: Any, **options: Any) -> None:
        super().__init__(model, values, data, **options)
        self._entries, tools = _as_list(values.get("tools")), options["context"]["tools"]
        always = [str(entry) for entry in self._entries if not isinstance(entry, dict)]
        self.fields["tools"] = TicksField(
            label=_("Tools"),
            help_text=_("Each call to one of these waits for a person."),
            choices=[(name, name) for name in sorted({*tools, *always})],
            initial=always,
            required=False,
        )
        self.fields["amounts"] = RowsField(
            [
                {key: NumberField().text(entry.get(key)) for key in ("tool", "field", "above")}
                for entry in self._entries
                if isinstance(entry, dict)
            ],
            tools,
            {"field": _("Parameter"), "above": _("Above")},
            label=_("Only above an amount"),
            help_text=_("The amount's sign is ignored. A call also waits if it is missing or is no number."),
        )

    def clean_amounts(self) -> list[dict[str, Any]]:
        rows = self.cleaned_data["amounts"]
        if not all(all(row.values()) for row in rows):
            raise forms.ValidationError(_("Give each row a parameter and an amount."))
        return [{**row, "above": NumberField().clean(row["above"])} for row in rows]

    def clean(self) -> None:
        if not self.errors and not (self.cleaned_data["tools"] or self.cleaned_data["amounts"]):
            self.add_error("tools", _("Tick a tool, or give an amount below."))
        super().clean()

    def field_for(self, location: tuple[int | str, ...]) -> str | None:
        return "amounts" if "threshold" in location else super().field_for(location)

    def written(self, before: Mapping[str, Any]) -> dict[str, Any]:
        if not self.has_changed():
            return dict(before)
        entries = [*self.cleaned_data["tools"], *self.cleaned_data["amounts"]]
        return {"tools": _in_earlier_order(entries, self._entries)}
