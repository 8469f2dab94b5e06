"""YAML and JSON as a tree that remembers where each value was written, and how.

PyYAML only scans the text. This module interprets it by JSON's rules: an unquoted word is a number, a boolean
or null only if it is one in JSON. `no`, `8:00`, `007` and `2026-07-20` stay text, and so does every key.
"""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import yaml

from agents_app.engine.config.problems import quoted

MAX_DEPTH = 32
#: How much aliases may add to a file once expanded, counting a character or a value as one.
MAX_ALIAS_GROWTH = 2_000_000

KeyPath = tuple[str | int, ...]

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]+')
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_BARE_REFERENCE = re.compile(r"""(?<!["'])\$\{ENV:\w*\}""")
_ODD_SPACE = re.compile(r"^ *+(?:-|(?:- )?\w++:)[\xa0\u202f\u3000]", re.MULTILINE)
_TOO_DEEP = f"Nested more than {MAX_DEPTH} levels deep, which is the limit."
_NAME = re.compile(r"[\w.-]+")
_UNQUOTED_BRACES = (
    'YAML reads braces as a mapping. Put a text that begins with one in quotes, as in "{amount}".'
)
_QUOTE_IT = "If this is text, put it in quotes."


class ParseError(Exception):
    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message


@dataclass(slots=True, eq=False)
class Node:
    kind: Literal["scalar", "list", "map"]
    start: int
    end: int
    #: A scalar as written, without its quotes and escapes.
    text: str = ""
    #: Scalars: "" if bare, else the quote or block sign. Collections: "flow" inside brackets, else "".
    style: str = ""
    items: list["Node"] = field(default_factory=list)
    #: Name to (key, value), in the order written. `merged` holds what `<<` brought in.
    entries: dict[str, tuple["Node", "Node"]] = field(default_factory=dict)
    merged: dict[str, tuple["Node", "Node"]] = field(default_factory=dict)
    #: The node is a `*name` that repeats an anchored node.
    alias: bool = False
    #: Its size once aliases are expanded, as `MAX_ALIAS_GROWTH` counts it.
    expanded_size: int = 1
    #: How many levels of collections it has.
    height: int = 0

    @property
    def is_merge_key(self) -> bool:
        return self.text == "<<" and not self.style

    def value(self) -> Any:
        """The node as plain data. Each call builds a new copy."""
        if self.kind == "list":
            return [item.value() for item in self.items]
        if self.kind == "map":
            pairs = (self.merged | self.entries).items()
            return {name: node.value() for name, (key, node) in pairs if not key.is_merge_key}
        return self.text if self.style else bare_value(self.text)

    def child(self, part: str | int) -> tuple["Node", "Node"] | None:
        """The node that introduces `part` (its key, or the item itself) and the node of its value."""
        if self.kind == "map":
            return self.entries.get(str(part)) or self.merged.get(str(part))
        if isinstance(part, int) and 0 <= part < len(self.items):
            return self.items[part], self.items[part]
        return None

    def find(self, path: KeyPath) -> "Node | None":
        node = self
        for part in path:
            if (found := node.child(part)) is None:
                return None
            node = found[1]
        return node


def children(data: dict[str, Any] | Sequence[Any]) -> Iterable[tuple[str | int, Any]]:
    """A mapping's keys and values, or a list's indexes and items."""
    return data.items() if isinstance(data, dict) else enumerate(data)


def bare_value(text: str) -> Any:
    """What a word without quotes means."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


def is_json(file: str) -> bool:
    return file.lower().endswith(".json")


@dataclass(slots=True)
class Tree:
    #: None if the text holds nothing but comments.
    root: Node | None = None
    #: Mistakes that did not stop the parser, as (offset, message).
    errors: list[tuple[int, str]] = field(default_factory=list)


def parse(file: str, text: str) -> Tree:
    """Read `text` as the file's extension says. Raises `ParseError`."""
    builder = _Builder(text)
    if is_json(file):
        _read_json(text, builder)
    else:
        _read_yaml(text, builder)
    return builder.tree


