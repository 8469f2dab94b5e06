"""The form for `require_done`: each tool with its phrases, and what counts as promising a person."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from pydantic import ValidationError

from agents_app.engine.config import HUMAN
from agents_app.releases.language_fields import wording_field
from agents_app.releases.schema_fields import LinesField
from guardrails_app.engine.rules.require_done import BUILTIN, RequireDone, without_builtin


class ClaimsForm(forms.Form):
    """It has a tool and a phrases field for each tool of the rule, and an empty pair for one more."""

    def __init__(
        self, values: Mapping[str, Any], data: Any, *, context: Mapping[str, Any], languages: Sequence[str]
    ) -> None:
        super().__init__(data)
        self._context, self._languages = context, languages
        claims = values.get("claims")
        self._claims: dict[str, Any] = claims if isinstance(claims, dict) else {}
        self._tools = [*(tool for tool in self._claims if tool != HUMAN), ""]
        for row, tool in enumerate(self._tools):
            self._add_tool(row, tool)
        self._add_person(_as_lists(self._claims.get(HUMAN)))

    def _add_tool(self, row: int, tool: str) -> None:
        names = sorted({*self._context["tools"], tool} - {""})
        self.fields[f"tool_{row}"] = forms.ChoiceField(
            label=_("Tool") if tool else _("Add a tool"),
            choices=[
                ("", _("None: remove this one") if tool else _("Choose")),
                *zip(names, names, strict=True),
            ],
            initial=tool,
            required=False,
        )
        self._add_phrases(
            f"phrases_{row}",
            self._claims.get(tool),
            _("What a reply may say only after that tool has succeeded"),
            _("Short phrases, such as “card is frozen”, one on each line."),
        )

    def _add_person(self, written: Any) -> None:
        own = without_builtin(written)
        self.fields["builtin"] = forms.BooleanField(
            label=_("Open a ticket when a reply promises a person"),
            help_text=_("Recognised in English, Spanish, Portuguese, French, German and Hindi."),
            initial=own != written,
            required=False,
        )
        self._add_phrases("promises", own, _("Other phrases that open a ticket"), _("One on each line."))

    def _add_phrases(self, name: str, written: Any, label: str, help_text: str) -> None:
        field = self.fields[name] = wording_field(
            written, self._languages, partial(LinesField, required=False)
        )
        field.label, field.help_text = label, help_text

    def clean(self) -> None:
        chosen = [self.cleaned_data.get(f"tool_{row}") for row in range(len(self._tools))]
        for row, tool in enumerate(chosen):
            has_phrases = bool(self.cleaned_data.get(f"phrases_{row}"))
            if tool and tool in chosen[:row]:
                self.add_error(f"tool_{row}", _("This tool is already in the rule. Add the phrases there."))
            elif tool and not has_phrases:
                self.add_error(f"phrases_{row}", _("Give at least one phrase."))
            elif has_phrases and not tool and not self._tools[row]:
                self.add_error(f"tool_{row}", _("Choose the tool that these phrases are about."))
        if self.errors:
            return
        written = self.written({"claims": self._claims})
        if not written["claims"]:
            raise forms.ValidationError(_("Choose a tool, or have a promise of a person open a ticket."))
        try:
            RequireDone.model_validate(written, context=self._context)
        except ValidationError as error:
            for fault in error.errors():
                self.add_error(None, fault["msg"].removeprefix("Value error, "))

    def written(self, before: Mapping[str, Any]) -> dict[str, Any]:
        """The rule's parameters. Phrases that were not edited stay as the file spells them."""
        was = before.get("claims")
        was = was if isinstance(was, dict) else {}
        claims = {}
        for row, earlier_tool in enumerate(self._tools):
            if tool := self.cleaned_data[f"tool_{row}"]:
                is_edited = f"phrases_{row}" in self.changed_data
                claims[tool] = self.cleaned_data[f"phrases_{row}"] if is_edited else was[earlier_tool]
        is_edited = bool({"builtin", "promises"} & set(self.changed_data))
        if promises := self._promises() if is_edited else was.get(HUMAN):
            claims[HUMAN] = promises
        return {"claims": {tool: claims[tool] for tool in (*was, *claims) if tool in claims}}

    def _promises(self) -> Any:
        own = self.cleaned_data["promises"]
        if not self.cleaned_data["builtin"]:
            return own
        if not isinstance(own, dict):
            return [BUILTIN, *own] if own else BUILTIN
        first = next(iter(own))  # Under any one language, it turns the wording on for all of them.
        return {**own, first: [BUILTIN, *own[first]]}


def _as_lists(written: Any) -> Any:
    """Phrases as a valid rule has them, even if the file has one text or something else."""
    if isinstance(written, dict):
        return {tag: _as_lists(phrases) for tag, phrases in written.items()}
    if isinstance(written, list):
        return written
    return [written] if written else []
