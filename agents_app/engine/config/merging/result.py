"""What a merge gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Side = Literal["mine", "theirs"]


@dataclass(frozen=True)
class Clash:
    """One value or run of lines that the two sides changed differently. Empty text means absent."""

    base: str
    mine: str
    theirs: str
    #: The keys and item names that lead to it. Empty for lines of Markdown, and for a whole file.
    place: tuple[str, ...] = ()


@dataclass(frozen=True)
class Merged:
    """Both texts hold both sides' edits. They differ only in who wins the clashes."""

    mine: str
    theirs: str
    clashes: Sequence[Clash] = ()

    def text(self, prefer: Side = "mine") -> str:
        return self.mine if prefer == "mine" else self.theirs


def whole_clash(base: str, mine: str, theirs: str) -> Merged:
    return Merged(mine, theirs, [Clash(base, mine, theirs)])
