"""Templates: the bank's words, with names in braces that stand for values. `{{` and `}}` are plain braces."""

import re
from collections.abc import Callable, Iterator
from string import Formatter
from typing import Any

#: A name, and any fields inside it: `amount`, `check.merchant.name`.
REFERENCE = re.compile(r"[^\W\d][\w-]*(?:\.[\w-]+)*")
#: What `value_at` returns for a field that is not there.
MISSING: Any = object()


def _parts(template: str) -> Iterator[tuple[str, str | None]]:
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        raise ValueError("has a brace without its partner. For a plain brace, write it twice.") from None
    for words, name, spec, conversion in parts:
        if name is not None and (spec or conversion or not REFERENCE.fullmatch(name)):
            raise ValueError("may hold only a name between braces, as in {amount} or {check.reference}.")
        yield words, name


def references_in(template: str) -> list[str]:
    """The names between braces. Raises `ValueError`, in words that can follow the template's name."""
    return [name for _, name in _parts(template) if name]


def only_reference(template: Any) -> str | None:
    """The name, if the template is one name in braces and nothing else."""
    is_braced = isinstance(template, str) and template.startswith("{") and template.endswith("}")
    return template[1:-1] if is_braced and REFERENCE.fullmatch(template[1:-1]) else None


def fill(template: str, text_of: Callable[[str], str]) -> str:
    """Replace each name with its text. Braces inside that text are not read again."""
    return "".join(words + (text_of(name) if name else "") for words, name in _parts(template))


def value_at(data: Any, path: str) -> Any:
    """The value at a dotted path, in which a number picks an item of a list. Else `MISSING`."""
    for key in filter(None, path.split(".")):
        if isinstance(data, dict) and key in data:
            data = data[key]
        elif isinstance(data, list) and key.isdecimal() and int(key) < len(data):
            data = data[int(key)]
        else:
            return MISSING
    return data
