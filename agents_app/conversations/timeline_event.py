"""One line of a conversation's timeline."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from audit_app.engine.gaps import Gap
from audit_app.engine.rows import Row
from audit_app.engine.steps import Check


@dataclass
class TimelineEvent:
    row: Row
    title: str
    icon: str = "info"
    tone: str = ""
    #: Words that someone wrote, and the style of their bubble.
    text: str = ""
    bubble: str = ""
    #: The language of a customer's words, if it is known.
    language: str = ""
    note: str = ""
    #: A label and JSON data, shown collapsed.
    data: tuple[str, Any] | None = None
    #: The buttons that a reply offered.
    choices: Sequence[dict[str, str]] = ()
    #: The articles that a reply cites, or that a result holds.
    articles: Sequence[dict[str, str]] = ()
    #: The `title` and `text` of each passage in a result.
    passages: Sequence[dict[str, str]] = ()
    #: A routine event, which is shown in small type.
    minor: bool = False
    #: Where the audit log has lost rows, just before this event and just after it.
    gaps_before: list[Gap] = field(default_factory=list)
    gaps_after: list[Gap] = field(default_factory=list)

    @property
    def findings(self) -> list[Check]:
        """The checks that did not simply allow the step, with the rule's code cut from each reason."""
        found = (check for check in self._checks if check.outcome != "allow")
        return [replace(check, reason=check.reason.removesuffix(f" ({check.code})")) for check in found]

    @property
    def passed(self) -> list[Check]:
        return [check for check in self._checks if check.outcome == "allow"]

    @property
    def _checks(self) -> Sequence[Check]:
        return () if self.row.damage == "damaged" else self.row.step.checks
