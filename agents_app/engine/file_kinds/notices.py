"""Checks a `messages` section against the workspace's languages, and puts its changes into sentences."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel

from agents_app.engine.config import Document
from agents_app.engine.file_kinds.sentences import field_changes
from agents_app.engine.languages import language_name
from agents_app.engine.languages.notices import Notice, completed, notice_text, untranslated


def warn_of_untranslated(
    document: Document, at: tuple[str, ...], messages: BaseModel, languages: Sequence[str]
) -> None:
    for key, warning in untranslated(messages, languages):
        document.warn((*at, *key), warning)


def notice_changes(
    before: BaseModel, after: BaseModel, labels: Mapping[str, str], languages: Sequence[str]
) -> Iterator[str]:
    """Sentences for two `messages` sections. `labels` has each notice's name in words."""
    pairs = {name: (getattr(before, name), notice) for name, notice in after}
    by_language = [name for name, pair in pairs.items() if any(isinstance(each, dict) for each in pair)]
    yield from field_changes(before, after, skip=by_language, labels=labels)
    for name in by_language:
        old, new = pairs[name]
        if new is None:
            yield f"{labels[name]}: no longer set."
        elif old != new:
            changes = list(_changes_by_language(name, labels[name], old, new, languages))
            yield from changes or [f"{labels[name]}: written differently, with the same words."]


def _changes_by_language(
    name: str, label: str, old: Notice | None, new: Notice, languages: Sequence[str]
) -> Iterator[str]:
    """Compares what a customer gets, which may be the standard words on either side."""
    written = [tag for notice in (new, old) if isinstance(notice, dict) for tag in notice]
    for tag in dict.fromkeys([*languages, *written]):
        was, now = (notice_text(completed(name, each or ""), [tag, *languages[:1]]) for each in (old, new))
        if not was:
            yield f"{label}, in {language_name(tag)}: set to “{now}”."
        elif was != now:
            yield f"{label}, in {language_name(tag)}: now “{now}”. It was “{was}”."
