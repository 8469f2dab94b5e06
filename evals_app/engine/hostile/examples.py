"""Makes up data that fits a JSON Schema."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

MADE_UP = "made-up"
_BY_FORMAT = {
    "date": "2026-01-02",
    "date-time": "2026-01-02T12:00:00Z",
    "time": "12:00:00",
    "duration": "P1D",
    "email": "made-up@example.com",
    "uri": "https://example.com/made-up",
    "uuid": "12345678-1234-4234-8234-123456789012",
}
#: Texts in the forms that banks' tools ask for, to try against a pattern or a tool's own validator.
COMMON_TEXTS = (
    MADE_UP,
    "GB29NWBK60161331926819",
    "+447700900999",
    "madeup@bank",
    "99-99-99",
    "XXX",
    "XX",
    "X9",
    "madeup",
    *_BY_FORMAT.values(),
    *("9" * length for length in range(1, 21)),
)
#: One piece of a simple pattern: a class, an escape or a plain character, and how often it must occur.
_PIECE = re.compile(r"(\[[^\]]+\]|\\.|[^\\^$()?*+{}])(?:\{(\d+)[^}]*\}|[+*?])?")
_FILLERS = "9Xx-_ .@+"
_MAX_DEPTH = 8
_MAX_SIZE = 1000


def example(schema: Mapping[str, Any], *, optional: bool, variant: int = 0) -> Any:
    """`optional` fills in optional properties too. `variant` picks among an enum's or a boolean's values."""

    def build(node: Any, depth: int) -> Any:
        node = _resolved(node, schema)
        kind = _type_of(node)
        if choices := _choices(node, kind):
            return choices[variant % len(choices)]
        if depth > _MAX_DEPTH:
            return None
        if kind == "object":
            is_wanted = optional and depth < _MAX_DEPTH // 2
            properties, required = node.get("properties", {}), node.get("required", ())
            return {k: build(v, depth + 1) for k, v in properties.items() if is_wanted or k in required}
        if kind == "array":
            count = min(node.get("minItems") or 1, _MAX_SIZE)
            return [build(each, depth + 1) for each in node.get("prefixItems") or [node.get("items")] * count]
        if kind in ("integer", "number"):
            return _small_number(node)
        return None if kind == "null" else _text(node)

    return build(schema, 0)


def node_at(schema: Mapping[str, Any], path: tuple[str | int, ...]) -> Mapping[str, Any]:
    """The part of a schema that describes the value at `path`."""
    node = _resolved(schema, schema)
    for key in path:
        child = node.get("items") if isinstance(key, int) else node.get("properties", {}).get(key)
        node = _resolved(child, schema)
    return node


def is_fixed(node: Mapping[str, Any]) -> bool:
    """Whether the schema lists every value that it accepts."""
    return bool(_choices(node, _type_of(node)))


def upper_bounds(node: Mapping[str, Any]) -> Iterator[float]:
    if "maximum" in node:
        yield node["maximum"]
    if isinstance(bound := node.get("exclusiveMaximum"), int | float):
        yield math.ceil(bound) - 1


def _resolved(node: Any, root: Mapping[str, Any]) -> Mapping[str, Any]:
    """Follows references, and takes the first alternative that is not null."""
    for _ in range(_MAX_DEPTH):
        if not isinstance(node, Mapping):
            return {}
        alternatives = node.get("anyOf") or node.get("oneOf") or node.get("allOf")
        if "$ref" in node:
            target: Any = root
            for key in node["$ref"].split("/")[1:]:
                target = target.get(key, {}) if isinstance(target, Mapping) else {}
            node = target
        elif alternatives:
            first: Any = next((each for each in alternatives if each != {"type": "null"}), {})
            shared = {key: value for key, value in node.items() if key not in ("anyOf", "oneOf", "allOf")}
            node = {**shared, **first} if isinstance(first, Mapping) else shared
        else:
            return node
    return {}


def _type_of(node: Mapping[str, Any]) -> str:
    kind = node.get("type", "object" if "properties" in node else "string")
    return str(next((each for each in kind if each != "null"), "null") if isinstance(kind, list) else kind)


def _choices(node: Mapping[str, Any], kind: str) -> list[Any]:
    if "const" in node:
        return [node["const"]]
    return list(node.get("enum") or ([True, False] if kind == "boolean" else []))


def _small_number(node: Mapping[str, Any]) -> float:
    number: float = max(1, node.get("minimum", 1), math.floor(node.get("exclusiveMinimum", 0)) + 1)
    if step := node.get("multipleOf"):
        number = math.ceil(number / step) * step
    return min([number, *upper_bounds(node)])


def _text(node: Mapping[str, Any]) -> str:
    if node.get("format") in _BY_FORMAT:
        return _BY_FORMAT[node["format"]]
    shortest, longest = min(node.get("minLength", 0), _MAX_SIZE), node.get("maxLength", _MAX_SIZE)
    padded = MADE_UP.ljust(shortest, "x")[:longest]
    try:
        pattern = re.compile(node.get("pattern", ""))
    except re.error:
        return padded
    given = [each for each in node.get("examples", ()) if isinstance(each, str)]
    texts = (padded, *COMMON_TEXTS, _from_pattern(pattern.pattern), *given)
    return next((text for text in texts if shortest <= len(text) <= longest and pattern.search(text)), padded)


def _from_pattern(pattern: str) -> str:
    """A guess at a text that matches the pattern's first alternative. The caller checks it."""
    text = ""
    for piece, count in _PIECE.findall(pattern.partition("|")[0].replace("(?:", "(")):
        options = (each for each in (*_FILLERS, *piece) if _matches(piece, each))
        text += next(options, "") * min(int(count or 1), _MAX_SIZE)
    return text


def _matches(piece: str, character: str) -> bool:
    try:
        return re.fullmatch(piece, character) is not None
    except re.error:
        return False
