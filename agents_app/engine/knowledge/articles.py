"""An article: one Markdown file that the bank has approved."""

import posixpath
import re
from dataclasses import dataclass
from datetime import date
from weakref import WeakValueDictionary

from agents_app.engine.config import Problems, file_hash
from agents_app.engine.knowledge.front_matter import Audience, read_front_matter, split

#: A heading of either style. A fenced block of code is matched too, so that a comment in it is passed over.
_HEADING = re.compile(
    r"^```(?s:.*?)(?:^```|\Z)|^ {0,3}#{1,6}[ \t]+(?P<marked>\S.*)|^(?P<underlined>\S.*)\n={3,}[ \t]*$",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Article:
    """Two releases that hold the same file share one instance, so work that is cached by it is not redone."""

    #: From the workspace's root.
    path: str
    #: The SHA-256 of `text`, as the release's manifest has it. It names this exact version.
    hash: str
    #: The whole file.
    text: str
    body_start: int
    title: str
    audience: Audience
    first_day: date | None
    last_day: date | None
    language: str | None
    url: str | None

    @property
    def body(self) -> str:
        """The Markdown below the front matter."""
        return self.text[self.body_start :]

    def is_in_force(self, day: date) -> bool:
        return (self.first_day or day) <= day <= (self.last_day or day)


_in_use: WeakValueDictionary[tuple[str, str], Article] = WeakValueDictionary()


def read_article(path: str, text: str, problems: Problems) -> Article | None:
    """None means that the file has errors, which have been reported."""
    if known := _in_use.get((path, text)):
        return known
    if (front_matter := read_front_matter(path, text, problems)) is None:
        return None
    _yaml, body_start = split(text)
    body = text[body_start:]
    if not body.strip():
        problems.add(path, 1, "The article has no text. Write some, or remove the file.")
        return None
    article = _in_use[path, text] = Article(
        path=path,
        hash=file_hash(text),
        text=text,
        body_start=body_start,
        title=" ".join((front_matter.title or first_heading(body) or _file_name(path)).split()),
        audience=front_matter.audience,
        first_day=front_matter.first_day,
        last_day=front_matter.last_day,
        language=front_matter.language,
        url=front_matter.url,
    )
    return article


def first_heading(body: str) -> str:
    for match in _HEADING.finditer(body):
        if heading := (match["marked"] or match["underlined"] or "").rstrip("# \t").strip("*_ "):
            return heading
    return ""


def _file_name(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
