"""A conversation's language, and config that is written once for each language."""

from agents_app.engine.languages.by_language import ByLanguage, in_every_language, languages_lacking
from agents_app.engine.languages.tags import LanguageTag, base_language, check_tag, closest, language_name
from agents_app.engine.languages.translations import in_language, versions

__all__ = [
    "ByLanguage",
    "LanguageTag",
    "base_language",
    "check_tag",
    "closest",
    "in_every_language",
    "in_language",
    "language_name",
    "languages_lacking",
    "versions",
]
