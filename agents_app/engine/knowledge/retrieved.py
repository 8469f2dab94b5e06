"""The passages that a conversation's model has been given."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from agents_app.engine.bridge.types import Message
from agents_app.engine.prompting import to_json

#: The key, in the data of a knowledge tool's result and of its audit step, of each article's hash by its
#: path. Only the runtime sets it, so no other tool's result can pass for an article.
ARTICLES_KEY = "articles"


class RetrievedPassage(NamedTuple):
    article: str
    #: The version of the article that the passage came from.
    hash: str
    title: str
    audience: str
    text: str
    url: str | None


def is_knowledge_result(message: Message) -> bool:
    return message.role == "tool" and ARTICLES_KEY in message.data


def has_knowledge_result(history: Iterable[Message]) -> bool:
    """Whether a knowledge tool has returned a result, even one with no passages."""
    return any(map(is_knowledge_result, history))


def passages_in(history: Iterable[Message]) -> Iterator[RetrievedPassage]:
    for message in filter(is_knowledge_result, history):
        versions = message.data[ARTICLES_KEY]
        for each in json.loads(message.content)["passages"]:
            path = each["article"]
            yield RetrievedPassage(
                path, versions[path], each["title"], each["audience"], each["text"], each.get("url")
            )


def without_articles(result: Message, paths: Container[str]) -> Message:
    """A copy of a knowledge tool's result that has no passage of these articles."""
    found = json.loads(result.content)
    found["passages"] = [each for each in found["passages"] if each["article"] not in paths]
    return result.model_copy(update={"content": to_json(found)})


def articles_in(result: Mapping[str, Any], versions: Mapping[str, str]) -> list[dict[str, str]]:
    """Each article in a knowledge tool's result, best first, described as in a reply's citations."""
    by_path = {each["article"]: each for each in result["passages"]}
    return [
        {"article": path, "title": each["title"], "audience": each["audience"], "hash": versions[path]}
        for path, each in by_path.items()
    ]
