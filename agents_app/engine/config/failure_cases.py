"""Finds and removes the cases in a cohort's file that were made from failures."""

from collections.abc import Collection

from agents_app.engine.config import editing
from agents_app.engine.config.document import parse_document
from agents_app.engine.config.problems import Problems
from agents_app.engine.config.text import is_config


def case_sources(text: str, file: str) -> list[str]:
    """Each case's `source` in order, and "" where it has none. Empty for a file that names none."""
    document = parse_document(file, text, Problems()) if is_config(file) and "source" in text else None
    cases = document.data.get("cases") if document else None
    if not isinstance(cases, list):
        return []
    return [str(case.get("source") or "") if isinstance(case, dict) else "" for case in cases]


def case_indexes(text: str, file: str, sources: Collection[str]) -> list[int]:
    """The indexes of the cases whose `source` is one of `sources`."""
    return [index for index, source in enumerate(case_sources(text, file)) if source in sources]


def without_cases(text: str, file: str, sources: Collection[str]) -> str:
    """The text without those cases. It is empty if none is left, or if they cannot be removed exactly."""
    places = case_indexes(text, file, sources)
    if not places:
        unreadable = parse_document(file, text, Problems()) is None
        return "" if unreadable and any(source in text for source in sources) else text
    if len(places) == len(case_sources(text, file)):
        return ""
    try:
        for index in reversed(places):
            text = editing.delete(text, ("cases", index), file)
    except editing.EditError:  # Another case refers to this one's text through an alias.
        return ""
    return text
