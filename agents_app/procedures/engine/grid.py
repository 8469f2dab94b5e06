"""Gives each node of a diagram a row and a column.

The usual path runs down the first column, and a branch takes a free column beside it. A node is below every
node that leads to it, unless the arrow closes a loop.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agents_app.procedures.engine.graph import Node


class Cell(NamedTuple):
    row: int
    column: int


def place(nodes: Sequence[Node], max_columns: int) -> dict[str, Cell]:
    """The cell of each node, by its key. The flow begins at the first node."""
    grid = _Grid(_in_flow_order({node.key: node for node in nodes}), max_columns)
    while len(grid.cells) < len(nodes):
        grid.place_one()
    return grid.cells


class _Grid:
    """It fills from the top down, so that a branch stands as near to its source as there is room for."""

    def __init__(self, nodes: Sequence[Node], max_columns: int) -> None:
        self.cells: dict[str, Cell] = {}
        self._nodes = nodes
        self._max_columns = max_columns
        #: For each column, the lowest node in it so far.
        self._lowest: dict[int, Node] = {}
        #: For each node, those that lead to it other than by closing a loop.
        self._sources: dict[str, list[Node]] = {}
        for node in reversed(nodes):
            for target in self._sources.keys() & node.targets:
                self._sources[target].append(node)
            self._sources[node.key] = []

    def place_one(self) -> None:
        waiting = [node for node in self._nodes if node.key not in self.cells]
        # A node that nothing leads to waits until all before it are placed.
        ready = [node for node in waiting if self._is_ready(node.key)] or waiting[:1]
        options = ((cell, node) for node in ready if (cell := self._best_cell(node)))
        cell, node = min(options, key=lambda option: option[0].row)
        self.cells[node.key], self._lowest[cell.column] = cell, node

    def _is_ready(self, key: str) -> bool:
        sources = self._sources[key]
        return bool(sources) and all(source.key in self.cells for source in sources)

    def _best_cell(self, node: Node) -> Cell | None:
        """None while each column is about to be continued by another node."""
        sources = [self.cells[source.key] for source in self._sources[node.key]]
        first_row = max((cell.row for cell in sources or self.cells.values()), default=-1) + 1
        owed = {column: key for column in self._lowest if (key := self._owed_by(column))}
        continued = [column for column, key in owed.items() if key == node.key]
        beside = min(min((cell.column + 1 for cell in sources), default=0), self._max_columns - 1)
        columns = [*range(beside, self._max_columns), *reversed(range(beside))]
        free = [column for column in columns if column not in owed]
        # If there is no other room, an arrow that waits for a join has to go round this node.
        borrowed = [column for column in columns if column in owed and not self._is_ready(owed[column])]
        cells = [
            Cell(max(first_row, self._next_row(column)), column)
            for column in sorted(continued)[:1] or free or borrowed
        ]
        return min(cells, key=lambda cell: cell.row, default=None)

    def _owed_by(self, column: int) -> str | None:
        """The key of the node that the column's lowest node goes on to, if that has no cell yet."""
        onward = self._lowest[column].onward
        return None if onward in self.cells else onward

    def _next_row(self, column: int) -> int:
        return self.cells[self._lowest[column].key].row + 1 if column in self._lowest else 0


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