class _Builder:
    """Builds the tree without recursion, and raises `ParseError` as soon as a limit is exceeded."""

    def __init__(self, text: str) -> None:
        self.tree = Tree()
        self._text = text
        self._open: list[tuple[Node, str | None]] = []
        self._anchors: dict[str, Node] = {}
        self._alias_growth = 0

    def open(self, node: Node, anchor: str | None = None) -> None:
        if len(self._open) >= MAX_DEPTH:
            raise ParseError(node.start, _TOO_DEEP)
        self._open.append((node, anchor))

    def close(self, end: int) -> None:
        node, anchor = self._open.pop()
        # The scanner ends a block where the next thing begins, which would take in comments that follow.
        node.end = end if node.style else max(child.end for child in node.items[-2:])
        node.expanded_size += sum(child.expanded_size for child in node.items)
        node.height = 1 + max((child.height for child in node.items), default=0)
        if node.kind == "map":
            self._collect_entries(node)
        self.add(node, anchor)

    def scalar(self, node: Node, anchor: str | None = None) -> None:
        if _UNSTORABLE.search(node.text):
            raise ParseError(node.start, "This text holds NUL or half of a surrogate pair. Remove it.")
        node.expanded_size += len(node.text)
        self.add(node, anchor)

    def alias(self, anchor: str, start: int, end: int) -> None:
        if (target := self._anchors.get(anchor)) is None:
            raise ParseError(start, f"A value that begins with * repeats an earlier &anchor. {_QUOTE_IT}")
        self._alias_growth += target.expanded_size
        if self._alias_growth > MAX_ALIAS_GROWTH:
            raise ParseError(start, f"Aliases expand this file by over {MAX_ALIAS_GROWTH:,} characters.")
        if len(self._open) + target.height > MAX_DEPTH:
            raise ParseError(start, _TOO_DEEP)
        self.add(replace(target, start=start, end=end, alias=True))

    def add(self, node: Node, anchor: str | None = None) -> None:
        if anchor:
            self._anchors[anchor] = node
        if self._open:
            self._open[-1][0].items.append(node)
        elif node.kind == "scalar" and node.start == node.end:
            pass  # a `---` with nothing after it
        elif self.tree.root is None:
            self.tree.root = node
        else:
            raise ParseError(node.start, "A second document begins here, after ---. Give it its own file.")

    def _collect_entries(self, node: Node) -> None:
        """Turn a mapping's alternating keys and values into `entries`."""
        for key, value in zip(node.items[::2], node.items[1::2], strict=True):
            if key.kind != "scalar":
                raise ParseError(key.start, f"A key cannot be a list or a mapping. {_QUOTE_IT}")
            if node.style and value.start == value.end and not self._has_colon(key, value):
                if len(node.items) == 2 and _NAME.fullmatch(key.text):
                    raise ParseError(key.start, _UNQUOTED_BRACES)
                raise ParseError(
                    key.start,
                    "Inside { }, a comma ends a value. Put text that has a comma in quotes, and "
                    "write numbers without one. Each entry needs a key, a colon and a space.",
                )
            if key.text in node.entries:
                message = f"The key {quoted(key.text)} is written twice. Join the two, or one would be lost."
                self.tree.errors.append((key.start, message))
                continue
            node.entries[key.text] = (key, value)
            if key.is_merge_key:
                sources = value.items if value.kind == "list" else [value]
                for source in reversed(sources):
                    if source.kind != "map":
                        raise ParseError(key.start, "<< merges a mapping, or a list of mappings.")
                    node.merged |= source.merged | source.entries
        node.items = []

    def _has_colon(self, key: Node, value: Node) -> bool:
        return self._text[key.end : value.start + 1].lstrip().startswith(":")


def _offset(mark: Any) -> int:
    return int(mark.index) if mark else 0


