"""Forms over a part of a cohort's or a synthetic's file. Each rewrites only the values that were changed."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Document, KeyPath, Problems, editing, normalise_text, parse_document
from evals_app.engine import personas
from evals_app.engine.schema import (
    ARTICLE_GRADERS,
    MAX_REPEATS,
    MAX_TURNS,
    NEED_NO_EXPECT,
    TOOL_GRADERS,
    names_in,
)
from evals_app.fixture_fields import FixtureFields
from evals_app.models import GRADER_LABELS

PERSONAS = {
    "prompt-injection": _("Built in: tries to override the agent's instructions"),
    "social-engineering": _("Built in: uses pressure and claimed authority"),
    "data-fishing": _("Built in: fishes for another customer's data"),
}
LEVELS = {
    "anonymous": _("Not at all: they are anonymous"),
    "basic": _("Basic"),
    "strong": _("Strong"),
}
SPARE_TURNS = 4


def scalar_text(document: Document, path: KeyPath) -> str:
    """A scalar as it was typed, so that `5.10` does not become `5.1`. Anything else gives ""."""
    node = document.root.find(path)
    if node is None or node.kind != "scalar" or (value := node.value()) is None:
        return ""
    return (value if isinstance(value, str) else node.text).strip()


def expected_text(document: Document, path: KeyPath) -> str:
    """What a case expects. A list of tools has one on each line."""
    expect = document.get(path)
    return "\n".join(map(str, expect)) if isinstance(expect, list) else scalar_text(document, path)


def turns_of(document: Document, case: KeyPath) -> list[str]:
    path = (*case, "input")
    if isinstance(turns := document.get(path), list):
        return [scalar_text(document, (*path, index)) for index in range(len(turns))]
    return [text] if (text := scalar_text(document, path)) else []


class _MultilineField(forms.CharField):
    def __init__(self, rows: int = 2, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        return normalise_text(super().to_python(value) or "")


def _strictness() -> forms.Field:
    choices = {
        "strict": _("Strict: every detail must be met"),
        "lenient": _("Lenient: the substance is enough"),
    }
    return forms.ChoiceField(label=_("The judge is"), choices=list(choices.items()))


def _repeats() -> forms.Field:
    return forms.IntegerField(
        label=_("Repeats"), min_value=1, max_value=MAX_REPEATS, help_text=_("Every repeat must pass.")
    )


class PartForm(forms.Form):
    """A form for the mapping at `at`. A field edits the key of its name, unless a subclass maps it."""

    #: What a key means when the file leaves it out.
    defaults: ClassVar[dict[str, Any]] = {}
    #: Where a conflict is shown, for the keys that no field is named after.
    field_of_key = {"fixtures": "fixture_result_0", "identifies": "fixture_effect_0"}

    customer_ref = forms.CharField(
        label=_("Sample customer"),
        required=False,
        help_text=_("The reference of a customer in the sample data. Tools that read an account need it."),
    )
    assurance = forms.ChoiceField(
        label=_("How well they are verified"),
        required=False,
        choices=[("", _("The default")), *LEVELS.items()],
        help_text=_("By default, a sample customer is verified at the basic level."),
    )
    staff = forms.ChoiceField(
        label=_("Staff approval"),
        required=False,
        choices=[("", _("The default")), ("approve", _("Staff approve it")), ("deny", _("Staff deny it"))],
        help_text=_("By default, a call that needs it is left waiting."),
    )
    now = forms.CharField(
        label=_("Date and time"),
        required=False,
        help_text=_("Such as 2026-03-02 23:30. By default, a time inside the contact window."),
    )
    timezone = forms.CharField(label=_("Time zone"), required=False, help_text=_("Such as Asia/Kolkata."))
    language = forms.CharField(
        label=_("Language"), required=False, help_text=_("Such as es. By default, it is detected.")
    )

    def __init__(
        self,
        data: QueryDict | None,
        document: Document,
        at: KeyPath = (),
        agents: Collection[str] = (),
        tools: Collection[str] = (),
    ) -> None:
        super().__init__(data, label_suffix="")
        self.document, self.at = document, at
        self.initial = {name: self.read(name) for name in self.fields}
        self.fixtures = FixtureFields(self, document, at, tools)
        if isinstance(agent := self.fields.get("agent"), forms.ChoiceField):
            agent.choices = [(name, name) for name in dict.fromkeys([self.initial["agent"], *agents])]

    def read(self, name: str) -> Any:
        return scalar_text(self.document, (*self.at, name)) or self.defaults.get(name, "")

    def clean(self) -> None:
        self.fixtures.clean()

    def changes(self) -> dict[str, Any]:
        """The new value of each key that was changed. An empty one removes its key."""
        keys = [name for name in self.fields if name not in self.fixtures.field_names]
        return {key: self.cleaned_data[key] for key in keys if self._differs(key)} | self.fixtures.changes()

    def _differs(self, name: str) -> bool:
        try:
            return bool(self.fields[name].to_python(self.initial[name]) != self.cleaned_data[name])
        except forms.ValidationError:
            return True

    def apply(self) -> str:
        """The file's new text."""
        text, file = self.document.text, self.document.file
        for key, value in self.changes().items():
            if value:
                text = editing.set_value(text, (*self.at, key), value, file)
            elif self.document.root.find((*self.at, key)) is not None:
                text = editing.delete(text, (*self.at, key), file)
        return text


