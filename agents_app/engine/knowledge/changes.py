"""A change to articles in sentences: all of it, and the parts that show an article to more readers."""

from collections.abc import Iterable, Iterator

from agents_app.engine.file_kinds.base import Sentence
from agents_app.engine.file_kinds.markdown import text_changes
from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.front_matter import Audience
from agents_app.engine.knowledge.listed import Articles
from agents_app.engine.languages import language_name

AUDIENCE_WORDS: dict[Audience, str] = {
    "customers": "customers",
    "agent": "the agent to follow, and never to quote",
    "staff": "staff only",
}
OPENNESS: dict[Audience, int] = {"staff": 0, "agent": 1, "customers": 2}


def describe(before: Articles, after: Articles, paths: Iterable[str]) -> Iterator[Sentence]:
    for path in paths:
        old, new = before.get(path), after.get(path)
        if old and path not in after.config.workspace:
            yield Sentence(path, f"The article “{old.title}” is removed.")
        elif old and new and old.hash != new.hash:
            yield from (Sentence(path, text) for text in _changes(old, new))


def _changes(old: Article, new: Article) -> list[str]:
    """Empty if the text's changes cannot be put into sentences, so that the approver reads the file."""
    in_text = text_changes(old.body.strip(), new.body.strip())
    if not in_text and old.body.strip() != new.body.strip():
        return []
    return [*_setting_changes(old, new), *in_text]


def _setting_changes(old: Article, new: Article) -> Iterator[str]:
    if old.title != new.title:
        yield f"Its title is now “{new.title}”. It was “{old.title}”."
    if old.audience != new.audience:
        yield f"It is now for {AUDIENCE_WORDS[new.audience]}. It was for {AUDIENCE_WORDS[old.audience]}."
    if old.first_day != new.first_day:
        yield f"It is found from {new.first_day}." if new.first_day else "It no longer has a first day."
    if old.last_day != new.last_day:
        yield f"It is found until {new.last_day}." if new.last_day else "It no longer expires."
    if old.language != new.language:
        yield f"Its language is {language_name(new.language) if new.language else 'no longer stated'}."
    if old.url != new.url:
        yield f"Customers get the link {new.url}." if new.url else "Customers no longer get a link to it."


def safety_changes(before: Articles, after: Articles) -> Iterator[Sentence]:
    for path, new in after.items():
        old = before.get(path)
        if old and OPENNESS[new.audience] > OPENNESS[old.audience]:
            reader = "Customers may be told" if new.audience == "customers" else "Models may read"
            yield Sentence(path, f"{reader} “{new.title}”, which was for {AUDIENCE_WORDS[old.audience]}.")