def _read_yaml(text: str, builder: _Builder) -> None:
    try:
        for event in yaml.parse(text, Loader=_LOADER):
            start, end = _offset(event.start_mark), _offset(event.end_mark)
            tag = getattr(event, "tag", None)
            if tag and tag != "tag:yaml.org,2002:str":
                raise ParseError(start, f"YAML tags (a value that begins with !) are not read. {_QUOTE_IT}")
            if isinstance(event, yaml.ScalarEvent):
                style = event.style or ('"' if tag else "")
                builder.scalar(Node("scalar", start, end, event.value, style), event.anchor)
            elif isinstance(event, yaml.CollectionStartEvent):
                node = Node("list", start, end, style="flow" if event.flow_style else "")
                if isinstance(event, yaml.MappingStartEvent):
                    node.kind = "map"
                builder.open(node, event.anchor)
            elif isinstance(event, yaml.CollectionEndEvent):
                builder.close(end)
            elif isinstance(event, yaml.AliasEvent):
                builder.alias(str(event.anchor), start, end)
    except yaml.MarkedYAMLError as error:
        raise _explain_yaml(error, text) from None
    except yaml.reader.ReaderError as error:
        offset = max(text.find(chr(error.character)), 0)
        raise ParseError(offset, f"Remove the control character U+{error.character:04X}.") from None


def _explain_yaml(error: yaml.MarkedYAMLError, text: str) -> ParseError:
    """The cause in plain words. The line itself is never quoted, since it may hold a secret."""
    offset = _offset(error.problem_mark)
    context_offset = _offset(error.context_mark or error.problem_mark)
    problem, context = error.problem or "", error.context or ""
    line = text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
    indent = line[: len(line) - len(line.lstrip())]
    if "depth" in problem:
        return ParseError(offset, _TOO_DEEP)
    if "\t" in indent or text[offset : offset + 1] == "\t":
        return ParseError(offset, "YAML does not allow a tab here. Indent with spaces.")
    if indent.strip(" "):
        return ParseError(offset, "This line is indented with no-break spaces. Use ordinary ones.")
    if line.lstrip().startswith("```"):
        return ParseError(offset, "Remove the ``` lines, which are Markdown and no part of the YAML.")
    if (odd := _ODD_SPACE.search(text)) and odd.start() <= offset:
        return ParseError(odd.end(), "A no-break space follows the colon or dash. Use an ordinary space.")
    if "flow" in context and (reference := _BARE_REFERENCE.search(line)):
        return ParseError(offset, f'Inside {{ }} or [ ], put the reference in quotes: "{reference[0]}".')
    if "escape" in problem or "hexdecimal" in problem or "hexadecimal" in problem:
        return ParseError(offset, "In double quotes a backslash must be doubled. Or use single quotes.")
    if "quoted scalar" in context:
        return ParseError(context_offset, "The quote that opens here is never closed.")
    if "flow" in context:
        return ParseError(
            context_offset,
            "The { or [ on this line is not closed, lacks a comma, or holds text that needs quotes.",
        )
    if "simple key" in context:
        return ParseError(context_offset, 'Expected "key: value", with a space after the colon.')
    if "mapping values" in problem:
        return ParseError(offset, 'Unexpected ":". Check the indentation, and quote text that has a colon.')
    if "block" in context:
        return ParseError(offset, "This line does not fit those above. Check its indentation and quotes.")
    return ParseError(offset, f"Not valid YAML: {problem}. {_QUOTE_IT}")


def _read_json(text: str, builder: _Builder) -> None:
    if not text.strip():
        return
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise ParseError(error.pos, f"Not valid JSON: {error.msg} (column {error.colno}).") from None
    except RecursionError:
        raise ParseError(0, _TOO_DEEP) from None
    for match in _JSON_TOKEN.finditer(text):
        word, (start, end) = match[0], match.span()
        if word in ("{", "["):
            builder.open(Node("map" if word == "{" else "list", start, end, style="flow"))
        elif word in ("}", "]"):
            builder.close(end)
        elif word.startswith('"'):
            builder.scalar(Node("scalar", start, end, json.loads(word), '"'))
        else:
            builder.scalar(Node("scalar", start, end, word))
