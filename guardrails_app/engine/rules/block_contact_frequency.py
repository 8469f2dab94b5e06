from datetime import timedelta
from pathlib import PurePosixPath
from typing import Self

from pydantic import Field, ValidationInfo, field_validator

from agents_app.engine.config import Count, Number, Text
from guardrails_app.engine.contacts import Cap
from guardrails_app.engine.rule import AppliesTo, Rule, SectionName, Subject, counted

#: A reply counts as a new contact if there has been no reply for this long.
NEW_CONTACT_AFTER = timedelta(hours=24)


def describe_cap(cap: Cap) -> str:
    hours = cap.window / timedelta(hours=1)
    span = counted(hours / 24, "day") if hours > 24 and hours % 24 == 0 else counted(hours, "hour")
    noun = "outreach message" if cap.outreach_only else "contact"
    return f"{counted(cap.limit, noun)} in {span}"


class BlockContactFrequency(Rule):
    """A cap on how often one customer is contacted, across conversations and channels."""

    key = "block_contact_frequency"
    title = "Cap contacts"
    violation = "The customer had reached the contact cap"

    max_contacts: Count = Field(ge=1, title="Most contacts")
    window_hours: Number = Field(
        gt=0, le=24 * 3660, title="Within hours", description="A rolling period. 168 hours is a week."
    )
    applies_to: AppliesTo = Field(
        default="all", title="Applies to", description="All contact, or only contact that the bank starts."
    )
    ledger: Text | None = Field(
        default=None,
        title="Ledger file",
        description="A SQLite file in the workspace, for embedded use. The server counts in its database.",
    )

    @field_validator("ledger")
    @classmethod
    def _inside_the_workspace(cls, ledger: str | None, info: ValidationInfo) -> str | None:
        if ledger is not None and (info.context or {}).get("in_workspace"):
            path = PurePosixPath(ledger.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts or ":" in ledger or not path.name:
                raise ValueError("The ledger must be a file inside the workspace, such as contacts.sqlite")
        return ledger

    @property
    def cap(self) -> Cap:
        return Cap(self.max_contacts, timedelta(hours=self.window_hours), self.applies_to == "outreach")

    def covers(self, earlier: Self) -> bool:
        as_few = self.max_contacts <= earlier.max_contacts and self.window_hours >= earlier.window_hours
        return as_few and self.applies_to in ("all", earlier.applies_to)

    def sentence(self, section: SectionName) -> str:
        return f"A customer gets at most {describe_cap(self.cap)}."

    def check(self, subject: Subject) -> None:
        """Does nothing. `Guardrails` checks caps last, so that a blocked reply is not counted."""
