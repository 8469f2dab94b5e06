"""Choices: the buttons that a reply offers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from agents_app.engine.inputs import InputError

_CONFIRMATION_ID = re.compile(r"(?:yes|no)-[0-9a-f]{32}")
_OPTION_ID = re.compile(r"[0-9a-f]{20}")


@dataclass(frozen=True, slots=True)
class Choice:
    """One answer that a customer can give with a button. Read its fields as attributes or as keys."""

    #: Send this as `choice` with the next message. It is valid for this one question.
    id: str
    #: The button's text, in the conversation's language.
    label: str

    def __getitem__(self, key: str) -> str:
        return self.as_data()[key]

    def as_data(self) -> dict[str, str]:
        return {"id": self.id, "label": self.label}


def choices_from(data: Iterable[Mapping[str, str]]) -> tuple[Choice, ...]:
    return tuple(Choice(each["id"], each["label"]) for each in data)


def is_choice_id(value: object) -> bool:
    """Whether it has the form of one of our ids. A gateway or another system may have buttons of its own."""
    return isinstance(value, str) and bool(_CONFIRMATION_ID.fullmatch(value) or _OPTION_ID.fullmatch(value))


def check_choice(value: object) -> str | None:
    """A message's `choice`, if any. A label in its place is refused, since it would cancel the question."""
    if value is None:
        return None
    if not is_choice_id(value):
        raise InputError("choice must be the id of one of a reply's choices. Send anything else as text.")
    return str(value)


def is_confirmation(choices: Sequence[Choice]) -> bool:
    """Whether these are a confirmation's yes and no, and not a procedure's options."""
    return bool(choices and _CONFIRMATION_ID.fullmatch(choices[0].id))
