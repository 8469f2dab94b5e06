"""What the reader of each format returns."""

from dataclasses import dataclass, field
from typing import Any

from agents_app.engine.config import normalise_text, quoted

_QUOTED = 5


class Unreadable(Exception):
    """A file cannot be imported. The message names the cause, and what to do about it."""


@dataclass(slots=True)
class Converted:
    """One article, before it has a path or an audience."""

    #: Markdown, without front matter.
    body: str
    #: The front matter that the source states, by its keys in an article.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Front matter to use where neither the source nor the existing article states any.
    defaults: dict[str, Any] = field(default_factory=dict)
    #: What was left out or decided, for the person who imports.
    notes: list[str] = field(default_factory=list)
    #: Its headers, footers and watermarks, which are not in the body and may say who it is for.
    margins: list[str] = field(default_factory=list)
    #: If the file holds many articles: this one's folders and name, and its place in the file.
    names: tuple[str, ...] = ()
    place: str = ""


@dataclass(frozen=True, slots=True)
class RefusedPart:
    """Rows or pages that cannot be imported, in a file whose other parts can."""

    place: str
    cause: str


Parts = list[Converted | RefusedPart]


def decode(content: bytes, advice: str = "Save the file as UTF-8.") -> str:
    try:
        text = normalise_text(content.decode())
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"Line {line} is not UTF-8 text. {advice}") from None
    if "\x00" in text:
        raise Unreadable(f"The file is not UTF-8 text. {advice}")
    return text


def left_out(reason: str, texts: list[str]) -> list[str]:
    """A note that quotes the first few texts, if there are any."""
    distinct = list(dict.fromkeys(filter(None, texts)))
    more = f", and {len(distinct) - _QUOTED:,} more" if len(distinct) > _QUOTED else ""
    return [f"Left out as {reason}: {', '.join(map(quoted, distinct[:_QUOTED]))}{more}."] if distinct else []


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
