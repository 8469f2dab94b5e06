"""What a diagram shows, before anything has a position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

TextStyle = Literal["kind", "title", "body", "confirm", "mark", "note", "exit", "problem"]


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: TextStyle = "body"
    #: The name of a console icon, which is drawn before the text.
    icon: str = ""


@dataclass(frozen=True)
class Exit:
    """A way out of a node that depends on something. It is a row at the foot of the node's box."""

    label: str
    #: A node's key. With None, the row has no arrow.
    target: str | None = None
    #: Whether the flow stops here. The row then has an end mark in place of an arrow.
    ends: bool = False
    is_dashed: bool = False


@dataclass(frozen=True)
class Node:
    key: str
    paragraphs: Sequence[Paragraph]
    exits: Sequence[Exit] = ()
    #: The key of the node that follows if no exit applies. Its arrow leaves the bottom of the box.
    onward: str | None = None
    #: A pill is a small rounded box with one word in it.
    is_pill: bool = False
    css_class: str = ""
    url: str = ""
    #: The node in full sentences, for a tooltip and for a screen reader.
    description: str = ""

    @property
    def targets(self) -> list[str]:
        """The keys of the nodes that this one leads to, the onward one first."""
        return [key for key in (self.onward, *(each.target for each in self.exits)) if key is not None]
