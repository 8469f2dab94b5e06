"""Merging a config file's data: mappings by key, and lists by item."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from agents_app.engine.config.merging import items
from agents_app.engine.config.merging.lines import merge_lines
from agents_app.engine.config.merging.result import Clash, Side
from agents_app.engine.config.nodes import Node
from agents_app.engine.config.writing import LiteralNumber
from agents_app.engine.config.yaml_patch import REMOVED, fingerprint

#: Top-level keys that mean the same when left out as when empty. Any other may have a default.
_EMPTY_IF_ABSENT = {
    *("messages", "bind", "tools", "procedures", "handoffs"),
    *("pre", "post", "tool_output", "cases", "custom"),
}
#: Top-level keys whose lists hold the names of tools, procedures, agents or channels.
_LISTS_OF_NAMES = {"tools", "procedures", "handoffs", "agents"}
MAX_LABEL = 60

Place = tuple[str, ...]
Members = dict[Hashable, Node]


@dataclass
class Part:
    """One value of the merged file, and its node in each version that has it."""

    base: Node | None
    mine: Node | None
    theirs: Node | None
    #: `REMOVED` if the merged file lacks it.
    value: Any = REMOVED
    #: Its key, if it is in a mapping.
    key: str | None = None
    #: Set if it was merged member by member. Removed members are listed too.
    members: "list[Part] | None" = None


class ValueMerger:
    """`prefer` wins each clash, which is listed in `clashes`."""

    def __init__(self, prefer: Side) -> None:
        self.prefer = prefer
        self.clashes: list[Clash] = []

    def merge_document(self, base: Node, mine: Node, theirs: Node) -> Part:
        root = self._merge((), base, mine, theirs)
        _keep_needed_bindings(root.value, base.value(), mine.value(), theirs.value())
        return root

    def _merge(self, place: Place, base: Node | None, mine: Node | None, theirs: Node | None) -> Part:
        part = Part(base, mine, theirs)
        may_be_absent = len(place) == 1 and place[0] in _EMPTY_IF_ABSENT
        if (
            may_be_absent
            and base
            and _fingerprint_of(base) not in (_fingerprint_of(mine), _fingerprint_of(theirs))
        ):
            mine, theirs = _or_empty(mine, base), _or_empty(theirs, base)
        if mine is None or theirs is None or mine.kind != theirs.kind or mine.kind == "scalar":
            return self._choose(place, part)
        if base and base.kind != mine.kind:
            # If both sides turned a single value into a list that has it, it was that list's only item.
            is_first_item = all(
                _fingerprint_of(base) in map(_fingerprint_of, side.items) for side in (mine, theirs)
            )
            base = Node("list", 0, 0, items=[base]) if is_first_item else None
        if mine.kind == "map":
            part.members = self._merge_entries(place, _entries(base), _entries(mine), _entries(theirs))
            part.value = {one.key: one.value for one in part.members if one.value is not REMOVED}
            return part
        # If two new lists overlap, each may be the default with an item removed. Joining them would put
        # the removed items back.
        if base is None and not may_be_absent and _share_an_item(mine, theirs):
            return self._choose(place, part)
        part.members = self._merge_items(place, base.items if base else [], mine.items, theirs.items)
        part.value = [one.value for one in part.members if one.value is not REMOVED]
        return part

    def _choose(self, place: Place, part: Part) -> Part:
        """Take one side's value whole."""
        base, mine, theirs = _value(part.base), _value(part.mine), _value(part.theirs)
        if _fingerprint_of(part.mine) in (_fingerprint_of(part.base), _fingerprint_of(part.theirs)):
            part.value = theirs
        elif _fingerprint_of(part.theirs) == _fingerprint_of(part.base):
            part.value = mine
        elif (text := _merged_text(base, mine, theirs)) is not None:
            part.value = text
        else:
            self.clashes.append(Clash(_display_text(base), _display_text(mine), _display_text(theirs), place))
            part.value = mine if self.prefer == "mine" else theirs
        return part

    def _merge_entries(self, place: Place, base: Members, mine: Members, theirs: Members) -> list[Part]:
        parts = []
        keys = _order(mine, theirs) if _is_reordered(base, mine) else _order(theirs, mine)
        for key in keys:
            part = self._merge((*place, str(key)), base.get(key), mine.get(key), theirs.get(key))
            part.key = str(key)
            parts.append(part)
        return parts

    def _merge_items(self, place: Place, old: list[Node], ours: list[Node], others: list[Node]) -> list[Part]:
        base: Members = dict(enumerate(old))
        mine, my_replaced = _by_identity(place, old, ours)
        theirs, their_replaced = _by_identity(place, old, others)
        parts = []
        for identity in self._item_order(place, base, mine, theirs):
            part = Part(base.get(identity), mine.get(identity), theirs.get(identity))
            at = (*place, _label(_value(part.base or part.mine or part.theirs)))
            if identity not in my_replaced and identity not in their_replaced:
                parts.append(self._merge(at, part.base, part.mine, part.theirs))
            elif part.mine and part.theirs:
                parts.append(self._choose(at, part))
            else:  # Both sides removed the original, and one put a new item in its place.
                parts.append(self._merge(at, None, part.mine, part.theirs))
        _remove_duplicates(parts, ours, others)
        return parts

    def _item_order(self, place: Place, base: Members, mine: Members, theirs: Members) -> list[Hashable]:
        mine_leads = _is_reordered(base, mine)
        if mine_leads and _is_reordered(base, theirs) and _is_reordered(mine, theirs):
            base_text, my_text, their_text = (
                _display_text([node.value() for node in side.values()]) for side in (base, mine, theirs)
            )
            self.clashes.append(Clash(base_text, my_text, their_text, place))
            mine_leads = self.prefer == "mine"
        leader, follower = (mine, theirs) if mine_leads else (theirs, mine)
        order = _order(_with_removed(leader, base), _with_removed(follower, base))
        return [identity for identity in order if identity in mine or identity in theirs]


