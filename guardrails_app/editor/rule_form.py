"""The form for one rule's parameters: a `SchemaForm` that also has fields for topics and languages.

The rule's action has a form of its own, since it stands beside the parameters in a file.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from django import forms
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _

from agents_app.engine.languages.by_language import BY_LANGUAGE_FORMAT
from agents_app.releases.language_fields import wording_field
from agents_app.releases.schema_fields import DataField
from agents_app.releases.schema_form import SchemaForm
from guardrails_app.action_labels import ACTION_LABELS
from guardrails_app.editor.language_fields import PairsByLanguageField
from guardrails_app.engine.topics import TOPICS


def _in_one_language(spec: Any) -> Mapping[str, Any] | None:
    """If the schema is that of a `ByLanguage` value, the schema of one language's part."""
    is_by_language = isinstance(spec, Mapping) and spec.get("format") == BY_LANGUAGE_FORMAT
    return spec["oneOf"][0] if is_by_language else None


class SingleValueField(DataField):
    """A number, true, false or a text. Quotes make a text of what would be read as one of the others."""

    def text(self, value: Any) -> str:
        if value is None or (isinstance(value, str) and self.to_python(value) == value):
            return value or ""
        return json.dumps(value, ensure_ascii=False)

    def to_python(self, value: Any) -> Any:
        text = str(value or "").strip()
        try:
            read = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except (ValueError, RecursionError):
            return text or None
        return read if isinstance(read, str | int | float) else text


class RuleForm(SchemaForm):
    def __init__(self, *arguments: Any, languages: Sequence[str] = (), **options: Any) -> None:
        self._languages = languages
        super().__init__(*arguments, **options)

    def _field(self, name: str, spec: Mapping[str, Any], value: Any) -> forms.Field:
        plain_field = partial(super()._field, name)
        if spec.get("format") == "single-value":
            return SingleValueField(initial=SingleValueField().text(value))
        if one := _in_one_language(spec):
            return wording_field(value, self._languages, partial(plain_field, one, None))
        if one := _in_one_language(spec.get("additionalProperties")):
            pairs = value if isinstance(value, dict) else {}
            spec = {**spec, "additionalProperties": one}
            if len(self._languages) > 1 or any(isinstance(wording, dict) for wording in pairs.values()):
                return PairsByLanguageField(pairs, self._languages, partial(plain_field, spec, None))
        return plain_field(spec, value)

    def list_field(self, name: str, items: Mapping[str, Any], values: list[Any]) -> forms.Field | None:
        if items.get("$ref", "").endswith("/Topic"):
            return TopicsField(initial=values)
        return super().list_field(name, items, values)


class ActionForm(forms.Form):
    """What follows when the rule is broken. The prefix keeps it apart from a parameter named `action`."""

    prefix = "entry"

    def __init__(self, data: Any, *, offered: Sequence[str], written: Any, fallback: str) -> None:
        self._written = written
        # A form that was opened before the rule had this field must not remove the action.
        super().__init__(data if data is not None and self.add_prefix("action") in data else None)
        default = _("As the policy says: %s") % ACTION_LABELS[fallback]
        choices = {"": default, **{action: ACTION_LABELS[action] for action in offered}}
        if written is not None:
            choices.setdefault(str(written), ACTION_LABELS.get(str(written), str(written)))
        about_retry = _(
            "An agent that tries again is told what was wrong. After two retries in a turn, "
            "the policy's own setting applies."
        )
        if len(choices) > 1:
            self.fields["action"] = forms.ChoiceField(
                label=_("If this rule is broken"),
                help_text=about_retry if "retry" in offered else "",
                choices=choices,
                initial=written,
                required=False,
            )

    @property
    def action(self) -> Any:
        """The action to write, or None for the policy's."""
        if self.is_valid() and self.has_changed():
            return self.cleaned_data["action"] or None
        return self._written


def _entries(topics: Any) -> list[Any]:
    """The topics as a file has them: a built-in topic as its name, and any other with its description."""
    entries = []
    for topic in topics if isinstance(topics, list) else []:
        name = topic.get("name") if isinstance(topic, dict) else topic
        given = topic.get("description") if isinstance(topic, dict) else None
        builtin = TOPICS.get(str(name))
        usual = builtin is not None and given in (None, builtin.description)
        entries.append(name if usual else {"name": str(name or ""), "description": str(given or "").strip()})
    return entries


class TopicsWidget(forms.Widget):
    template_name = "guardrails_app/editor/topics.html"
    use_fieldset = True

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        entries = _entries(value)
        return {
            **super().get_context(name, value, attrs),
            "builtin": [
                (key, key.replace("_", " "), each.description, key in entries) for key, each in TOPICS.items()
            ],
            "own": [*(entry for entry in entries if isinstance(entry, dict)), {}],
        }

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[Any]:
        def given(key: str) -> Iterable[str]:
            return data.getlist(key) if isinstance(data, MultiValueDict) else ()

        own = zip(given(f"{name}_name"), given(f"{name}_description"), strict=False)
        return [
            *given(name),
            *(
                {"name": "_".join(title.split()), "description": text.replace("\r\n", "\n").strip()}
                for title, text in own
                if title.strip() or text.strip()
            ),
        ]

    def use_required_attribute(self, initial: Any) -> bool:
        return False


class TopicsField(forms.Field):
    widget = TopicsWidget

    def to_python(self, value: Any) -> list[Any]:
        def name(entry: Any) -> str:
            return str(entry["name"] if isinstance(entry, dict) else entry)

        before, entries = [name(entry) for entry in _entries(self.initial)], _entries(value)
        if any(isinstance(entry, dict) and not all(entry.values()) for entry in entries):
            raise forms.ValidationError(_("Give each topic of your own both a name and a description."))
        if len(set(map(name, entries))) < len(entries):
            raise forms.ValidationError(_("A topic is given twice. To reword a built-in one, untick it."))
        # Existing topics keep their order, and new ones go last.
        position = {known: before.index(known) for known in before}
        return sorted(entries, key=lambda entry: position.get(name(entry), len(before)))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return sorted(map(str, _entries(initial))) != sorted(map(str, _entries(data)))
