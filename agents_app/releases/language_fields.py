"""Form fields that show some wording as one box for each language."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django import forms

from agents_app.engine.config import Problems, Workspace
from agents_app.engine.config.layout import SETTINGS_FILE
from agents_app.engine.languages import LanguageTag, language_name


def workspace_languages(workspace: Workspace) -> list[str]:
    """The `languages` of a draft's zolva.yaml. Empty if it has none, or has errors."""
    path = workspace.find(SETTINGS_FILE)
    document = workspace.document(path, Problems()) if path else None
    languages: list[str] | None = document.validate(list[LanguageTag], ("languages",)) if document else None
    return languages or []


class LanguageBoxes(forms.Widget):
    template_name = "releases/language_boxes.html"
    use_fieldset = True

    def __init__(self, boxes: Mapping[str, forms.Field]) -> None:
        super().__init__()
        self._boxes = boxes

    def _names(self, name: str) -> dict[str, str]:
        """The first box has the field's own name, as it does when there is only one language."""
        return {tag: f"{name}__{tag}" if index else name for index, tag in enumerate(self._boxes)}

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        boxes = []
        for tag, box_name in self._names(name).items():
            box = self._boxes[tag]
            text = box.prepare_value((value or {}).get(tag))
            boxes.append(
                (language_name(tag), box.widget.render(box_name, text, {"lang": tag, "dir": "auto"}))
            )
        return {**super().get_context(name, value, attrs), "boxes": boxes}

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> dict[str, Any]:
        return {tag: data.get(box_name) for tag, box_name in self._names(name).items()}

    def use_required_attribute(self, initial: Any) -> bool:
        return False


class ByLanguageField(forms.Field):
    """Edits a `ByLanguage` value. A plain value is in the default language, and stays plain while it can."""

    def __init__(self, written: Any, languages: Sequence[str], new_box: Callable[[], forms.Field]) -> None:
        self._written = written
        self._default = languages[0] if languages else "en"
        initial = self._split(written)
        self._boxes = {tag: new_box() for tag in (*languages, *initial)}
        help_text = new_box().help_text
        super().__init__(
            initial=initial, widget=LanguageBoxes(self._boxes), help_text=help_text, required=False
        )

    def _split(self, written: Any) -> dict[str, Any]:
        """What each language's box shows."""
        return self._by_language(written)

    def _join(self, filled: dict[str, Any]) -> Any:
        """The value to write, from the boxes that are filled in."""
        return self._as_written(filled, self._written)

    def _by_language(self, written: Any) -> dict[str, Any]:
        if isinstance(written, dict):
            return written
        return {self._default: written} if written else {}

    def _as_written(self, filled: dict[str, Any], before: Any) -> Any:
        if not isinstance(before, dict):
            return filled[self._default] if list(filled) == [self._default] else filled
        return {tag: filled[tag] for tag in (*before, *filled) if tag in filled}

    def to_python(self, value: Any) -> Any:
        typed = {tag: box.to_python(value.get(tag)) for tag, box in self._boxes.items()}
        filled = {tag: wording for tag, wording in typed.items() if wording}
        return self._join(filled) if filled else None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return any(box.has_changed(initial.get(tag), data.get(tag)) for tag, box in self._boxes.items())


def wording_field(written: Any, languages: Sequence[str], new_box: Callable[[], forms.Field]) -> forms.Field:
    """One box for each language, or a single box if neither the workspace nor the value has several."""
    if len(languages) > 1 or (isinstance(written, dict) and written):
        return ByLanguageField(written, languages, new_box)
    box = new_box()
    box.initial = written
    return box
