"""A change to articles in sentences."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

from agents_app.engine.config.merging.lines import edits, lines_of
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
#: Where a paragraph, a heading or a list's item begins.
_BLOCK_START = re.compile(r"\n\s*\n|\n(?=[ \t]*(?:#|[-*+] |[0-9]+[.)] ))")
_HEADING = re.compile(r"#+ .*")
#: A number, with any sign of currency or per cent that touches it.
_FIGURE = re.compile(r"[$€£¥₹]?\d+(?:[.,:/-]\d+)*%?")
#: A header row, the rule under it, and the other rows.
_TABLE = re.compile(r"^(\|.*)\n\|[-:| ]+$((?:\n\|.*)*)", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def describe(before: Articles, after: Articles, paths: Iterable[str]) -> Iterator[Sentence]:
    for path in paths:
        old, new = before.get(path), after.get(path)
        if old and path not in after.config.workspace:
            yield Sentence(path, f"The article “{old.title}” is removed.")
        elif old and new and old.hash != new.hash:
            yield from (Sentence(path, text) for text in edits_in_words(old, new))
        elif new and not old:
            yield from (Sentence(path, text) for text in _introduction(new, after.agents_of(path)))


def _introduction(article: Article, agents: list[str]) -> Iterator[str]:
    """The text is quoted as it is written, since a model also reads what a rendering would hide."""
    yield f"New article “{article.title}”, for {AUDIENCE_WORDS[article.audience]}."
    if article.audience != "staff":
        yield f"Agents that may use it: {', '.join(sorted(agents))}."
    unset = replace(article, first_day=None, last_day=None, language=None, url=None)
    yield from _setting_changes(unset, article)
    for block in map(str.strip, _BLOCK_START.split(_quotable(article))):
        if _HEADING.fullmatch(block):
            yield f"Heading: “{block.lstrip('# ')}”"
        elif block:
            yield f"“{block}”"


def _quotable(article: Article) -> str:
    """The text, with each row of a table as a paragraph in which the cells are named by their columns."""
    return _TABLE.sub(lambda table: "\n\n".join(_rows(*table.groups())) + "\n", article.body.strip())


def _rows(header: str, rows: str) -> Iterator[str]:
    """A cell beyond the last column is kept, although a rendering hides it."""
    columns = _cells(header)
    yield f"Columns: {'; '.join(columns)}"
    for row in rows.split("\n")[1:]:
        cells = zip_longest(columns, _cells(row), fillvalue="")
        yield "; ".join(f"{column}: {cell}" if column else cell for column, cell in cells if cell)


def _cells(row: str) -> list[str]:
    _, *cells, last = map(str.strip, _CELL_BORDER.split(row))
    return [*cells, last] if last else cells


def edits_in_words(old: Article, new: Article) -> list[str]:
    """Empty if the text's changes cannot be put into sentences, so that the approver reads the file."""
    in_text = text_changes(_quotable(old), _quotable(new))
    if not in_text and old.body.strip() != new.body.strip():
        return []
    return [*_setting_changes(old, new), *_figure_changes(old, new), *in_text]


def _figure_changes(old: Article, new: Article) -> Iterator[str]:
    """One digit is easy to miss in a quoted line, so a line in which only figures differ is summed up."""
    old_lines, found = lines_of(old.body), []
    for edit in edits(old_lines, lines_of(new.body)):
        for was, now in zip(old_lines[edit.start : edit.end], edit.lines, strict=False):
            if _FIGURE.split(was) == _FIGURE.split(now):
                pairs = zip(_FIGURE.findall(was), _FIGURE.findall(now), strict=True)
                found += [f"{before} becomes {after}" for before, after in pairs if before != after]
    if found:
        yield f"{'; '.join(found)}."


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
