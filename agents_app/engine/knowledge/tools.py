"""The built-in tools `search_knowledge` and `read_article`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import BaseModel, Field

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.front_matter import Audience
from agents_app.engine.knowledge.results import Passage, SearchResult
from agents_app.engine.knowledge.scope import Scope
from agents_app.engine.knowledge.search.passages import Span, joined, split
from agents_app.engine.masking import Masker
from agents_app.engine.offload import offload
from agents_app.engine.tools import ToolContext, ToolContractError
from agents_app.engine.tools.function import FunctionTool

if TYPE_CHECKING:
    from agents_app.engine.knowledge.knowledge_base import KnowledgeBase

SEARCH, READ = "search_knowledge", "read_article"
KNOWLEDGE_TOOLS = (SEARCH, READ)
#: How many passages a model gets from one search.
PASSAGES_FOR_A_MODEL = 5
#: A longer article is read in parts.
PART_CHARS = 12_000

_NOTHING_FOUND = (
    "No approved article answers this. You may search once more in other words. Otherwise tell the customer "
    "that you do not know, and offer a person. Do not guess."
)
# The same words for an article that the agent may not read, so that it cannot learn which ones exist.
_NO_SUCH_ARTICLE = f'There is no such article. Give the "article" of a passage that {SEARCH} returned.'


@dataclass(frozen=True, slots=True)
class KnowledgeContext(ToolContext):
    """What the orchestrator gives to these tools. The model chooses none of it."""

    knowledge: "KnowledgeBase"
    scope: Scope
    masker: Masker
    language: str | None
    #: The search that the call made, for the audit log.
    searches: list[SearchResult] = field(default_factory=list)


class ShownPassage(BaseModel):
    article: str
    title: str
    audience: Audience
    text: str
    url: str | None = Field(default=None, exclude_if=lambda url: url is None)


class Found(BaseModel):
    """The result of either tool."""

    passages: list[ShownPassage]
    note: str = Field(default="", exclude_if=lambda note: not note)


async def search_knowledge(query: Annotated[str, Field(min_length=1)], context: ToolContext) -> Found:
    """Search the bank's approved articles. Use it before you answer about fees, limits, products or how-tos.

    Write the query as the customer's question or its key words, with the product's name and nothing personal.
    """
    call = cast(KnowledgeContext, context)
    result = await call.knowledge.search(
        query, call.scope, masker=call.masker, top=PASSAGES_FOR_A_MODEL, language=call.language
    )
    call.searches.append(result)
    return as_found(result.passages, "" if result.passages else _NOTHING_FOUND)


async def read_article(article: str, context: ToolContext, part: Annotated[int, Field(ge=1)] = 1) -> Found:
    """Read the whole of an article that a search found. A long one comes in parts."""
    call = cast(KnowledgeContext, context)
    found = call.knowledge.articles.get(article)
    if found is None or not call.scope.includes(found):
        raise ToolContractError(_NO_SUCH_ARTICLE)
    parts = await offload(partial(_parts, found), size=len(found.text))
    if part > len(parts):
        raise ToolContractError(f"The last part of this article is part {len(parts)}.")
    note = f"This is part {part} of {len(parts)}." if len(parts) > 1 else ""
    text = parts[part - 1].text(found)
    return as_found([Passage(found.path, found.title, text, found.audience, found.url)], note)


def _parts(article: Article) -> list[Span]:
    """Each part is whole passages, so that it begins with its headings and its table's header."""
    return joined(split(article), PART_CHARS)


def as_found(passages: Iterable[Passage], note: str = "") -> Found:
    shown = [
        ShownPassage(
            article=each.article,
            title=each.title,
            audience=each.audience,
            text=each.text,
            url=each.url if each.audience == "customers" else None,
        )
        for each in passages
    ]
    return Found(passages=shown, note=note)


class KnowledgeTool(FunctionTool):
    is_built_in = True

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, None, None, read_only=True)
        self.source = "Zolva"


@cache
def knowledge_tools() -> tuple[KnowledgeTool, ...]:
    return KnowledgeTool(search_knowledge), KnowledgeTool(read_article)
