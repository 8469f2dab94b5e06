"""Language tags (BCP 47), such as `es` and `pt-BR`."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Annotated

from babel import Locale
from pydantic import AfterValidator

_TAG = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{1,8}){0,6}")


def check_tag(tag: str) -> str:
    """The tag in its usual spelling: `pt_br` becomes `pt-BR`. Raises `ValueError` if it names no language."""
    spelling = tag.strip().lower().replace("_", "-")
    language, *subtags = spelling.split("-")
    if not _TAG.fullmatch(spelling) or language not in Locale("en").languages:
        raise ValueError("must be a language tag, such as en, hi or pt-BR.")
    # A region is written in capitals, and a script with one capital.
    cases = {2: str.upper, 4: str.title}
    return "-".join([language, *(cases.get(len(part), str)(part) for part in subtags)])


LanguageTag = Annotated[str, AfterValidator(check_tag)]


def essential_tag(tag: str) -> str:
    """The tag with only its language, script and region. The rest is free text, which may be personal."""
    english = Locale("en")
    language, *subtags = tag.split("-")
    known = takewhile(lambda part: part in english.scripts or part in english.territories, subtags[:2])
    return "-".join([language, *known])


def base_language(tag: str) -> str:
    """`pt` for `pt-BR`."""
    return tag.partition("-")[0]


def closest(wanted: str, available: Iterable[str]) -> str | None:
    """`wanted` if it is available, else the same language with no region, else any variant of it."""
    base = base_language(wanted)
    variants = [tag for tag in available if base_language(tag) == base]
    return next((tag for tag in (wanted, base, *variants) if tag in variants), None)


def all_languages() -> list[str]:
    """The languages that have a two-letter tag, which are the widely written ones."""
    return [tag for tag in map(str, Locale("en").languages) if len(tag) == 2]


def language_name(tag: str) -> str:
    """The name in English: "Spanish" for `es`, and "Portuguese (Brazil)" for `pt-BR`."""
    english = Locale("en")
    language, *subtags = tag.split("-")
    details = [name for part in subtags if (name := english.scripts.get(part, english.territories.get(part)))]
    name = english.languages.get(language, language)
    return f"{name} ({', '.join(details)})" if details else str(name)
