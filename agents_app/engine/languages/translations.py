"""Config values that are either one value for every language, or a map by language tag."""

from collections.abc import Iterable
from typing import TypeVar

from agents_app.engine.languages.tags import closest

T = TypeVar("T")


def in_language(value: T | dict[str, T], preferred: Iterable[str]) -> T:
    """The version in the first of the `preferred` languages that has one, else the first version."""
    if not isinstance(value, dict):
        return value
    tag = next(filter(None, (closest(language, value) for language in preferred)), None)
    return value[tag] if tag else next(iter(value.values()))


def versions(value: T | dict[str, T]) -> list[T]:
    """The value in every language."""
    return list(value.values()) if isinstance(value, dict) else [value]
