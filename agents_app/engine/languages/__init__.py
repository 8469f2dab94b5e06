"""A conversation's language, and config that is written once for each language."""

from agents_app.engine.languages.tags import LanguageTag, base_language, check_tag, closest, language_name
from agents_app.engine.languages.translations import in_language, versions

__all__ = [
    "LanguageTag",
    "base_language",
    "check_tag",
    "closest",
    "in_language",
    "language_name",
    "versions",
]
