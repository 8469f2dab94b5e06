"""Chooses the wording of a notice, from the bank's own and the standard translations."""

from collections.abc import Iterable, Iterator, Sequence

from agents_app.engine.languages.standard_notices import STANDARD_NOTICES
from agents_app.engine.languages.tags import closest, language_name
from agents_app.engine.languages.translations import in_language

#: One text for every customer, or a text for each language.
Notice = str | dict[str, str]

_BY_ENGLISH_TEXT = {texts["en"]: texts for texts in STANDARD_NOTICES.values()}


def standard_text(name: str) -> str:
    """The default of the notice with this name, which is its English."""
    return STANDARD_NOTICES[name]["en"]


def completed(name: str, notice: Notice) -> Notice:
    """The notice, with the standard text for each language that its map lacks.

    A bank's single text stays as it is: it may say something, such as a phone number, that ours does not.
    """
    if isinstance(notice, str):
        return notice
    lacking = {tag: text for tag, text in STANDARD_NOTICES[name].items() if not closest(tag, notice)}
    return {**notice, **lacking}


def notice_text(notice: Notice, preferred: Iterable[str]) -> str:
    """A `completed` notice in the first of the `preferred` languages that it has."""
    return in_language(_with_translations(notice), preferred)


def _with_translations(notice: Notice) -> Notice:
    return _BY_ENGLISH_TEXT.get(notice, notice) if isinstance(notice, str) else notice


def untranslated(
    notices: Iterable[tuple[str, Notice | None]], languages: Sequence[str]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Warnings, each with its key, of the notices that a customer would get in another language."""
    unshipped: dict[str, list[str]] = {}
    for name, notice in notices:
        if notice is None:
            continue
        texts = _with_translations(completed(name, notice))
        if isinstance(texts, dict):
            for tag in languages:
                if not closest(tag, texts):
                    unshipped.setdefault(tag, []).append(f'"{name}"')
        elif others := [language_name(tag) for tag in languages if not closest(tag, languages[:1])]:
            yield (
                (name,),
                f'The notice "{name}" is one text, so it is also sent to customers who write in '
                f"{' or '.join(others)}. Give it a text for each language.",
            )
    for tag, names in unshipped.items():
        yield (
            (),
            f"These notices have no wording in {language_name(tag)}, and will be sent in another language: "
            f'{", ".join(names)}. Add "{tag}" to each, under "messages".',
        )
