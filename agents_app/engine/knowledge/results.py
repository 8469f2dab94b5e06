"""What a search returns, and what a reply cites."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from agents_app.engine.knowledge.front_matter import Audience


@dataclass(frozen=True, slots=True)
class Passage:
    """A part of an article that a search found. Read its fields as attributes or as keys."""

    #: The article's path from the workspace's root.
    article: str
    #: The article's title.
    title: str
    #: Markdown. It begins with the headings above it, and a part of a table has the table's header.
    text: str
    #: `customers`, `agent` or `staff`.
    audience: Audience = "customers"
    #: Where a customer can read the article, if it says.
    url: str | None = None

    def __getitem__(self, key: str) -> Any:
        return asdict(self)[key]


@dataclass(frozen=True, slots=True)
class SearchResult:
    #: Best first. Empty if nothing relevant was found.
    passages: list[Passage] = field(default_factory=list)
    mode: Literal["keywords", "hybrid"] = "keywords"
    #: Why the embeddings were not used, though the release has them. It is safe to show and to store.
    fault: str = ""


@dataclass(frozen=True, slots=True)
class Source:
    """An article that a reply cites. Read its fields as attributes or as keys."""

    #: The article's path from the workspace's root.
    article: str
    #: The article's title.
    title: str
    #: Where a customer can read the article, if it says.
    url: str | None = None

    def __getitem__(self, key: str) -> Any:
        return asdict(self)[key]
