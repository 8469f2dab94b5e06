"""Prints output. Text from files, customers and models is never interpreted as markup or terminal codes."""

import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, TextIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _escape_for_terminal(text: object, stream: TextIO) -> str:
    shown = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def _print(text: object, style: str | None, stream: TextIO) -> None:
    shown = _escape_for_terminal(text, stream)
    if style and stream.isatty():
        from rich.console import Console
        from rich.text import Text

        Console(file=stream).print(Text(shown, style=style), soft_wrap=True)
    else:
        print(shown, file=stream, flush=True)


def say(text: object = "", style: str | None = None) -> None:
    """Print to standard output. `style` is a Rich style, such as "bold green", used only on a terminal."""
    _print(text, style, sys.stdout)


def warn(text: object, style: str | None = None) -> None:
    """Print to standard error."""
    _print(text, style, sys.stderr)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, default=_as_data), flush=True)


def _as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with one row a line and nothing truncated, so that `grep` works on it."""
    from rich.cells import cell_len

    table = [
        [" ".join(_escape_for_terminal(cell, sys.stdout).split()) for cell in row] for row in (headers, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        say("  ".join(cells).rstrip(), style=None if number else "bold")
