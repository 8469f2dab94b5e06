"""One branch, as a sentence: if a value passes a test, go to a step, at most so many times."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from agents_app.engine.config.nodes import KeyPath, bare_value
from agents_app.engine.procedures.schema import MAX_REPEATS
from agents_app.engine.procedures.values import YES_NO
from agents_app.engine.templates import REFERENCE, only_reference
from agents_app.procedures.editor.parts import PartForm, Surroundings, TextField, as_text, without_blanks
from agents_app.procedures.engine.outline import as_list, as_mapping

#: The JSON types of values and results, by their references.
Types = Mapping[str, frozenset[str]]

_FIXED_TESTS: dict[str, dict[str, bool]] = {
    "yes": {"equals": True},
    "no": {"equals": False},
    "empty": {"is_empty": True},
    "not_empty": {"is_empty": False},
    "always": {},
}


class BranchForm(PartForm):
    def __init__(self, data: Any, around: Surroundings, key: str, written: Any = None) -> None:
        super().__init__(data, around, prefix=f"branch-{key}")
        #: Tells this row from the others. It is the branch's position in the file, unless the branch is new.
        self.key = key
        branch = as_mapping(written)
        test, operand, upper = _test_of(branch) if branch else ("equals", "", "")
        tests = {
            "equals": _("is"),
            "yes": _("is yes"),
            "no": _("is no"),
            "above": _("is above"),
            "below": _("is below"),
            "between": _("is between"),
            "one_of": _("is one of"),
            "empty": _("is empty"),
            "not_empty": _("is not empty"),
            "always": _("always"),
        }
        self.add("subject", TextField(label=_("If"), initial=branch.get("if"), required=False), "name")
        self.add_choice("test", _("Test"), tests.items(), test)
        self.add("operand", TextField(label=_("Compared with"), initial=operand, required=False))
        self.add("upper", TextField(label=_("and"), initial=upper, required=False))
        self.add_choice(
            "go_to",
            _("go to"),
            [("", _("Choose a step")), *around.targets(branch.get("go_to"))],
            as_text(branch.get("go_to")),
            error_messages={"required": _("Choose the step to go to.")},
        )
        limit = forms.TextInput({"inputmode": "numeric", "placeholder": _("any")})
        self.add(
            "at_most",
            TextField(label=_("at most"), initial=branch.get("at_most"), required=False, widget=limit),
        )

    @property
    def subject(self) -> str:
        """Braces are needed in a text and not here, so they are forgiven."""
        typed: str = self.typed("subject")
        return only_reference(typed) or typed

    def branch(self, types: Types) -> dict[str, Any]:
        subject = None if self.typed("test") == "always" else self.subject
        return without_blanks(
            {
                "if": subject,
                **self._test(types.get(self.subject, frozenset())),
                "go_to": self.typed("go_to"),
                "at_most": bare_value(self.typed("at_most")),
            }
        )

    def _test(self, types: frozenset[str]) -> Mapping[str, Any]:
        test, operand = self.typed("test"), self.typed("operand")
        if test in _FIXED_TESTS:
            return _FIXED_TESTS[test]
        if test == "between":
            return {"above": _number(operand), "below": _number(self.typed("upper"))}
        if test in ("above", "below"):
            return {test: _number(operand)}
        if test == "one_of":
            return {test: [_scalar(each, types) for each in _items(operand)]}
        return {"equals": _scalar(operand, types)}

    def clean(self) -> None:
        test, operand = self.typed("test"), self.typed("operand")
        if test != "always" and not REFERENCE.fullmatch(self.subject):
            self.add_error("subject", _("Choose the value or the result to test."))
        if (test == "equals" and not operand) or (test == "one_of" and not _items(operand)):
            self.add_error("operand", _("Write what it is compared with."))
        numbers = {"above": ["operand"], "below": ["operand"], "between": ["operand", "upper"]}.get(test, [])
        for name in numbers:
            if _number(self.typed(name)) is None:
                self.add_error(name, _("Give a number, such as 1500 or 0.5."))
        limit = self.typed("at_most")
        if limit and limit not in map(str, range(1, MAX_REPEATS + 1)):
            message = _("Give a whole number from 1 to %(most)d, or leave it empty.")
            self.add_error("at_most", message % {"most": MAX_REPEATS})

    def field_at(self, path: KeyPath) -> str:
        """The HTML name of the field that edits the key at `path` in the branch."""
        names = {"if": "subject", "go_to": "go_to", "at_most": "at_most"}
        return self.add_prefix(names.get(str(path[0]), "test") if path else "go_to")


def _test_of(branch: Mapping[str, Any]) -> tuple[str, str, str]:
    """The form's name for a written test, and the one or two texts that it compares with."""
    for name, fixed in _FIXED_TESTS.items():
        if fixed and all(branch.get(key) is wanted for key, wanted in fixed.items()):
            return name, "", ""
    if branch.get("above") is not None and branch.get("below") is not None:
        return "between", as_text(branch["above"]), as_text(branch["below"])
    if branch.get("one_of") is not None:
        return "one_of", ", ".join(map(_as_item, as_list(branch["one_of"]))), ""
    test = next((name for name in ("equals", "above", "below") if branch.get(name) is not None), None)
    return test or ("equals" if branch.get("if") else "always"), as_text(branch.get(test or "")), ""


def _as_item(value: Any) -> str:
    """An item that holds a comma is put in quotes, as in a spreadsheet."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([str(value).lower() if isinstance(value, bool) else value])
    return line.getvalue()


def _items(text: str) -> list[str]:
    try:
        [row] = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    except csv.Error:
        return []
    return [item.strip() for item in row if item.strip()]


def _number(text: str) -> int | float | None:
    value = bare_value(text)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _scalar(text: str, types: frozenset[str]) -> Any:
    """What was typed, as the type of the value that it is compared with. "007" and "7" differ as texts."""
    if "string" in types:
        return text
    if text.lower() in YES_NO and ("boolean" in types or text.lower() in ("true", "false")):
        return YES_NO[text.lower()]
    number = _number(text)
    return text if number is None else number
