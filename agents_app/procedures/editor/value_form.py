"""One value that a step asks the customer for."""

from typing import Any

from django.utils.translation import gettext as _

from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.templates import REFERENCE
from agents_app.procedures.editor.parts import (
    NameField,
    PartForm,
    Surroundings,
    TextField,
    as_text,
    text_box,
    without_blanks,
)
from agents_app.procedures.engine.outline import as_list, as_mapping

#: The form's own name for a `choice` that has `options_from`.
_FROM_RESULT = "choice_from"
_BEFORE_LABEL = " = "
_SOURCE_FIELDS = {"from": "source", "id": "source_id", "label": "source_label"}


class ValueForm(PartForm):
    def __init__(
        self, data: Any, around: Surroundings, key: str, name: str = "", written: Any = None
    ) -> None:
        super().__init__(data, around, prefix=f"value-{key}")
        #: Tells this row from the others. It is the value's position in the file, unless the value is new.
        self.key = key
        self.written_name = name
        self._default_language = around.languages[0] if around.languages else "en"
        value = as_mapping(written)
        source = as_mapping(value.get("options_from"))
        types = {
            "text": _("Text"),
            "number": _("A number"),
            "date": _("A date"),
            "yes_no": _("Yes or no"),
            "choice": _("A fixed option"),
            _FROM_RESULT: _("An item of a result"),
        }
        written_type = _FROM_RESULT if source else as_text(value.get("type"))
        self.add("name", NameField(label=_("Name of the value"), initial=name))
        self.add_choice("type", _("Type"), types.items(), written_type if written_type in types else "text")
        self.add(
            "about",
            TextField(
                label=_("What it means (optional)"),
                initial=value.get("about"),
                required=False,
                widget=text_box(1),
            ),
        )
        self.add_words(
            "options",
            self._options_as_lines(as_list(value.get("options"))),
            _("Options"),
            _("One on each line. To give a button other words, write them after it: lost = I lost my card"),
            picker=None,
            rows=3,
        )
        self.add("source", TextField(label=_("The list"), initial=source.get("from"), required=False), "name")
        self.add(
            "source_id",
            TextField(label=_("The field that identifies an item"), initial=source.get("id"), required=False),
            "name",
        )
        self.add_words(
            "source_label",
            source.get("label"),
            _("The words on each button"),
            _("Put the item's fields in braces, as in {merchant} on {date}."),
            rows=1,
        )

    def _options_as_lines(self, options: list[Any]) -> str | dict[str, str]:
        """The default language's box lists every option. The others list those that they have words for."""
        lines: dict[str, list[str]] = {self._default_language: []}
        for option in (each if isinstance(each, dict) else {"id": each} for each in options):
            label = option.get("label")
            labels = label if isinstance(label, dict) else {self._default_language: label}
            for tag, words in {self._default_language: None, **labels}.items():
                parts = (" ".join(as_text(part).split()) for part in (option.get("id"), words))
                lines.setdefault(tag, []).append(_BEFORE_LABEL.join(filter(None, parts)))
        texts = {tag: "\n".join(each) for tag, each in lines.items()}
        return texts if len(texts) > 1 else texts[self._default_language]

    def _typed_options(self) -> dict[str, list[tuple[str, str]]]:
        """Each language's lines, as ids and labels."""
        typed = self.typed("options") or ""
        texts = {self._default_language: "", **(typed if isinstance(typed, dict) else {})}
        if isinstance(typed, str):
            texts[self._default_language] = typed
        return {
            tag: [_id_and_label(line) for line in text.split("\n") if line.strip()]
            for tag, text in texts.items()
        }

    def _options(self) -> list[Any]:
        by_language = self._typed_options()
        options: list[Any] = []
        for option_id, _label in by_language[self._default_language]:
            labels = without_blanks({tag: dict(pairs).get(option_id) for tag, pairs in by_language.items()})
            label = labels[self._default_language] if list(labels) == [self._default_language] else labels
            options.append({"id": option_id, "label": label} if label else option_id)
        return options

    def value(self) -> dict[str, Any]:
        kind = self.typed("type")
        source = {key: self.typed(name) for key, name in _SOURCE_FIELDS.items()}
        return without_blanks(
            {
                "type": "choice" if kind == _FROM_RESULT else kind,
                "about": self.typed("about"),
                "options": self._options() if kind == "choice" else None,
                "options_from": without_blanks(source) if kind == _FROM_RESULT else None,
            }
        )

    def clean(self) -> None:
        if self.typed("type") == "choice":
            self._check_options()
        elif self.typed("type") == _FROM_RESULT:
            if not REFERENCE.fullmatch(self.typed("source")):
                self.add_error("source", _("Choose a list that an earlier step's tool returns."))
            if not REFERENCE.fullmatch(self.typed("source_id")):
                self.add_error("source_id", _("Give the name of one field, such as id."))
            self.check_words("source_label", if_empty=_("Write the words that the customer sees."))

    def _check_options(self) -> None:
        by_language = self._typed_options()
        ids = [option_id for option_id, _label in by_language[self._default_language]]
        strays = [each for pairs in by_language.values() for each, _label in pairs if each not in ids]
        if not ids:
            self.add_error("options", _("Write the options, one on each line."))
        elif len({each.casefold() for each in ids}) < len(ids):
            self.add_error("options", _("One option is there twice."))
        elif strays:
            message = _(
                "“%(option)s” is not an option in the first box. Write the option, then = and its words."
            )
            self.add_error("options", message % {"option": strays[0]})

    def field_at(self, path: KeyPath) -> str:
        """The HTML name of the field that edits the key at `path` in the value."""
        key, inner = (*path, "", "")[:2]
        name = _SOURCE_FIELDS.get(str(inner), "source") if key == "options_from" else str(key)
        return self.add_prefix(name if name in self.fields else "name")


def _id_and_label(line: str) -> tuple[str, str]:
    option_id, _sign, label = line.partition(_BEFORE_LABEL)
    return option_id.strip(), label.strip()
