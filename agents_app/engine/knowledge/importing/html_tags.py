"""Parses HTML, and answers small questions about its tags."""

import re
from collections.abc import Callable
from typing import Any

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.element import NavigableString

from agents_app.engine.knowledge.importing.converted import Unreadable

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CELLS = ("td", "th")
_BLOCKS = ("p", "div", "ul", "ol", "dl", "table", "section", "article", "main", "footer", "nav", *HEADINGS)
#: For a start tag: the open tags that it ends, and the tags beyond which it does not look for one.
_IMPLIED_ENDS = {
    **dict.fromkeys(_BLOCKS, (("p",), (*CELLS, "li", "button"))),
    **dict.fromkeys(("p", "table", "article", *HEADINGS), (("p", *HEADINGS), (*CELLS, "li", "button"))),
    **dict.fromkeys(CELLS, (CELLS, ("table",))),
    **dict.fromkeys(("dt", "dd"), (("dt", "dd"), ("dl",))),
    **dict.fromkeys(("tbody", "tfoot"), (("thead", "tbody", "tr"), ("table",))),
    "tr": (("tr",), ("table",)),
    "li": (("li",), ("ul", "ol")),
    "body": (("head",), ()),
}


class _Soup(BeautifulSoup):
    """Python's parser leaves `<td>`, `<li>` and `<p>` open until an end tag, which HTML does not require."""

    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        ended, boundary = _IMPLIED_ENDS.get(name, ((), ()))
        for tag in reversed(self.tagStack if ended else ()):
            if tag.name in ended:
                self.handle_endtag(tag.name)
            if tag.name in ended or tag.name in boundary:
                break
        return super().handle_starttag(name, *args, **kwargs)


def parse(html: str) -> BeautifulSoup:
    try:
        return _Soup(f"<html>{html}", "html.parser")
    except ParserRejectedMarkup:
        raise Unreadable("Its HTML is damaged. Open it in a browser, and save it again.") from None


def text_of(tag: Tag) -> str:
    return " ".join(tag.get_text(" ").split())


def remove(root: Tag, is_unwanted: Callable[[Tag], bool], among: tuple[str, ...] | bool = True) -> list[Tag]:
    """Take out the outermost tags that match, and return them."""
    removed = []
    gone: set[int] = set()
    for tag in root.find_all(among):
        if id(tag) not in gone and is_unwanted(tag):
            gone.update(map(id, tag.find_all(True)))
            removed.append(tag.extract())
    return removed


def names_of(tag: Tag) -> set[str]:
    """The words in its class and its id."""
    names = " ".join(str(name or "") for name in (*tag.get_attribute_list("class"), tag.get("id")))
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names).lower()))


def is_in_a_sentence(tag: Tag) -> bool:
    beside = (tag.previous_sibling, tag.next_sibling)
    has_words_beside = any(type(each) is NavigableString and re.search(r"\w", each) for each in beside)
    return has_words_beside and tag.name not in _BLOCKS and tag.name not in ("header", "aside", "form")
