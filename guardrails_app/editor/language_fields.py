"""A form field that shows a rule's named phrases as one box for each language."""

from typing import Any

from agents_app.releases.language_fields import ByLanguageField


class PairsByLanguageField(ByLanguageField):
    """Edits a mapping whose values are `ByLanguage`. Each language's box has `name: phrase` lines."""

    def _split(self, written: Any) -> dict[str, Any]:
        boxes: dict[str, dict[str, Any]] = {}
        for name, wording in written.items():
            for tag, phrases in self._by_language(wording).items():
                boxes.setdefault(tag, {})[name] = phrases
        return boxes

    def _join(self, filled: dict[str, Any]) -> Any:
        by_name: dict[str, dict[str, Any]] = {}
        for tag, pairs in filled.items():
            for name, phrases in pairs.items():
                by_name.setdefault(name, {})[tag] = phrases
        return {name: self._as_written(each, self._written.get(name)) for name, each in by_name.items()}