def _value(node: Node | None) -> Any:
    """As `Node.value`, but 5.10 stays 5.10, since a schema may read it as text."""
    if node is None:
        return REMOVED
    if node.kind == "list":
        return [_value(item) for item in node.items]
    if node.kind == "map":
        return {key: _value(member) for key, member in _entries(node).items()}
    value = node.value()
    return LiteralNumber(node.text) if isinstance(value, float) else value


def _fingerprint_of(node: Node | None) -> str | None:
    return None if node is None else fingerprint(node.value())


def _share_an_item(one: Node, other: Node) -> bool:
    return not set(map(_fingerprint_of, one.items)).isdisjoint(map(_fingerprint_of, other.items))


def _entries(node: Node | None) -> Members:
    if node is None:
        return {}
    pairs = (node.merged | node.entries).items()
    return {name: value for name, (key, value) in pairs if not key.is_merge_key}


def _or_empty(node: Node | None, like: Node) -> Node | None:
    is_absent = node is None or node.value() is None
    return Node(like.kind, 0, 0) if is_absent and like.kind != "scalar" else node


def _merged_text(base: Any, mine: Any, theirs: Any) -> str | None:
    """Text of several lines, such as a persona, is merged as Markdown is."""
    if not all(isinstance(text, str) for text in (base, mine, theirs)) or "\n" not in base:
        return None
    merged = merge_lines(base, mine, theirs)
    return None if merged.clashes else merged.text()


def _by_identity(place: Place, old: list[Node], new: list[Node]) -> tuple[Members, set[int]]:
    """Each item under its position in `old` or, if it is new, under its name or content."""
    values = [node.value() for node in new]
    fixed = place[0] in _LISTS_OF_NAMES
    matching = items.match([node.value() for node in old], values, names_are_fixed=fixed)
    members: Members = {}
    seen: Counter[str] = Counter()
    for position, (node, value) in enumerate(zip(new, values, strict=True)):
        if position in matching.origin:
            members[matching.origin[position]] = node
        else:
            item_key = fingerprint(items.name_of(value) or value)
            seen[item_key] += 1
            members[item_key, seen[item_key]] = node
    return members, matching.replaced


def _is_reordered(before: Members, after: Members) -> bool:
    return [key for key in before if key in after] != [key for key in after if key in before]


def _order(leader: Members, follower: Members) -> list[Hashable]:
    """The leader's order. What only the follower has goes just before the shared member that it preceded."""
    before: dict[Hashable, list[Hashable]] = {}
    waiting: list[Hashable] = []
    for key in follower:
        if key in leader:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    return [each for key in leader for each in (*before.get(key, ()), key)] + waiting


def _with_removed(side: Members, base: Members) -> Members:
    """A side's items with those that it removed put back, so that what replaced one keeps its place."""
    backwards = _order(dict(reversed(side.items())), dict(reversed(base.items())))
    known = base | side
    return {identity: known[identity] for identity in reversed(backwards)}


def _remove_duplicates(parts: list[Part], mine: Iterable[Node], theirs: Iterable[Node]) -> None:
    """One side may have added the very item that the other made by editing. It is kept once."""
    allowed = Counter(map(_fingerprint_of, mine)) | Counter(map(_fingerprint_of, theirs))
    for part in parts:
        if part.value is not REMOVED and (item_key := fingerprint(part.value)) in allowed:
            allowed[item_key] -= 1
            if allowed[item_key] < 0:
                part.value = REMOVED


def _keep_needed_bindings(merged: dict[str, Any], *versions: dict[str, Any]) -> None:
    """Keep the bindings if one side removed a tool and the other added one.

    Removing an agent's last tool that needs a binding also removes the binding, but the new tool may need it.
    """
    base, mine, theirs = versions
    for remover, adder in ((mine, theirs), (theirs, mine)):
        bindings = adder.get("bind")
        if _tools(base) - _tools(remover) and _tools(adder) - _tools(base) and isinstance(bindings, dict):
            kept = merged.get("bind")
            merged["bind"] = {**bindings, **(kept if isinstance(kept, dict) else {})}


def _tools(agent: dict[str, Any]) -> set[str | None]:
    """Its tools, and its procedures, which call tools too."""
    lists = (agent.get(key) for key in ("tools", "procedures"))
    return {items.name_of(item) for each in lists if isinstance(each, list) for item in each}


def _label(item: Any) -> str:
    """What a person would call a list's item: its name, its kind of rule, or else its first value."""
    if isinstance(item, dict) and item and not items.name_of(item):
        item = next(iter(item)) if len(item) == 1 else next(iter(item.values()))
    text = " ".join((items.name_of(item) or _display_text(item)).split())
    return text if len(text) <= MAX_LABEL else f"{text[: MAX_LABEL - 1]}…"


def _display_text(value: Any, separator: str = "\n") -> str:
    """A value in words, with no quotes or brackets."""
    if value is REMOVED or value is None:
        return ""
    if isinstance(value, dict):
        return separator.join(f"{key}: {_display_text(member, ', ')}" for key, member in value.items())
    if isinstance(value, list):
        return separator.join(_display_text(item, ", ") for item in value)
    if isinstance(value, LiteralNumber):
        return value.text
    return value if isinstance(value, str) else fingerprint(value)
