"""The result of a merge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agents_app.engine.config.text import file_hash

Side = Literal["mine", "theirs"]


@dataclass(frozen=True)
class Clash:
    """One value or run of lines that the two sides changed differently. Empty text means absent."""

    base: str
    mine: str
    theirs: str
    #: The keys and item names that lead to it. Empty for lines of Markdown, and for a whole file.
    place: tuple[str, ...] = ()

    @property
    def mark(self) -> str:
        """A hash of their side, so that a person's choice applies only to the value that they were shown."""
        return file_hash(repr((self.place, self.base, self.theirs)))[:16]


@dataclass(frozen=True)
class Merged:
    """Both texts hold both sides' edits. They differ only in who wins the clashes."""

    mine: str
    theirs: str
    clashes: Sequence[Clash] = ()

    def text(self, prefer: Side = "mine") -> str:
        return self.mine if prefer == "mine" else self.theirs


def whole_clash(base: str, mine: str, theirs: str) -> Merged:
    """The result for a file that cannot be merged in parts, so that one side must be chosen."""
    return Merged(mine, theirs, [Clash(base, mine, theirs)])
