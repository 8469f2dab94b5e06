"""A saved web page: its article, without the site around it and without what a reader would not see."""

import re

from bs4 import Tag

from agents_app.engine.knowledge.importing import visible
from agents_app.engine.knowledge.importing.converted import (
    Converted,
    Parts,
    Unreadable,
    counted,
    decode,
    left_out,
)
from agents_app.engine.knowledge.importing.html_tags import parse, text_of
from agents_app.engine.knowledge.importing.html_to_markdown import to_markdown, with_title
from agents_app.engine.knowledge.importing.main_content import article_in, telling_text

MAX_TAGS = 100_000


def read(content: bytes, name: str) -> Parts:
    if content.count(b"<") > MAX_TAGS:
        raise Unreadable(f"The page has more than {MAX_TAGS:,} tags, which is the limit. Split it.")
    page = parse(decode(content))
    title = text_of(page.title) if page.title else ""
    canonical = page.select_one("link[rel~=canonical][href^='https://']")
    defaults = {"url": str(canonical["href"]).strip()} if canonical else {}
    hidden = visible.prepare(page)
    telling = telling_text(page)
    root = article_in(page)
    notes = left_out("part of the site", _outside(root, telling))
    if count := visible.remove_hidden(root, hidden):
        notes.append(f"Left out: {counted(count, 'piece')} of hidden text.")
    if pictures := len(root.find_all("img")):
        notes.append(f"Left out: {counted(pictures, 'picture')}.")
    markdown = to_markdown(root)
    if not re.search(r"^[^#\n]", markdown, re.MULTILINE):
        raise Unreadable(
            "The page has no article, only menus or scripts. "
            "If a script draws its text, open the page in a browser and save it from there."
        )
    return [Converted(with_title(markdown, title or name), defaults=defaults, notes=notes)]


def _outside(root: Tag, tags: list[Tag]) -> list[str]:
    inside = {id(root), *map(id, root.find_all(True))}
    return [text_of(tag) for tag in tags if id(tag) not in inside]


def fragment_as_markdown(html: str) -> str:
    """For HTML that is all article, such as an answer in a spreadsheet."""
    fragment = parse(html)
    visible.remove_hidden(fragment, visible.prepare(fragment))
    return to_markdown(fragment)