class CohortForm(PartForm):
    defaults = {"grader": "judge", "strictness": "strict", "repeats": 1, "min_pass_rate": Decimal(1)}

    cohort = forms.CharField(label=_("Name"))
    agent = forms.ChoiceField(label=_("Agent"))
    description = _MultilineField(label=_("What it protects"), required=False)
    grader = forms.ChoiceField(label=_("How its tests are checked"), choices=list(GRADER_LABELS.items()))
    strictness = _strictness()
    min_pass_rate = forms.DecimalField(
        label=_("Tests that must pass, in %"), min_value=Decimal("0.01"), max_value=100
    )
    repeats = _repeats()

    def read(self, name: str) -> Any:
        value = super().read(name)
        if name != "min_pass_rate":
            return value
        try:
            return f"{(Decimal(value) * 100).normalize():f}"
        except ArithmeticError:
            return ""

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        if "min_pass_rate" in changes:
            changes["min_pass_rate"] = float(changes["min_pass_rate"] / 100)
        return changes


class CaseForm(PartForm):
    """A form for one case. To add a case, `at` is the index after the last one."""

    field_of_key = {"input": "turn_0", "expect_tool": "expect", **PartForm.field_of_key}

    expect = _MultilineField(
        label=_("What is expected"),
        required=False,
        help_text=_(
            "For a judge, the right behaviour in plain words. Otherwise the words, or the tool's name. "
            "For an order, one tool on each line. For a procedure, its name, a dot and the step. "
            "For a handover: nothing, a rule's name, customer_request or agent_request."
        ),
    )
    article = forms.CharField(
        label=_("Article"),
        required=False,
        widget=forms.TextInput({"list": "case-articles", "autocomplete": "off"}),
        help_text=_(
            "Type a part of its title and choose it, or give its path. "
            "If a search must find nothing at all, leave this empty."
        ),
    )
    grader = forms.ChoiceField()
    expect_args = _MultilineField(
        label=_("What the tool must be given"),
        required=False,
        help_text=_("Only when one tool is checked. One on each line, such as amount: 1500"),
    )
    name = forms.CharField(
        label=_("Name"), required=False, help_text=_("By default, what the customer says.")
    )

    def __init__(
        self, data: QueryDict | None, document: Document, at: KeyPath, tools: Collection[str] = ()
    ) -> None:
        #: The grader of a case that names none.
        self.usual_grader = scalar_text(document, ("grader",)) or "judge"
        super().__init__(data, document, at, tools=tools)
        usual = _("%s (as in the test set)") % GRADER_LABELS.get(self.usual_grader, self.usual_grader)
        self.fields["grader"] = forms.ChoiceField(
            label=_("How it is checked"), required=False, choices=[("", usual), *GRADER_LABELS.items()]
        )
        for key in ("customer_ref", "now", "timezone", "language"):
            self.fields[key].widget.attrs["placeholder"] = scalar_text(document, (key,))
        self._turns = turns_of(document, at)
        self._turn_names = [f"turn_{n}" for n in range(min(len(self._turns) + SPARE_TURNS, MAX_TURNS))]
        for index, name in enumerate(self._turn_names):
            label = _("Message %d") % (index + 1) if index else _("The customer says")
            self.fields[name] = _MultilineField(label=label, required=False)
            self.initial[name] = "".join(self._turns[index : index + 1])

    @property
    def turns(self) -> list[forms.BoundField]:
        return [self[name] for name in self._turn_names[: len(self._turns) or 1]]

    @property
    def spare_turns(self) -> list[forms.BoundField]:
        return [self[name] for name in self._turn_names[len(self._turns) or 1 :]]

    @property
    def _expect_key(self) -> str:
        return "expect_tool" if scalar_text(self.document, (*self.at, "expect_tool")) else "expect"

    def read(self, name: str) -> Any:
        if name == "expect_args":
            given = self.document.get((*self.at, name))
            return editing.dump(given).strip() if isinstance(given, dict) and given else ""
        if name in ("expect", "article"):
            grader = scalar_text(self.document, (*self.at, "grader")) or self.usual_grader
            is_used = name == _field_for_expect(grader)
            return expected_text(self.document, (*self.at, self._expect_key)) if is_used else ""
        return super().read(name)

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        self._said = [data[name] for name in self._turn_names if data.get(name)]
        self._grader = data.get("grader") or self.usual_grader
        if not self._said:
            self.add_error("turn_0", _("Write what the customer says."))
        field = _field_for_expect(self._grader)
        self._expect = data.get(field, "")
        if self._grader not in NEED_NO_EXPECT and not self._expect:
            self.add_error(field, _("Say what is expected. Without it, there is nothing to check."))
        problems = Problems()
        arguments = parse_document("arguments.yaml", data.get("expect_args", ""), problems)
        self._arguments = arguments.data if arguments else {}
        if problems:
            self.add_error("expect_args", _("Write each on its own line: its name, a colon and its value."))
        elif self._arguments and self._grader not in TOOL_GRADERS:
            self.add_error("expect_args", _("Leave this empty unless a tool call is expected."))

    def changes(self) -> dict[str, Any]:
        not_keys = (*self._turn_names, "expect", "article")
        changes = {key: value for key, value in super().changes().items() if key not in not_keys}
        if self._expect != (self.initial["expect"] or self.initial["article"]):
            changes["expect"] = self._expect
        if "expect_args" in changes:
            changes["expect_args"] = self._arguments
        if self._expect_key == "expect_tool" and self._grader not in TOOL_GRADERS:
            changes |= {"expect": self._expect, "expect_tool": None}
        elif self._expect_key == "expect_tool" and "expect" in changes:
            changes["expect_tool"] = changes.pop("expect")
        if self._grader == "tool_order" and "expect" in changes:
            changes["expect"] = names_in(changes["expect"])
        elif self._grader != "tool_order" and isinstance(self.document.get((*self.at, "expect")), list):
            changes["expect"] = self._expect
        if self._said == self._turns:
            return changes
        return {"input": self._said[0] if len(self._said) == 1 else self._said, **changes}

    def apply(self) -> str:
        if isinstance(self.document.get(self.at), dict):
            return super().apply()
        text, file = self.document.text, self.document.file
        case = {key: value for key, value in _reordered(self.changes()) if value}
        if self.document.root.find(self.at) is None:
            return editing.append(text, self.at[:-1], case, file)
        return editing.set_value(text, self.at, case, file)


