"""The form of each kind of step."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.languages import in_language
from agents_app.engine.procedures.schema import END, StepKind
from agents_app.procedures.editor.arguments import ArgumentField, parameters_of
from agents_app.procedures.editor.parts import (
    PartForm,
    ShownField,
    TemplateField,
    TextField,
    as_text,
    text_box,
)
from agents_app.procedures.editor.step_form import NEW_ROW, StepForm
from agents_app.procedures.editor.value_form import ValueForm
from agents_app.procedures.engine.outline import as_list, as_mapping, is_name

_ARGUMENT = "with-"


class CollectForm(StepForm):
    kind = "collect"

    def add_own_fields(self) -> None:
        written = list(as_mapping(self.written.get("collect")).items())
        by_key = {str(position): pair for position, pair in enumerate(written)}
        self.values = [
            ValueForm(self.posted, self.around, key, *by_key.get(key, ("", None)))
            for key in self.row_keys("values", max(len(written), 1))
        ]
        self.add_words(
            "ask",
            self.written.get("ask"),
            _("Exact question (optional)"),
            _("Leave it empty to let the agent ask in its own words."),
        )
        self.add(
            "instructions",
            TextField(
                label=_("Instructions for the agent (optional)"),
                help_text=_("How to get the values. The customer does not see this."),
                initial=self.written.get("instructions"),
                required=False,
                widget=text_box(),
            ),
        )
        tools = [as_text(name) for name in as_list(self.written.get("tools"))]
        self.add(
            "tools",
            forms.MultipleChoiceField(
                label=_("Tools that the agent may use at this step"),
                help_text=_("These are in addition to its own. The agent chooses what it sends them."),
                choices=[(name, name) for name in dict.fromkeys([*tools, *sorted(self.around.tools)])],
                initial=tools,
                required=False,
                widget=forms.CheckboxSelectMultiple,
            ),
        )

    @property
    def blank_value(self) -> ValueForm:
        return ValueForm(None, self.around, NEW_ROW)

    def rows(self) -> Iterator[PartForm]:
        yield from self.values
        yield from super().rows()

    def clean(self) -> None:
        self.check_words("ask")
        if not self.values:
            self.add_error(None, _("Add at least one value to ask for."))
        names = [row.typed("name") for row in self.values]
        for position, row in enumerate(self.values):
            if names[position] in names[:position] and not row.has_error("name"):
                row.add_error("name", _("This step already asks for a value of that name."))

    def _named_rows(self) -> dict[str, ValueForm]:
        """Each row by its typed name or, while that cannot be used, by its written one."""
        rows: dict[str, ValueForm] = {}
        for row in self.values:
            typed = row.typed("name")
            name = typed if row.is_bound and is_name(typed) and typed not in rows else row.written_name
            if name:
                rows.setdefault(name, row)
        return rows

    def own_keys(self) -> dict[str, Any]:
        return {
            "collect": {name: row.value() for name, row in self._named_rows().items()},
            **{key: self.typed(key) for key in ("ask", "instructions", "tools")},
        }

    def renamed_values(self) -> dict[str, str]:
        rows = self._named_rows().items()
        return {row.written_name: name for name, row in rows if row.written_name not in ("", name)}

    def written_with_new_names(self, written: dict[str, Any]) -> dict[str, Any]:
        renames = self.renamed_values()
        values = as_mapping(written.get("collect")).items()
        # A value that was removed gives way to one that has taken its name.
        kept = [(name, value) for name, value in values if name in renames or name not in renames.values()]
        return {**written, "collect": {renames.get(name, name): value for name, value in kept}}

    def field_at(self, path: KeyPath) -> str:
        row = self._named_rows().get(str(path[1])) if len(path) > 1 and path[0] == "collect" else None
        return row.field_at(path[2:]) if row else super().field_at(path)


class CallForm(StepForm):
    kind = "call"

    def add_own_fields(self) -> None:
        written = as_text(self.written.get("call"))
        tools = [(name, name) for name in sorted(self.around.tools)]
        if written and written not in self.around.tools:
            tools.append((written, _("%(tool)s (no such tool)") % {"tool": written}))
        required = {"required": _("Choose the tool to call.")}
        self.add_choice(
            "call", _("Tool"), [("", _("Choose a tool")), *tools], written, error_messages=required
        )
        self._add_arguments(self.typed("call"))
        who = {"": _("Nobody"), "customer": _("The customer"), "human": _("A member of staff")}
        self.add_choice(
            "confirm",
            _("Who must agree first"),
            who.items(),
            as_text(self.written.get("confirm")),
            required=False,
            help_text=_("The agent's settings and its policy can also ask for agreement."),
        )
        self.add_words(
            "summary",
            self.written.get("summary"),
            _("The words that they agree to (optional)"),
            _("Leave it empty to use the tool's own words."),
        )
        declined = as_text(self.written.get("if_declined"))
        targets = dict(self.around.targets(declined), **{END: _("The end, counted as completed")})
        choices = [("", _("The end, counted as declined")), *targets.items()]
        self.add_choice("if_declined", _("If they say no, go to"), choices, declined, required=False)

    def _add_arguments(self, name: str) -> None:
        """A written argument that the tool does not take is shown too, so that it can be cleared."""
        written = as_mapping(self.written.get("with")) if name == self.written.get("call") else {}
        self.tool = self.around.tools.get(name)
        parameters = parameters_of(self.tool) if self.tool else {}
        self.bound_parameters = [each for each in parameters if each in self.around.bound]
        for each in dict.fromkeys(
            [*(each for each in parameters if each not in self.around.bound), *written]
        ):
            self.add(_ARGUMENT + each, ArgumentField(each, parameters.get(each), written), "braces")

    @property
    def tools_own_words(self) -> str:
        summary = self.tool.summary if self.tool else None
        return in_language(summary, self.around.languages) if summary else ""

    @property
    def arguments(self) -> list[ShownField]:
        return [field for name, field in self.shown.items() if name.startswith(_ARGUMENT)]

    def _argument_fields(self) -> dict[str, ArgumentField]:
        return {name: field for name, field in self.fields.items() if isinstance(field, ArgumentField)}

    def suggest_arguments(self, values: list[str]) -> None:
        """For a tool that has just been chosen: fill each empty field that has the name of a value."""
        data = (self.posted or QueryDict()).copy()
        for name, field in self._argument_fields().items():
            suggested = f"{{{field.parameter}}}" if field.parameter in values else ""
            data[name] = data.get(name) or field.initial or suggested
        self.data = data
        self.full_clean()

    def clean(self) -> None:
        self.check_words("summary")

    def own_keys(self) -> dict[str, Any]:
        fields = self._argument_fields().items()
        return {
            "call": self.typed("call"),
            "with": {
                field.parameter: field.value_of(self.typed(name))
                for name, field in fields
                if self.typed(name)
            },
            **{key: self.typed(key) for key in ("confirm", "summary", "if_declined")},
        }

    def field_at(self, path: KeyPath) -> str:
        if path[:1] != ("with",):
            return super().field_at(path)
        name = f"{_ARGUMENT}{path[1]}" if len(path) > 1 else ""
        return name if name in self.fields else "call"


class SayForm(StepForm):
    kind = "say"

    def add_own_fields(self) -> None:
        self.add_words(
            "say", self.written.get("say"), _("Words"), _("The customer is sent exactly this."), rows=3
        )

    def clean(self) -> None:
        self.check_words("say", if_empty=_("Write what the customer is sent."))

    def own_keys(self) -> dict[str, Any]:
        return {"say": self.typed("say") or ""}


class HandOverForm(StepForm):
    kind = "hand_over"
    field_of_key = {"hand_over": "reason"}

    def add_own_fields(self) -> None:
        reason = TemplateField(
            label=_("What staff are told"),
            help_text=_("It appears on the ticket. The procedure ends here."),
            initial=as_mapping(self.written.get("hand_over")).get("reason"),
            error_messages={"required": _("Write why a person is needed.")},
            widget=text_box(),
        )
        self.add("reason", reason, "braces")

    def own_keys(self) -> dict[str, Any]:
        return {"hand_over": {"reason": self.typed("reason")}}


FORMS: dict[StepKind, type[StepForm]] = {
    form.kind: form for form in (CollectForm, CallForm, SayForm, HandOverForm)
}
