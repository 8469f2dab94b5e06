"""Positions a diagram's boxes, and routes its arrows around them.

An arrow runs up or down in a lane, which is in the gutter to the right of a column. It runs sideways in a
track, which is in the gap above a row. Gutters and gaps hold no boxes, and grow to fit their lanes and
tracks. Arrows share a lane or a track only if they lead to the same node.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal

from agents_app.procedures.engine.boxes import BOX_WIDTH, Box, box_for
from agents_app.procedures.engine.graph import Node
from agents_app.procedures.engine.grid import Cell, place

Point = tuple[int, int]

_MARGIN = 6
_SPACING = 10
#: Between a box and its first lane. An exit's end mark is drawn there.
_BEFORE_LANES = 22
#: Between the last track and a box, for the arrow's head.
_AFTER_TRACKS = 18
_CORNER = 6


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    #: Each stretch is horizontal or vertical. The last one goes down to the top of the target.
    points: Sequence[Point]
    is_dashed: bool

    @property
    def path(self) -> str:
        """For an SVG `path`. Its corners are round, which tells a join from a crossing."""
        commands = ["M{} {}".format(*self.points[0])]
        for before, corner, after in zip(self.points, self.points[1:], self.points[2:], strict=False):
            commands.append("L{} {}".format(*_near(corner, before)))
            commands.append("Q{} {} {} {}".format(*corner, *_near(corner, after)))
        x, y = self.points[-1]
        return "".join([*commands, f"L{x} {y - 2}"])

    @property
    def head(self) -> str:
        x, y = self.points[-1]
        return f"M{x} {y}l-4 -8h8z"


def _near(corner: Point, towards: Point) -> Point:
    def step(start: int, end: int) -> int:
        return start + max(-_CORNER, min(_CORNER, int((end - start) / 2)))

    return step(corner[0], towards[0]), step(corner[1], towards[1])


@dataclass(frozen=True)
class Layout:
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]
    width: int
    height: int
    columns: int


class _Channels:
    """The lanes of every gutter, or the tracks of every gap. Two keys that overlap get different ones."""

    def __init__(self) -> None:
        self._spans: dict[int, dict[Hashable, tuple[float, float]]] = defaultdict(dict)
        self._numbers: dict[int, dict[Hashable, int]] = {}

    def reserve(self, space: int, key: Hashable, *positions: float) -> None:
        covered = [*self._spans[space].get(key, ()), *positions]
        self._spans[space][key] = (min(covered), max(covered))

    def numbers(self, space: int) -> dict[Hashable, int]:
        """From 0. Short spans come first, so that a long arrow goes round those that it encloses."""
        if space not in self._numbers:
            spans = self._spans[space]
            numbers = self._numbers[space] = {}
            for key, (start, end) in sorted(spans.items(), key=lambda each: each[1][1] - each[1][0]):
                taken = {
                    n for other, n in numbers.items() if spans[other][0] <= end and start <= spans[other][1]
                }
                numbers[key] = next(number for number in range(len(spans)) if number not in taken)
        return self._numbers[space]

    def count(self, space: int) -> int:
        return max(self.numbers(space).values(), default=-1) + 1


@dataclass(frozen=True)
class _Route:
    source: str
    target: str
    #: The position of the exit that it starts from. None for the onward arrow.
    exit: int | None
    #: `straight` is one line down. `elbow` goes right and then down. `track` goes down its own column to
    #: the target's track. `lane` goes through a gutter to the target's track.
    shape: Literal["straight", "elbow", "track", "lane"]
    gutter: int


def lay_out(nodes: Sequence[Node], max_columns: int) -> Layout:
    return _Plan(nodes, max_columns).layout()


class _Plan:
    def __init__(self, nodes: Sequence[Node], max_columns: int) -> None:
        self.cells = place(nodes, max_columns)
        self.taken = set(self.cells.values())
        self.boxes = {node.key: box_for(node) for node in nodes}
        self.lanes, self.tracks_out, self.tracks_in = _Channels(), _Channels(), _Channels()
        self.routes = [
            self._route(node.key, target, position)
            for node in nodes
            for position, target in [(None, node.onward), *enumerate(each.target for each in node.exits)]
            if target is not None
        ]
        for route in self.routes:
            self._reserve(route)
        self.columns = max(cell.column for cell in self.taken) + 1
        widths = [BOX_WIDTH + self._gutter_width(column) for column in range(self.columns)]
        #: The left edge of each column, and then the right edge of the last gutter.
        self.lefts = list(accumulate(widths, initial=_MARGIN))
        heights = [0] * (max(cell.row for cell in self.taken) + 1)
        for key, cell in self.cells.items():
            heights[cell.row] = max(heights[cell.row], self.boxes[key].height)
        with_gaps = [height + self._gap_height(row + 1) for row, height in enumerate(heights)]
        #: The top of each row, and then the bottom of the last gap.
        self.tops = list(accumulate(with_gaps, initial=_MARGIN))

    def _route(self, source: str, target: str, position: int | None) -> _Route:
        start, end = self.cells[source], self.cells[target]
        if position is not None:
            is_clear = end == (start.row + 1, start.column + 1) and (start.row, end.column) not in self.taken
            return _Route(source, target, position, "elbow" if is_clear else "lane", start.column)
        below = (Cell(row, start.column) for row in range(start.row + 1, end.row + 1))
        if end.row > start.row and all(cell == end or cell not in self.taken for cell in below):
            return _Route(source, target, None, "straight" if end.column == start.column else "track", 0)
        return _Route(source, target, None, "lane", start.column - (end.column < start.column))

    def _reserve(self, route: _Route) -> None:
        """A gutter counts as half a column, and a gap as half a row."""
        start, end = self.cells[route.source], self.cells[route.target]
        if route.shape == "track":
            self.tracks_in.reserve(end.row, route.target, start.column, end.column)
        elif route.shape == "lane":
            first_row = start.row + (0.5 if route.exit is None else 0)
            self.lanes.reserve(route.gutter, route.target, first_row, end.row - 0.5)
            self.tracks_in.reserve(end.row, route.target, route.gutter + 0.5, end.column)
            if route.exit is None:
                self.tracks_out.reserve(start.row + 1, route.source, start.column, route.gutter + 0.5)

    def _gutter_width(self, column: int) -> int:
        return _BEFORE_LANES + _SPACING * self.lanes.count(column) + (4 if column < self.columns - 1 else 0)

    def _gap_height(self, row: int) -> int:
        tracks = self.tracks_out.count(row) + self.tracks_in.count(row)
        return _SPACING * max(tracks, 1) + _AFTER_TRACKS + (4 if tracks else 0)

    def layout(self) -> Layout:
        for key, box in self.boxes.items():
            box.x = self.lefts[self.cells[key].column] + (BOX_WIDTH - box.width) // 2
            box.y = self.tops[self.cells[key].row]
        arrows = [self._arrow(route) for route in self.routes]
        lowest = max(y for y in [*(box.bottom for box in self.boxes.values()), *_heights(arrows)])
        return Layout(list(self.boxes.values()), arrows, self.lefts[-1], lowest + _MARGIN, self.columns)

    def _arrow(self, route: _Route) -> Arrow:
        source, target = self.boxes[route.source], self.boxes[route.target]
        if route.exit is None:
            points, is_dashed = [(source.centre, source.bottom)], False
        else:
            points = [(source.right, source.y + source.ports[route.exit])]
            is_dashed = source.node.exits[route.exit].is_dashed
        if route.shape == "lane":
            lane = self.lanes.numbers(route.gutter)[route.target]
            if route.exit is None:
                points.append((source.centre, self._track_out(route.source)))
            points.append(
                (self.lefts[route.gutter] + BOX_WIDTH + _BEFORE_LANES + _SPACING * lane, points[-1][1])
            )
        if route.shape in ("lane", "track"):
            points.append((points[-1][0], self._track_in(route.target)))
        points += [(target.centre, points[-1][1]), (target.centre, target.y)]
        distinct = [points[0], *(point for before, point in pairwise(points) if point != before)]
        return Arrow(route.source, route.target, distinct, is_dashed)

    def _track_in(self, key: str) -> int:
        row = self.cells[key].row
        return self.tops[row] - _AFTER_TRACKS - _SPACING * self.tracks_in.numbers(row)[key]

    def _track_out(self, key: str) -> int:
        """These are above a gap's other tracks, so an arrow out of one box misses that into the next."""
        row = self.cells[key].row + 1
        number = self.tracks_in.count(row) + self.tracks_out.numbers(row)[key]
        return self.tops[row] - _AFTER_TRACKS - _SPACING * number


def _heights(arrows: Sequence[Arrow]) -> list[int]:
    return [y for arrow in arrows for _, y in arrow.points]