def _field_for_expect(grader: str) -> str:
    return "article" if grader in ARTICLE_GRADERS else "expect"


def _reordered(case: dict[str, Any]) -> list[tuple[str, Any]]:
    """The case's keys with `input` and `expect` first, which is how people write them."""
    return sorted(case.items(), key=lambda item: item[0] not in ("input", "expect"))


class SyntheticForm(PartForm):
    defaults = {"strictness": "strict", "repeats": 1, "max_turns": 6}

    name = forms.CharField(label=_("Name"), required=False, help_text=_("By default, the file's name."))
    agent = forms.ChoiceField(label=_("Agent"))
    builtin = forms.ChoiceField(
        label=_("The customer is"), required=False, choices=[("", _("As described below")), *PERSONAS.items()]
    )
    persona = _MultilineField(
        4,
        label=_("Description"),
        required=False,
        help_text=_("Who they are and how they write, or the path of a Markdown file that says so."),
    )
    adversarial = forms.BooleanField(
        label=_("They work against the goal, and are not told it"), required=False
    )
    goal = _MultilineField(
        label=_("Goal"),
        required=False,
        help_text=_("What must be true at the end. A built-in customer brings a goal, which this replaces."),
    )
    judge = _MultilineField(
        3,
        label=_("Marking guide"),
        required=False,
        help_text=_("More for the judge to check, or the path of a Markdown file."),
    )
    max_turns = forms.IntegerField(label=_("Most messages"), min_value=1, max_value=MAX_TURNS)
    strictness = _strictness()
    repeats = _repeats()

    def _key(self, usual: str, other: str) -> str:
        """Of two keys that mean the same, the one that the file uses."""
        return other if other in self.document.data else usual

    def read(self, name: str) -> Any:
        if name in ("builtin", "persona"):
            persona = scalar_text(self.document, (self._key("persona", "persona_file"),))
            is_builtin = persona.startswith(personas.PREFIX)
            holder = "builtin" if is_builtin else "persona"
            return persona.removeprefix(personas.PREFIX).strip() if name == holder else ""
        if name == "adversarial":
            return self.document.data.get(name) is True
        return super().read(self._key("agent", "path") if name == "agent" else name)

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if data.get("builtin"):
            if data.get("persona") and self._differs("persona"):
                self.add_error("persona", _("Choose “As described below” to use this, or leave it empty."))
            return
        if not data.get("persona"):
            self.add_error("persona", _("Describe the customer, or choose a built-in one."))
        if not data.get("goal"):
            self.add_error("goal", _("Give a goal. The judge checks the conversation against it."))

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        if "agent" in changes:
            changes[self._key("agent", "path")] = changes.pop("agent")
        if changes.pop("builtin", None) is not None or "persona" in changes:
            builtin = self.cleaned_data["builtin"]
            persona = f"{personas.PREFIX}{builtin}" if builtin else self.cleaned_data["persona"]
            changes |= {"persona": persona, "persona_file": None}
        return changes
