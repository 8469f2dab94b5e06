"""What an identifying tool says about the customer while it runs. The orchestrator acts on it afterwards."""

from dataclasses import dataclass, field

from agents_app.engine.identity.levels import LEVELS, Assurance
from agents_app.engine.inputs import InputError, check_id
from agents_app.engine.tools import ToolContext, ToolFailure


@dataclass(frozen=True, slots=True)
class Identified:
    customer_ref: str
    level: Assurance
    subject: str | None


@dataclass(frozen=True, slots=True)
class Failed:
    subject: str | None


@dataclass(frozen=True, slots=True)
class IdentifyingContext(ToolContext):
    """The context of a tool that has `identifies=True`."""

    #: It is copied once, when the call ends, so what a thread adds after a time-out is never read.
    claims: list[Identified | Failed] = field(default_factory=list, repr=False, compare=False)

    def identify(self, customer_ref: str, level: Assurance = "basic", *, subject: str | None = None) -> None:
        try:
            check_id("customer_ref", customer_ref)
        except InputError as error:
            raise ToolFailure(f"A tool called identify wrongly: {str(error).rstrip('.')}") from None
        if level not in LEVELS:
            raise ToolFailure("A tool called identify wrongly: level must be basic or strong")
        self.claims.append(Identified(customer_ref, level, _as_text(subject)))

    def identity_failed(self, subject: str | None = None) -> None:
        self.claims.append(Failed(_as_text(subject)))


def _as_text(subject: object) -> str | None:
    """A subject of another type, such as a number, must not keep an attempt from being counted."""
    return None if subject is None else str(subject)
