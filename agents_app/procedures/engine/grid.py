"""Gives each node of a diagram a row and a column.

The usual path runs down the first column, and a branch takes a free column beside it. A node is below every
node that leads to it, unless the arrow closes a loop.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from agents_app.procedures.engine.graph import Node


class Cell(NamedTuple):
    row: int
    column: int


def place(nodes: Sequence[Node], max_columns: int) -> dict[str, Cell]:
    """The cell of each node, by its key. The flow begins at the first node."""
    sources: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        for target in node.targets:
            sources[target].append(node)
    cells: dict[str, Cell] = {}
    #: For each column, the lowest node in it so far.
    lowest: dict[int, Node] = {}
    #: The cells that hold a node, or that an onward arrow runs down through.
    used: set[Cell] = set()

    def is_lowest(cell: Cell) -> bool:
        return cell.column not in lowest or cells[lowest[cell.column].key].row < cell.row

    for node in _in_flow_order({node.key: node for node in nodes}):
        above = [source for source in sources[node.key] if source.key in cells]
        # A node that nothing leads to goes below all the others.
        rows_above = [cells[source.key].row for source in above] or [cell.row for cell in cells.values()]
        columns = _columns_to_try(node, above, cells, lowest, max_columns)
        candidates = (
            Cell(row, column) for row in count(max(rows_above, default=-1) + 1) for column in columns
        )
        # Only a node with no onward arrow can stand in a gap above another node.
        cell = next(each for each in candidates if is_lowest(each) or (not node.onward and each not in used))
        if is_lowest(cell):
            lowest[cell.column] = node
        cells[node.key] = cell
        used.add(cell)
        for start in (cells[source.key] for source in above if source.onward == node.key):
            used.update(Cell(row, start.column) for row in range(start.row, cell.row))
    return cells


def _in_flow_order(nodes: Mapping[str, Node]) -> list[Node]:
    """Each node after those that lead to it, loops aside, and an onward path before its branches."""
    seen: set[str] = set()

    def from_here(key: str) -> list[Node]:
        if key in seen:
            return []
        seen.add(key)
        following: list[Node] = []
        for target in reversed(nodes[key].targets):
            following = from_here(target) + following
        return [nodes[key], *following]

    return [node for key in nodes for node in from_here(key)]


def _columns_to_try(
    node: Node, above: Sequence[Node], cells: Mapping[str, Cell], lowest: Mapping[int, Node], max_columns: int
) -> list[int]:
    """The best column first."""
    straight_above = [cells[source.key].column for source in above if source.onward == node.key]
    beside = [cells[source.key].column + 1 for source in above]
    best = min(min(straight_above or beside or [0]), max_columns - 1)
    if node.is_pill:
        return [best]

    def is_needed(column: int) -> bool:
        """Whether the column's lowest node still waits for its onward node."""
        onward = lowest[column].onward if column in lowest else None
        return onward is not None and onward != node.key and onward not in cells

    columns = [*range(best, max_columns), *reversed(range(best))]
    return [column for column in columns if not is_needed(column)] or [best]
