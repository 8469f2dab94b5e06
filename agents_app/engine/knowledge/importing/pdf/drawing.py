"""What a page draws, and where: text, straight lines and pictures."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Span:
    """Text on one baseline. Lengths are in points, and `y` grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    #: How many spans the page drew before this one.
    order: int


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True)
class Drawing:
    page: Box
    spans: list[Span] = field(default_factory=list)
    #: Text that is not painted. Over a scan, it is the result of text recognition.
    invisible: list[Span] = field(default_factory=list)
    #: The outline of each painted shape, line or rectangle.
    shapes: list[Box] = field(default_factory=list)
    #: The share of the page that pictures cover.
    pictured: float = 0
    #: Text that is turned or slanted, such as a watermark.
    slanted: str = ""
    #: Whether it has form fields or comments, whose text is not part of the page.
    has_annotations: bool = False
