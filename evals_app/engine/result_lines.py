"""A tool's result as lines that a form can show, such as `payments.1.merchant: Corner Books`."""

import json
from collections.abc import Iterator
from typing import Any

_MAX_DEPTH = 20
_YES_NO = {"yes": True, "no": False, "Yes": True, "No": False}


def to_lines(result: Any) -> str:
    """A line for each value. A result that lines cannot express, such as a key with a dot, is JSON."""
    text = "\n".join(f"{'.'.join(path)}: {value}" if path else value for path, value in _lines(result, ()))
    try:
        is_faithful = json.dumps(from_lines(text)) == json.dumps(result, default=str)
    except ValueError:
        is_faithful = False
    return text if is_faithful else json.dumps(result, indent=2, ensure_ascii=False, default=str)


def _lines(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if value and isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _lines(child, (*path, str(key)))
    elif isinstance(value, str) and value and value.isprintable() and _value(value) == value:
        yield path, value
    else:
        yield path, json.dumps(value, ensure_ascii=False, default=str)


def _value(text: str) -> Any:
    """Anything in JSON is read as such, and yes and no are true and false. The rest is text."""
    if text.strip() in _YES_NO:
        return _YES_NO[text.strip()]
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text.strip()
    return value


def from_lines(text: str) -> Any:
    """The result that the text describes. Raises `ValueError` with a message for the form."""
    whole = _value(text)
    if whole != text.strip() or ":" not in text:
        return whole
    tree: dict[str, Any] = {}
    for line in filter(str.strip, text.splitlines()):
        name, colon, value = line.partition(":")
        path = [part.strip() for part in name.split(".")]
        if not colon or not all(path) or len(path) > _MAX_DEPTH or name.lstrip()[0] in '{["':
            raise ValueError("Write each value on its own line: its name, a colon and the value.")
        branch = tree
        for key in path[:-1]:
            branch = branch.setdefault(key, {}) if isinstance(branch, dict) else branch
        if not isinstance(branch, dict) or path[-1] in branch:
            raise ValueError(f"{name.strip()} is given a value twice.")
        branch[path[-1]] = (_value(value),)  # The tuple marks a value, which may itself be a mapping.
    return _with_lists(tree)


def _with_lists(node: Any) -> Any:
    if isinstance(node, tuple):
        return node[0]
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {key: _with_lists(child) for key, child in node.items()}
