"""Choices: the buttons that a reply offers."""

from dataclasses import dataclass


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
