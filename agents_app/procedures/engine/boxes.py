"""The inside of a diagram's box: its lines of text, its icons and its rows of exits."""

from dataclasses import dataclass, field

from agents_app.procedures.engine.graph import Node, Paragraph, TextStyle
from agents_app.procedures.engine.wrapping import width_of, wrap

BOX_WIDTH = 204
_PADDING = 10
_ICON_ROOM = 18
_LINE_HEIGHT = 16
_PILL_HEIGHT = 26
#: For each style: its font size in diagram.css, with an allowance for bold, and its most lines.
_TYPE: dict[TextStyle, tuple[float, int]] = {
    "kind": (11, 2),
    "title": (14.8, 3),
    "body": (12, 4),
    "confirm": (12.5, 2),
    "mark": (12.5, 2),
    "note": (11, 3),
    "exit": (11, 4),
    "problem": (12.5, 2),
}


@dataclass(frozen=True)
class Line:
    text: str
    style: TextStyle
    x: int
    #: Of the text's baseline.
    y: int
    icon: str = ""


@dataclass
class Box:
    """A node with its size. All that is inside it is measured from its top left corner."""

    node: Node
    width: int = BOX_WIDTH
    height: int = 0
    x: int = 0
    y: int = 0
    lines: list[Line] = field(default_factory=list)
    #: The top of each exit's row.
    dividers: list[int] = field(default_factory=list)
    #: The middle of each exit's row, which is where its arrow starts.
    ports: list[int] = field(default_factory=list)

    @property
    def centre(self) -> int:
        return self.x + self.width // 2

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def end_ports(self) -> list[int]:
        return [port for each, port in zip(self.node.exits, self.ports, strict=True) if each.ends]


def box_for(node: Node) -> Box:
    if node.is_pill:
        return _pill(node)
    box = Box(node, height=_PADDING - 2)
    for paragraph in node.paragraphs:
        _add_lines(box, paragraph)
        box.height += 2
    box.height += _PADDING - 4
    for each in node.exits:
        top = box.height
        box.height += 5
        _add_lines(box, Paragraph(each.label, "exit"))
        box.height += 5
        box.dividers.append(top)
        box.ports.append((top + box.height) // 2)
    return box


def _pill(node: Node) -> Box:
    font_size, _ = _TYPE["mark"]
    [text] = wrap(node.paragraphs[0].text, BOX_WIDTH - 4 * _PADDING, font_size, 1)
    half = round(width_of(text, font_size) / 2) + 2 * _PADDING
    return Box(node, 2 * half, _PILL_HEIGHT, lines=[Line(text, "mark", half, 17)])


def _add_lines(box: Box, paragraph: Paragraph) -> None:
    font_size, max_lines = _TYPE[paragraph.style]
    x = _PADDING + (_ICON_ROOM if paragraph.icon else 0)
    for index, text in enumerate(wrap(paragraph.text, BOX_WIDTH - _PADDING - x, font_size, max_lines)):
        box.lines.append(Line(text, paragraph.style, x, box.height + 12, "" if index else paragraph.icon))
        box.height += _LINE_HEIGHT
