"""`ByLanguage[T]`: the type of a config value that is either one `T`, or a `T` for each language."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import Discriminator, Field, Tag, ValidatorFunctionWrapHandler, WrapValidator

from agents_app.engine.languages.tags import LanguageTag, closest
from agents_app.engine.languages.translations import versions

T = TypeVar("T")

#: The `format` of such a value in a JSON Schema. The first member of its `oneOf` is the schema of `T`.
BY_LANGUAGE_FORMAT = "by-language"
_ONE, _MAP = "(one value)", "(by language)"


def _each_language_once(written: dict[str, Any], validate: ValidatorFunctionWrapHandler) -> Any:
    by_tag = validate(written)
    if len(by_tag) < len(written):
        raise ValueError("has one language twice, in two spellings.")
    return by_tag


def _form_of(value: Any) -> str:
    return _MAP if isinstance(value, dict) else _ONE


ByLanguage = Annotated[
    Annotated[T, Tag(_ONE)]
    | Annotated[dict[LanguageTag, T], Field(min_length=1), WrapValidator(_each_language_once), Tag(_MAP)],
    Discriminator(_form_of),
    Field(json_schema_extra={"format": BY_LANGUAGE_FORMAT}),
]


def in_every_language(value: list[T] | dict[str, list[T]] | None) -> list[T]:
    """The items of every language's list, each once."""
    return list(dict.fromkeys(item for items in versions(value or []) for item in items))


def languages_lacking(value: object, languages: Sequence[str]) -> list[str]:
    """Those of a workspace's `languages` that have no wording. A plain value is in the default language."""
    by_tag = value if isinstance(value, dict) else dict.fromkeys(languages[:1], value)
    written = [tag for tag, wording in by_tag.items() if wording]
    return [tag for tag in languages if closest(tag, written) is None]
