"""RFC 6962 Merkle trees over row hashes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Protocol, runtime_checkable

HASH_BYTES = 32
EMPTY_ROOT = sha256(b"").digest()
#: Nodes that cover 256 rows or more are cached, so no proof rehashes more than a few hundred rows.
MIN_CACHED_LEVEL = 8
#: A tile is the run of leaves under one node of the lowest cached level.
TILE = 1 << MIN_CACHED_LEVEL

#: `(level, index, hash)`: the root over the `2 ** level` leaves that start at `index << level`.
Node = tuple[int, int, bytes]


def parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


@runtime_checkable
class NodeCache(Protocol):
    """Stores computed nodes. It is never trusted: what is built from it is checked against a signed root."""

    def node(self, level: int, index: int) -> bytes | None: ...
    def keep_nodes(self, nodes: Sequence[Node]) -> None: ...


class InMemoryNodes:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, int], bytes] = {}

    def node(self, level: int, index: int) -> bytes | None:
        return self._nodes.get((level, index))

    def keep_nodes(self, nodes: Sequence[Node]) -> None:
        self._nodes.update(((level, index), digest) for level, index, digest in nodes)


@dataclass
class Frontier:
    """A tree's right edge, which is enough to add leaves and to compute the root.

    `peaks` holds the root of one complete subtree for each set bit of `size`, by level.
    """

    size: int = 0
    peaks: dict[int, bytes] = field(default_factory=dict)

    def extend(self, leaves: list[bytes]) -> list[Node]:
        """Add leaves, and return the nodes that they complete and that should be cached."""
        completed: list[Node] = []
        level, index, hashes = 0, self.size, leaves
        self.size += len(leaves)
        while hashes:
            if level >= MIN_CACHED_LEVEL:
                completed += [(level, index + offset, digest) for offset, digest in enumerate(hashes)]
            if index & 1:
                hashes = [self.peaks.pop(level), *hashes]
            if len(hashes) & 1:
                self.peaks[level] = hashes[-1]
            pairs = zip(hashes[::2], hashes[1::2], strict=False)
            hashes = [sha256(b"\1" + left + right).digest() for left, right in pairs]
            level, index = level + 1, index >> 1
        return completed

    def root(self) -> bytes:
        root = None
        for level in sorted(self.peaks):
            root = self.peaks[level] if root is None else parent(self.peaks[level], root)
        return root or EMPTY_ROOT


class Tree:
    """The tree over the first `size` leaves. `leaves(start, count)` is asked only for what `cache` lacks."""

    def __init__(self, size: int, leaves: Callable[[int, int], list[bytes]], cache: NodeCache) -> None:
        self.size = size
        self._leaves = leaves
        self._cache = cache
        self._upper: dict[tuple[int, int], bytes] = {}
        self._edges: dict[int, bytes] = {}
        self._tile: tuple[int, list[list[bytes]]] = (-1, [])

    def frontier(self) -> Frontier:
        levels = [level for level in range(self.size.bit_length()) if self.size >> level & 1]
        return Frontier(self.size, {level: self._node(level, (self.size >> level) - 1) for level in levels})

    def inclusion_proof(self, index: int) -> list[bytes]:
        """Sibling hashes, from the leaf upwards."""
        if not 0 <= index < self.size:
            raise ValueError(f"A tree of {self.size} leaves has no leaf {index}.")
        proof, start, end = [], 0, self.size
        while end - start > 1:
            split = start + _split(end - start)
            if index < split:
                proof.append(self._root(split, end))
                end = split
            else:
                proof.append(self._root(start, split))
                start = split
        return proof[::-1]

    def _root(self, start: int, end: int) -> bytes:
        count = end - start
        is_power_of_two = count & (count - 1) == 0
        if is_power_of_two:
            return self._node(count.bit_length() - 1, start // count)
        if start not in self._edges:  # only a subtree on the right edge is incomplete
            split = start + _split(count)
            self._edges[start] = parent(self._root(start, split), self._root(split, end))
        return self._edges[start]

    def _node(self, level: int, index: int) -> bytes:
        if level < MIN_CACHED_LEVEL:
            tile, offset = divmod(index, TILE >> level)
            return self._levels(tile)[level][offset]
        if (level, index) not in self._upper:
            digest = self._cache.node(level, index)
            if digest is not None and len(digest) != HASH_BYTES:
                digest = None
            if digest is None and level == MIN_CACHED_LEVEL:
                digest = self._levels(index)[level][0]
            elif digest is None:
                digest = parent(self._node(level - 1, 2 * index), self._node(level - 1, 2 * index + 1))
            self._upper[level, index] = digest
        return self._upper[level, index]

    def _levels(self, tile: int) -> list[list[bytes]]:
        """The hashes at each level of one tile, from its leaves up. The latest tile is cached."""
        if self._tile[0] != tile:
            levels = [self._leaves(tile * TILE, min(TILE, self.size - tile * TILE))]
            while len(hashes := levels[-1]) > 1:
                levels.append(list(map(parent, hashes[::2], hashes[1::2])))
            self._tile = tile, levels
        return self._tile[1]


def _split(count: int) -> int:
    """The largest power of two below `count`."""
    return 1 << ((count - 1).bit_length() - 1)


def is_included(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> bool:
    """Check an inclusion proof: whether `leaf` is at `index` in the tree of `size` leaves with this root."""
    if not 0 <= index < size or any(len(digest) != HASH_BYTES for digest in (leaf, root, *proof)):
        return False
    last, digest = size - 1, leaf
    for sibling in proof:
        if last == 0:
            return False
        if index & 1 or index == last:
            digest = parent(sibling, digest)
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            digest = parent(digest, sibling)
        index, last = index >> 1, last >> 1
    return last == 0 and digest == root
