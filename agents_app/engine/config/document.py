"""A parsed config file. It validates any part of itself against a schema, and reports errors by line."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, TypeVar, overload

from pydantic import BaseModel, TypeAdapter, ValidationError

from agents_app.engine.config.fields import REFERENCE, EnvSection, Origin
from agents_app.engine.config.nodes import KeyPath, Node, ParseError, Tree, children, parse
from agents_app.engine.config.problems import Problems
from agents_app.engine.config.secret_rules import secret_problems
from agents_app.engine.config.shapes import Shape
from agents_app.engine.config.text import normalise_text, text_problem
from agents_app.engine.config.validation_errors import (
    LIST,
    MAPPING,
    SchemaError,
    explain,
    schema_errors,
    subject,
)

T = TypeVar("T")


class Document:
    def __init__(self, file: str, text: str, root: Node, problems: Problems) -> None:
        self.file = file
        self.text = text
        self.problems = problems
        self.data: dict[str, Any] = root.value()
        self.root = root

    def get(self, path: KeyPath, default: Any = None) -> Any:
        node = self.root.find(path)
        return default if node is None else node.value()

    def line(self, path: KeyPath) -> int:
        """The line of the key or item at `path`, or of the nearest thing above it that was written."""
        node, offset = self.root, self.root.start
        for part in path:
            if (found := node.child(part)) is None:
                break
            offset, node = found[0].start, found[1]
        return self.line_at(offset)

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self.text)]

    def error(self, path: KeyPath, message: str) -> None:
        self.problems.add(self.file, self.line(path), message)

    def warn(self, path: KeyPath, message: str) -> None:
        self.problems.warn(self.file, self.line(path), message)

    @overload
    def validate(self, schema: type[T], at: KeyPath = (), context: Any = None) -> T | None: ...

    @overload
    def validate(self, schema: Any, at: KeyPath = (), context: Any = None) -> Any: ...

    def validate(self, schema: Any, at: KeyPath = (), context: Any = None) -> Any:
        """The value at `at`, validated as `schema`. If it is invalid, report each error and return None."""
        adapter, shape = _adapter_and_shape(schema)
        # The value is wrapped in a list so that `_coerce` can replace it, even if it is a scalar.
        holder = [self.get(at)]
        leaks = dict(secret_problems(holder[0], shape, at))
        for path, message in leaks.items():
            self.error(path, f"{subject(path)} {message}")
        while True:
            try:
                value = adapter.validate_python(holder[0], context=context)
            except ValidationError as error:
                errors = schema_errors(error, holder[0])
                coerced = [self._coerce(holder, schema_error, shape, at) for schema_error in errors]
                if any(coerced):
                    continue
                for path, message in explain(errors, shape, at):
                    if path not in leaks or message.startswith("Unknown key"):
                        self.error(path, message)
                return None
            if "${ENV:" in self.text:
                self._mark_origin(value, at)
            return None if leaks else value

    def _coerce(self, holder: list[Any], schema_error: SchemaError, shape: Shape, at: KeyPath) -> bool:
        """Fix a value whose meaning depends on the schema, and return whether anything changed.

        An unquoted `4200` becomes text where text is expected, and a section with no value is removed.
        """
        node = self.root.find(at + schema_error.path)
        if node is None or node.kind != "scalar" or node.style:
            return False
        *parents, last = (0, *schema_error.path)
        parent: Any = holder
        for part in parents:
            parent = parent[part]
        if isinstance(parent, dict) and last not in parent:
            return False
        if schema_error.details["type"] == "string_type" and isinstance(parent[last], int | float):
            parent[last] = node.text
            return True
        is_section = (
            schema_error.expected in (LIST, MAPPING) and last in shape.at(schema_error.path[:-1]).keys
        )
        if is_section and parent[last] is None:
            del parent[last]
            return True
        return False

    def origin(self, at: KeyPath) -> Origin:
        """Where each variable named at or below `at` first appears."""
        lines: dict[str, int] = {}
        for path, value in leaves(self.get(at), at):
            if isinstance(value, str):
                for name in REFERENCE.findall(value):
                    lines.setdefault(name, self.line(path))
        return Origin(self.file, lines)

    def _mark_origin(self, value: Any, path: KeyPath) -> None:
        """Tell each `EnvSection` in `value` where it was written, for errors about its variables."""
        if isinstance(value, EnvSection):
            value._origin = self.origin(path)
        if isinstance(value, BaseModel):
            value = dict(value)
        if isinstance(value, dict | list | tuple):
            for part, member in children(value):
                self._mark_origin(member, (*path, part))


def leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every scalar in plain data, with its key path."""
    if isinstance(value, dict | list):
        for part, member in children(value):
            yield from leaves(member, (*path, part))
    else:
        yield path, value


@lru_cache(maxsize=256)
def _adapter_and_shape(schema: Any) -> tuple[TypeAdapter[Any], Shape]:
    return TypeAdapter(schema), Shape([schema])


def parse_document(
    file: str, text: str, problems: Problems, parser: Callable[[str, str], Tree] = parse
) -> Document | None:
    """Parse YAML or JSON, as the name's extension says. None means that it failed, and has been reported."""
    text = normalise_text(text)
    if problem := text_problem(file, text):
        problems.extend([problem])
        return None
    try:
        tree = parser(file, text)
        root = tree.root or Node("map", 0, 0)
        if root.kind != "map":
            raise ParseError(root.start, 'The file must hold keys with their values, as in "key: value".')
    except ParseError as error:
        problems.add(file, text.count("\n", 0, min(error.offset, len(text) - 1)) + 1, error.message)
        return None
    document = Document(file, text, root, problems)
    for offset, message in tree.errors:
        problems.add(file, document.line_at(offset), message)
    return document
