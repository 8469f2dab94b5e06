"""Edits to a config file's text by key path. Comments, order, quoting and spacing outside the edit stay.

Every result is parsed again and compared with the intended data. An edit that cannot be made exactly
raises `EditError`, and never returns an approximation.
"""

import json
from typing import Any

from agents_app.engine.config.document import parse_document
from agents_app.engine.config.nodes import KeyPath, is_json
from agents_app.engine.config.problems import ConfigError, Problem, Problems
from agents_app.engine.config.text import TOO_LARGE, is_too_large
from agents_app.engine.config.validation_errors import subject
from agents_app.engine.config.writing import BlockWriter, as_json
from agents_app.engine.config.yaml_patch import REMOVED, Patcher, fingerprint, without_removed

DEFAULT_FILE = "config.yaml"


class EditError(ConfigError):
    """The text does not parse, the path does not exist, or the edit cannot be made exactly."""


def set_value(text: str, path: KeyPath, value: Any, file: str = DEFAULT_FILE) -> str:
    """Put `value` at `path`, making any mappings that lead to it.

    Given a list or a mapping, only what differs from the old one is rewritten. The path `()` is the file.
    """
    edit = _Edit(file, text)
    if path:
        edit.container(path, create=True)[path[-1]] = edit.as_plain_data(value)
    elif isinstance(value, dict):
        edit.data = edit.as_plain_data(value)
    else:
        raise edit.error("A file must hold keys with their values.")
    return edit.finish()


def delete(text: str, path: KeyPath, file: str = DEFAULT_FILE) -> str:
    """Remove a key or a list item. Comments on lines of their own are kept."""
    edit = _Edit(file, text)
    container = edit.container(path, create=False)
    if isinstance(container, list):
        container[int(path[-1])] = REMOVED
    else:
        del container[path[-1]]
    return edit.finish()


def append(text: str, path: KeyPath, item: Any, file: str = DEFAULT_FILE) -> str:
    """Add `item` to the end of the list at `path`, making the list if there is none."""
    edit = _Edit(file, text)
    container = edit.container(path, create=True)
    items = container.get(path[-1]) if isinstance(container, dict) else container[path[-1]]
    if not isinstance(items, list | None):
        raise edit.error(f"{subject(path)} is not a list.")
    container[path[-1]] = [*(items or []), edit.as_plain_data(item)]
    return edit.finish()


def rewrite(text: str, data: dict[str, Any], file: str = DEFAULT_FILE) -> str:
    """Make the file hold `data`, which came from config files and so is written just as it is."""
    edit = _Edit(file, text)
    edit.data = data
    return edit.finish()


def dump(data: dict[str, Any], file: str = DEFAULT_FILE) -> str:
    """The text of a new file."""
    return set_value("", (), data, file)


class _Edit:
    def __init__(self, file: str, text: str) -> None:
        problems = Problems()
        document = parse_document(file, text, problems)
        if document is None or problems:
            raise EditError(problems.errors)
        self.file = file
        self.document = document
        self.data: dict[str, Any] = document.get(())

    def error(self, message: str) -> EditError:
        return EditError([Problem(self.file, None, message)])

    def as_plain_data(self, value: Any) -> Any:
        try:
            return json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError, RecursionError) as error:
            raise self.error(f"This value cannot be written to a config file: {error}.") from None

    def container(self, path: KeyPath, create: bool) -> Any:
        """The list or mapping that holds the last part of `path`."""
        holder: Any = self.data
        for depth, part in enumerate(path, start=1):
            if isinstance(holder, dict):
                reachable = isinstance(part, str) and (create or part in holder)
            else:
                reachable = isinstance(holder, list) and isinstance(part, int) and 0 <= part < len(holder)
            if not reachable:
                raise self.error(f"{subject(path[:depth])} is not in the file.")
            if depth == len(path):
                return holder
            child = holder.get(part) if isinstance(holder, dict) else holder[part]
            if create and child is None:
                holder[part] = {}
            holder = holder[part]
        raise self.error("The path names nothing.")

    def finish(self) -> str:
        """The new text, once it has been parsed again and found to hold exactly `self.data`."""
        wanted = fingerprint(self.data)
        is_empty_json = is_json(self.file) and not self.document.text
        if wanted == fingerprint(self.document.data) and not is_empty_json:
            return self.document.text
        problems = Problems()
        # An indented comment below a `|` block would become part of it, so the second attempt avoids `|`.
        for literals in (True, False):
            text = self._render(literals)
            if is_too_large(text):
                raise self.error(TOO_LARGE)
            problems = Problems()
            result = parse_document(self.file, text, problems)
            if result and not problems and fingerprint(result.data) == wanted:
                return text
        reason = problems.errors[0].message if problems else "It would change another value too."
        raise self.error(f"This change cannot be made exactly, so edit the file's text instead. {reason}")

    def _render(self, literals: bool) -> str:
        original, root = self.document.text, self.document.root
        text = original if original.endswith("\n") or not original else f"{original}\n"
        if root.end:
            written = Patcher(text, is_json(self.file), literals).rewrite(root, self.data)
            return written if text == original or not literals else written.removesuffix("\n")
        if is_json(self.file):
            return f"{as_json(without_removed(self.data), '')}\n"
        return f"{text}{BlockWriter(literals).value(without_removed(self.data), '')}\n"
