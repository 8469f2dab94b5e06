"""Matches the items of an edited list with those of the original, since list items have no keys."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from agents_app.engine.config.document import leaves
from agents_app.engine.config.yaml_patch import fingerprint

#: The most pairs of items that are compared for similarity between two unchanged neighbours.
MAX_COMPARED = 2500
MAX_COMPARED_CHARS = 200
#: How similar two items must be, from 0 to 1, for one to count as an edit of the other.
MIN_SIMILARITY = 0.5


@dataclass
class Matching:
    #: For each position in the edited list that holds an original item (edited or not), that item's position.
    origin: dict[int, int] = field(default_factory=dict)
    #: The original positions whose item has nothing in common with the one that took its place.
    replaced: set[int] = field(default_factory=set)


def name_of(item: Any) -> str | None:
    """A tool, a topic or an option is written as its name alone, or as a mapping. A step has an id."""
    name = item.get("name", item.get("id")) if isinstance(item, dict) else item
    return name if isinstance(name, str) else None


def match(old: list[Any], new: list[Any], *, names_are_fixed: bool) -> Matching:
    """With `names_are_fixed`, an item under another name is another item, and never an edit."""
    matching = Matching()
    _match_equal(matching, old, new, fingerprint)
    _match_equal(matching, old, new, name_of)
    taken = set(matching.origin.values())

    # What is left is compared only with what followed the same matched item.
    removed: dict[int, list[int]] = defaultdict(list)
    added: dict[int, list[int]] = defaultdict(list)
    neighbour = -1
    for position, item in enumerate(old):
        if position in taken:
            neighbour = position
        elif not (names_are_fixed and name_of(item)):
            removed[neighbour].append(position)
    neighbour = -1
    for position in range(len(new)):
        if position in matching.origin:
            neighbour = matching.origin[position]
        else:
            added[neighbour].append(position)
    for neighbour, positions in removed.items():
        _match_similar(matching, {at: old[at] for at in positions}, {at: new[at] for at in added[neighbour]})
    return matching


def _match_equal(
    matching: Matching, old: list[Any], new: list[Any], key: Callable[[Any], Hashable | None]
) -> None:
    taken = set(matching.origin.values())
    free: dict[Hashable, deque[int]] = defaultdict(deque)
    for position, item in enumerate(old):
        if position not in taken and (item_key := key(item)) is not None:
            free[item_key].append(position)
    for position, item in enumerate(new):
        if position not in matching.origin and (candidates := free.get(key(item))):
            matching.origin[position] = candidates.popleft()


def _match_similar(matching: Matching, removed: dict[int, Any], added: dict[int, Any]) -> None:
    """Pair removed and added items, most similar first. If equally many are left, pair those in order."""
    pairs = []
    if len(removed) * len(added) <= MAX_COMPARED:
        pairs = [(was, now) for was in removed for now in added]
    similarity = {(was, now): _similarity(removed[was], added[now]) for was, now in pairs}
    # A tie goes to the pair with the same first value, which is usually a rule's tool or a case's input.
    pairs.sort(key=lambda pair: _first_value(removed[pair[0]]) != _first_value(added[pair[1]]))
    for was, now in sorted(pairs, key=lambda pair: -similarity[pair]):
        if similarity[was, now] >= MIN_SIMILARITY and was in removed and now in added:
            matching.origin[now] = was
            del removed[was], added[now]
    if len(removed) == len(added):
        matching.origin.update(zip(added, removed, strict=True))
        matching.replaced.update(removed)


def _first_value(item: Any) -> Any:
    while isinstance(item, dict) and item:
        item = next(iter(item.values()))
    return item


def _similarity(old: Any, new: Any) -> float:
    if isinstance(old, str) and isinstance(new, str):
        return SequenceMatcher(None, old[:MAX_COMPARED_CHARS], new[:MAX_COMPARED_CHARS]).ratio()
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return 0
    was, now = set(leaves(old)), set(leaves(new))
    shared = len(was & now) / max(min(len(was), len(now)), 1)
    is_same_rule = len(old) == 1 and old.keys() == new.keys()
    return shared + MIN_SIMILARITY if is_same_rule else shared
