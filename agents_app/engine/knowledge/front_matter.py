"""The settings at the top of an article, between two lines of dashes."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from agents_app.engine.config import (
    NOT_SECRET,
    Problems,
    Section,
    Text,
    Url,
    editing,
    has_reference,
    parse_document,
)
from agents_app.engine.languages import LanguageTag

#: `customers` may be quoted and cited. `agent` may be followed, but not quoted. No model sees `staff`.
Audience = Literal["customers", "agent", "staff"]

_OPENING = re.compile(r"\s*^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
#: Outside the dashes, such a line would be ordinary text, and the article would be shown to customers.
_STRAY_SETTING = re.compile(
    r"^[ \t]*(?:audience[ \t]*[:=][ \t\"']*(?:agent|staff)s?"
    r"|(?:from|until)[ \t]*[:=][ \t\"']*[0-9-]{10})[ \t\"']*$",
    re.MULTILINE | re.IGNORECASE,
)
#: How much of an article's start is searched for such a line.
_START_CHARS = 500
_HOW_TO_WRITE = 'Put the settings at the very top of the file, between two lines that hold only "---".'


def _day(value: Any) -> Any:
    """Pydantic alone would read a number as seconds since 1970."""
    if value is None or isinstance(value, date):
        return value
    try:
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", str(value)):
            return date.fromisoformat(value)
    except ValueError:
        pass
    raise ValueError("must be a date, written as year-month-day, such as 2027-03-31.")


_Day = Annotated[date | None, BeforeValidator(_day)]


class FrontMatter(Section):
    """An article's settings. Each is optional."""

    title: Annotated[Text | None, NOT_SECRET] = Field(
        default=None, description="By default the first heading, and then the file's name."
    )
    audience: Audience = Field(default="customers", description="Who may read it.")
    first_day: _Day = Field(default=None, alias="from", description="The first day on which it is found.")
    last_day: _Day = Field(default=None, alias="until", description="The last day on which it is found.")
    language: LanguageTag | None = Field(default=None, description="The language that it is written in.")
    url: Annotated[Url | None, NOT_SECRET] = Field(default=None, description="Where a customer can read it.")

    @field_validator("url")
    @classmethod
    def _is_written_out(cls, url: str | None) -> str | None:
        """`Url` leaves a reference to be checked once it is resolved, and this one never is."""
        if url and has_reference(url):
            raise ValueError("is shown to customers as it is written, so it cannot hold ${ENV:...}.")
        return url

    @model_validator(mode="after")
    def _begins_before_it_ends(self) -> Self:
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError('has "until" before "from", so the article would never be found.')
        return self


def split(text: str) -> tuple[str, int]:
    """The front matter's YAML, with its lines where the file has them, and the offset of the body."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not (opening and closing):
        return "", 0
    lines_above = "\n" * opening[0].count("\n")
    return lines_above + text[opening.end() : closing.start()], closing.end()


def read_front_matter(path: str, text: str, problems: Problems) -> FrontMatter | None:
    """None means that it has errors, which have been reported."""
    yaml, body_start = split(text)
    if not body_start and (opening := _OPENING.match(text)):
        problems.add(path, opening[0].count("\n"), f'This "---" is never closed. {_HOW_TO_WRITE}')
        return None
    stray = _STRAY_SETTING.search(text, body_start, body_start + _START_CHARS)
    if stray:
        line = text.count("\n", 0, stray.start()) + 1
        problems.add(path, line, f"This setting would be read as part of the text. {_HOW_TO_WRITE}")
        return None
    if not yaml.strip():
        return FrontMatter()
    own_problems = Problems()
    document = parse_document(path, yaml, own_problems)
    front_matter = document.validate(FrontMatter) if document else None
    problems.extend(own_problems.errors)
    return None if own_problems else front_matter


def with_front_matter(front_matter: FrontMatter, body: str) -> str:
    """An article's text. It always states the audience, so that nobody has to know the default."""
    data = front_matter.model_dump(mode="json", by_alias=True, exclude_none=True)
    return f"---\n{editing.dump(data)}---\n\n{body.strip()}\n"
