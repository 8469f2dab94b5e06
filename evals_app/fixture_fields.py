"""The part of a test's form that edits its `fixtures` and `identifies`: a group of fields for each tool."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Document, KeyPath, normalise_text
from evals_app.engine.result_lines import from_lines, to_lines

SPARE_GROUPS = 1
_PARTS = ("tool", "result", "effect", "customer")
_EFFECTS = {
    "": _("Nothing"),
    "basic": _("Verifies the customer: basic"),
    "strong": _("Verifies the customer: strong"),
    "failed": _("Counts a failed attempt"),
}
_RESULT_HELP = _(
    "One value on each line, such as eligible: false. Number the items of a list, as in "
    "payments.1.merchant: Corner Books. Put quotes around digits, yes or no that are text."
)


def _mapping(document: Document, path: KeyPath) -> dict[str, Any]:
    found = document.get(path)
    return found if isinstance(found, dict) else {}


class FixtureFields:
    """Adds its fields to `form`. A tool whose fields are not changed keeps exactly what the file has."""

    def __init__(self, form: forms.Form, document: Document, at: KeyPath, tools: Collection[str]) -> None:
        self._form = form
        self._written = {key: _mapping(document, (*at, key)) for key in ("fixtures", "identifies")}
        self._edited = self._written
        self._tools = [*self._written["fixtures"], *[""] * SPARE_GROUPS]
        self.field_names: list[str] = []
        choices = [("", _("None")), *((name, name) for name in sorted({*tools, *self._tools} - {""}))]
        for index, tool in enumerate(self._tools):
            rows = min(max(self._initial(tool)["result"].count("\n") + 2, 3), 12)
            fields = {
                "tool": forms.ChoiceField(label=_("Tool"), required=False, choices=choices),
                "result": forms.CharField(
                    label=_("Its answer"),
                    required=False,
                    widget=forms.Textarea({"rows": rows}),
                    help_text="" if index else _RESULT_HELP,
                ),
                "effect": forms.ChoiceField(
                    label=_("What else it does"), required=False, choices=list(_EFFECTS.items())
                ),
                "customer": forms.CharField(label=_("The customer that it verifies"), required=False),
            }
            for part, initial in self._initial(tool).items():
                name = f"fixture_{part}_{index}"
                form.fields[name], form.initial[name] = fields[part], initial
                self.field_names.append(name)

    def _initial(self, tool: str) -> dict[str, str]:
        if not tool:
            return dict.fromkeys(_PARTS, "")
        who = self._written["identifies"].get(tool)
        who = who if isinstance(who, dict) else {}
        effect = "failed" if who.get("failed") else str(who.get("level", "basic")) if who else ""
        result = to_lines(self._written["fixtures"][tool])
        return {
            "tool": tool,
            "result": result,
            "effect": effect,
            "customer": str(who.get("customer_ref", "")),
        }

    @property
    def is_open(self) -> bool:
        """Whether the page shows the fields at first."""
        return any(self._form[name].value() for name in self.field_names)

    @property
    def groups(self) -> list[dict[str, forms.BoundField]]:
        indexes = range(len(self._tools))
        return [{part: self._form[f"fixture_{part}_{index}"] for part in _PARTS} for index in indexes]

    def clean(self) -> None:
        fixtures: dict[str, Any] = {}
        # An entry for a tool whose result is the test set's has no fields, and is kept.
        identifies = {
            tool: who for tool, who in self._written["identifies"].items() if tool not in self._tools
        }
        for index, was in enumerate(self._tools):
            given = self._given(index, was)
            if not (tool := given["tool"]):
                if given["result"] and not was:
                    self._form.add_error(
                        f"fixture_tool_{index}", _("Choose the tool that gives this answer.")
                    )
            elif tool in fixtures:
                self._form.add_error(f"fixture_tool_{index}", _("This tool already has an answer above."))
            else:
                fixtures[tool] = self._result(index, was, given["result"])
                if who := self._identification(index, was, given):
                    identifies[tool] = who
        self._edited = {"fixtures": fixtures, "identifies": identifies}

    def _given(self, index: int, was: str) -> dict[str, str]:
        if f"fixture_tool_{index}" not in self._form.data:
            return self._initial(was)
        cleaned = self._form.cleaned_data
        return {part: normalise_text(cleaned.get(f"fixture_{part}_{index}", "")) for part in _PARTS}

    def _result(self, index: int, was: str, text: str) -> Any:
        if was and text == self._initial(was)["result"]:
            return self._written["fixtures"][was]
        if not text:
            self._form.add_error(f"fixture_result_{index}", _("Write the tool's answer."))
        try:
            return from_lines(text)
        except ValueError as error:
            self._form.add_error(f"fixture_result_{index}", str(error))
            return None

    def _identification(self, index: int, was: str, given: dict[str, str]) -> Any:
        initial = self._initial(was)
        if all(given[part] == initial[part] for part in ("effect", "customer")):
            return self._written["identifies"].get(was)
        if given["effect"] in ("", "failed"):
            return {"failed": True} if given["effect"] else None
        if not given["customer"]:
            self._form.add_error(f"fixture_customer_{index}", _("Give the sample customer's reference."))
        return {"customer_ref": given["customer"], "level": given["effect"]}

    def changes(self) -> dict[str, Any]:
        """The texts are compared, since Python takes 1 and true for equal."""
        return {key: new for key, new in self._edited.items() if repr(new) != repr(self._written[key])}
