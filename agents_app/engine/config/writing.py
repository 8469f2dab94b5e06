"""Plain data as YAML or JSON text, in the style that a person would write it."""

import json
import re
from typing import Any

import yaml

from agents_app.engine.config.nodes import bare_value

#: The longest list of words that is kept on one line.
_MAX_INLINE_CHARS = 72
_BARE = re.compile(r"\w[\w ./()'?+-]*(?<! )")
_RESOLVER = yaml.resolver.Resolver()


class LiteralNumber(float):
    """A number that is written as it was typed, so that 5.10 does not become 5.1."""

    def __init__(self, text: str) -> None:
        self.text = text


def _can_be_bare(text: str) -> bool:
    """Other tools read these files by YAML 1.1, so what they would take for a date or `false` is quoted."""
    if not _BARE.fullmatch(text) or bare_value(text) != text:
        return False
    patterns = _RESOLVER.yaml_implicit_resolvers.get(text[0], [])
    return not any(pattern.match(text) for _, pattern in patterns)


def _string(text: str, quote: str, in_brackets: bool) -> str:
    if not quote and _can_be_bare(text) and not (in_brackets and "?" in text):
        return text
    if quote == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return "".join(map(_escaped, json.dumps(text, ensure_ascii=False)))


def _escaped(char: str) -> str:
    if char.isprintable():
        return char
    return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"


def inline(value: Any, quote: str = "", in_brackets: bool = False) -> str:
    """YAML on one line. `quote` is the kind of quote that the value being replaced had."""
    if isinstance(value, str):
        return _string(value, quote if quote in ("'", '"') else "", in_brackets)
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, in_brackets=True) for item in value) + "]"
    if isinstance(value, dict) and value:
        pairs = (f"{inline(key, '', True)}: {inline(member, '', True)}" for key, member in value.items())
        return "{ " + ", ".join(pairs) + " }"
    return value.text if isinstance(value, LiteralNumber) else json.dumps(value)


def as_json(value: Any, indent: str | None) -> str:
    """JSON whose later lines begin with `indent`, or on one line if that is None."""
    if indent is None:
        return json.dumps(value, ensure_ascii=False)
    return json.dumps(value, ensure_ascii=False, indent=2).replace("\n", f"\n{indent}")


def is_block(value: Any) -> bool:
    """Whether a collection reads better with a line for each member."""
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value) or len(inline(value)) > _MAX_INLINE_CHARS
    return isinstance(value, dict) and bool(value)


def _can_be_literal(text: str) -> bool:
    """Whether the text can be written exactly as a `|` block."""
    lines = text.removesuffix("\n").split("\n")
    tidy = all(line.isprintable() and not line.endswith(" ") for line in lines)
    starts_with_text = lines[0][:1] not in ("", " ")
    ends_with_text = bool(lines[-1])
    return "\n" in text and tidy and starts_with_text and ends_with_text


class BlockWriter:
    """YAML over several lines. The first line has no indent, since it follows what is already there."""

    def __init__(self, literals: bool = True) -> None:
        #: Whether text of several lines may be written as a `|` block.
        self.literals = literals

    def value(self, value: Any, indent: str, quote: str = "") -> str:
        if isinstance(value, str) and self.literals and _can_be_literal(value):
            lines = (indent + line if line else "" for line in value.removesuffix("\n").split("\n"))
            return "\n".join(["|" if value.endswith("\n") else "|-", *lines])
        if not is_block(value):
            return inline(value, quote)
        members = value.items() if isinstance(value, dict) else ((None, item) for item in value)
        return f"\n{indent}".join(self.member(key, member, indent) for key, member in members)

    def member(self, key: str | None, value: Any, indent: str) -> str:
        """One entry of a mapping or, with no key, one item of a list."""
        inner = f"{indent}  "
        if key is None:
            return f"- {self.value(value, inner)}"
        gap = f"\n{inner}" if is_block(value) else " "
        return f"{inline(key)}:{gap}{self.value(value, inner)}"
