"""A reply's choices as a WhatsApp interactive message: reply buttons for up to three, and else a list."""

import re
from collections.abc import Sequence
from typing import Any

from agents_app.engine.channels.base import Part
from agents_app.engine.channels.splitting import beginning, length, split
from agents_app.engine.choices import Choice
from agents_app.engine.languages import in_language

#: WhatsApp's limits.
MAX_BUTTONS = 3
BODY_CHARS = 1024
BUTTON_TITLE_CHARS = 20
ROW_TITLE_CHARS = 24
ROW_DESCRIPTION_CHARS = 72

#: The button that opens a list, and the title that its section must have.
#: The English is the original. The others are model-translated.
_OPEN_LIST: str | dict[str, str] = {
    "en": "Choose",
    "es": "Elegir",
    "pt": "Escolher",
    "fr": "Choisir",
    "de": "Auswählen",
    "hi": "चुनें",
}
#: A title may hold no formatting.
_FORMATTING = re.compile(r"[*_~`]")


def parts(text: str, choices: Sequence[Choice], max_chars: int) -> list[Part]:
    """Only the end of a long text goes with the buttons. Labels that do not fit are added to it in full."""
    if not _labels_fit(choices):
        text = "\n".join([f"{text}\n", *_numbered(choices)])
    body = split(text, BODY_CHARS)[-1]
    before = text[: text.rindex(body)].rstrip()
    return [*map(Part, split(before, max_chars)), Part(body, tuple(choices))]


def interactive(body: str, choices: Sequence[Choice], languages: Sequence[str]) -> dict[str, Any]:
    """The `interactive` object of the last of `parts`."""
    titles = _titles(choices)
    items = [{"id": choice.id, "title": title} for choice, title in zip(choices, titles, strict=True)]
    if len(choices) <= MAX_BUTTONS:
        buttons = [{"type": "reply", "reply": item} for item in items]
        return {"type": "button", "body": {"text": body}, "action": {"buttons": buttons}}
    for item, choice in zip(items, choices, strict=True):
        if item["title"].endswith("…"):
            item["description"] = _shortened(choice.label, ROW_DESCRIPTION_CHARS)
    opener = in_language(_OPEN_LIST, languages)
    action = {"button": opener, "sections": [{"title": opener, "rows": items}]}
    return {"type": "list", "body": {"text": body}, "action": action}


def _title_chars(choices: Sequence[Choice]) -> int:
    return BUTTON_TITLE_CHARS if len(choices) <= MAX_BUTTONS else ROW_TITLE_CHARS


def _labels_fit(choices: Sequence[Choice]) -> bool:
    """Whether each label can be a title as it is. No two titles may be the same."""
    labels = {choice.label for choice in choices}
    limit = _title_chars(choices)
    return len(labels) == len(choices) and all(
        label and _shortened(label, limit) == label for label in labels
    )


def _titles(choices: Sequence[Choice]) -> list[str]:
    if _labels_fit(choices):
        return [choice.label for choice in choices]
    return [_shortened(line, _title_chars(choices)) for line in _numbered(choices)]


def _numbered(choices: Sequence[Choice]) -> list[str]:
    return [f"{number}. {choice.label}" for number, choice in enumerate(choices, 1)]


def _shortened(label: str, limit: int) -> str:
    plain = " ".join(_FORMATTING.sub(" ", label).split())
    return plain if length(plain) <= limit else f"{beginning(plain, limit - 1).rstrip()}…"
