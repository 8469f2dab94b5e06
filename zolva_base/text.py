"""Formats values for display: Markdown, percentages, durations, JSON and actors."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.token import Token

MISSING = "–"

#: An article's other links lead to pages of the site that it came from, which the console does not have.
_OUTSIDE_LINK = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)
#: A page has its own first two levels of heading.
_ARTICLE_HEADINGS_BELOW = 2

# HTML is off. So are images, which would make the reader's browser fetch a URL that the writer chose.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
# This one reads images, which `render_article` turns into links.
_ARTICLE_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def render_markdown(text: str) -> SafeString:
    return _html(_MARKDOWN.parse(str(text)))


def render_article(text: str, title: str | None = None) -> SafeString:
    """An article's body or a passage. In a template, put `text|article_markdown` in a `.prose` element.

    A heading at the top that only repeats `title` is left out.
    """
    tokens = _ARTICLE_MARKDOWN.parse(str(text))
    if tokens and tokens[0].type == "heading_open" and tokens[1].content == title:
        del tokens[:3]
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    levels = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(_ARTICLE_HEADINGS_BELOW + levels.index(token.tag) + 1, 6)}"
    for token in tokens:
        if token.children:
            token.children = list(_with_outside_links_only(_with_images_as_links(token.children)))
    return _html(tokens)


def _with_images_as_links(tokens: list[Token]) -> Iterator[Token]:
    """An image inside a link is reduced to its description."""
    is_in_link = False
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            is_in_link = token.type == "link_open"
        if token.type != "image":
            yield token
            continue
        words = Token("text", "", 0, content=token.content or _("Image"))
        if is_in_link:
            yield words
        else:
            yield Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
            yield words
            yield Token("link_close", "a", -1)


def _with_outside_links_only(tokens: Iterable[Token]) -> Iterator[Token]:
    """Any other link is reduced to its text."""
    is_kept = True
    for token in tokens:
        if token.type == "link_open":
            is_kept = bool(_OUTSIDE_LINK.match(str(token.attrs["href"])))
            token.attrs.update(target="_blank", rel="noopener noreferrer")
        if is_kept or token.type not in ("link_open", "link_close"):
            yield token


def _html(tokens: list[Token]) -> SafeString:
    for token in tokens:
        # A table's cell is aligned by an inline style, which the content security policy forbids.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).replace("text-align:", "align-")
    return SafeString(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))  # nosec B703


def percent(share: object) -> str:
    """Format a share from 0 to 1. Rounding never turns "almost all" into 100%, or "a few" into 0%."""
    if not isinstance(share, int | float) or not math.isfinite(share):
        return MISSING
    if 0 < share < 0.0005:
        return "<0.1%"
    value = min(share * 100, 99.9) if share < 1 else share * 100
    return f"{value:.1f}".removesuffix(".0") + "%"


def duration(length: object) -> str:
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if not isinstance(seconds, int | float):
        return MISSING
    if 0 < seconds < 1:
        return _("%d ms") % (seconds * 1000)
    minutes, rest = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return _("%(days)d d %(hours)d h") % {"days": days, "hours": hours}
    if hours:
        return _("%(hours)d h %(minutes)d min") % {"hours": hours, "minutes": minutes}
    return _("%d min") % minutes if minutes else _("%d s") % rest


def pretty_json(data: object) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False, default=str)


def actor(name: object) -> str:
    kind, _colon, who = str(name or "").partition(":")
    wording = {"user": "%s", "key": _("%s (API key)"), "cli": _("%s (command line)")}
    if kind in wording:
        return wording[kind] % who
    return _("System") if name == "system" else str(name or MISSING)
