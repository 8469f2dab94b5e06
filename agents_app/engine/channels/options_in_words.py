"""Writes a reply's choices into its text, for a message that cannot have buttons."""

import re
from collections.abc import Sequence

from agents_app.engine.choices import Choice, is_confirmation


def with_options(text: str, choices: Sequence[Choice]) -> str:
    """Add a line for each option, unless the text names them all. A confirmation needs none."""
    if is_confirmation(choices) or all(_names(text, choice.label) for choice in choices):
        return text
    return "\n".join([f"{text}\n", *(f"- {choice.label}" for choice in choices)])


def _names(text: str, label: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(label)}(?!\w)", text) is not None
