"""Finds a web page's article, and takes out the site around it."""

import re

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString

from agents_app.engine.knowledge.importing.html_tags import (
    HEADINGS,
    is_in_a_sentence,
    names_of,
    remove,
    text_of,
)

_SITE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"}
#: Words in a class or an id.
_SITE_WORDS = {
    *("nav", "navbar", "navigation", "topnav", "sidenav", "menu", "menus", "megamenu", "sidebar", "topbar"),
    *("breadcrumb", "breadcrumbs", "masthead", "footer", "toc", "pagination", "skip", "newsletter"),
    *("author", "byline"),
    *("share", "social", "related", "advert", "ads", "modal", "popup"),
}
_CONSENT_WORDS = {"cookie", "cookies", "cookiebanner", "consent", "gdpr", "onetrust", "cookiebot"}
_CONSENT_TEXT = re.compile(r"\buses? cookies\b", re.IGNORECASE)
_COPYRIGHT = re.compile(r"^(?:copyright )?©|all rights reserved", re.IGNORECASE)
_CONTAINERS = ("div", "section", "ul", "ol", "p", "td", "aside", "span")
_SHORT_TEXT = 400
#: What readers wrote, or are asked. A figure in it is not the bank's.
_READER_WORDS = {"comments", "feedback", "votes", "reaction"}
#: Where help centres and WordPress put the author's text.
_BODY = re.compile(r"(?:article|entry|post)[-_]+(?:body|content)$")
#: Beside "header" or "footer", these name a part of the text and not of the page.
_PART_WORDS = {"card", "table", "section", "panel", "box", "note", "row", "accordion", "faq", "tab", "plan"}
_FIGURE = re.compile(r"[$€£¥₹%]")
#: In letters.
_SENTENCE = 20


def telling_text(page: BeautifulSoup) -> list[Tag]:
    """The tags whose own text a person should hear of if it is left out: figures, and the article's prose."""
    return [
        text.parent
        for text in page.find_all(string=re.compile(r"\w"))
        if type(text) is NavigableString and text.parent and _is_telling(text, text.parent)
    ]


def _is_telling(text: str, holder: Tag) -> bool:
    is_prose = len(text.strip()) > _SENTENCE and holder.name not in HEADINGS
    if not (is_prose or _FIGURE.search(text)):
        return False
    around = [tag for tag in (holder, *holder.parents) if tag.name != "body"]
    if any(tag.name in ("a", "nav") or names_of(tag) & _READER_WORDS for tag in around):
        return False
    return bool(_FIGURE.search(text)) or any(tag.name in ("main", "article") for tag in around)


def article_in(page: BeautifulSoup) -> Tag:
    root = page.select_one("main, [role=main]") or page
    size = _prose_size(root)
    remove(root, lambda tag: _is_of_the_site(tag, size))
    _remove_link_lists(root)
    size = _prose_size(root)
    heading = _main_heading(root)
    articles = [tag for tag in root.find_all("article") if not tag.find_parent("article")]
    main = max(articles, key=_prose_size, default=None)
    others_are_teasers = all(each is main or each.select_one(":is(h2, h3, h4) a") for each in articles)
    if main and others_are_teasers and (main.find("h1") or _prose_size(main) * 2 > size):
        if heading and not (main.find("h1") or main.find_parent("h1")):
            main.insert(0, heading)
        return main
    if heading and root is page:
        structure = len(page.find_all(["h2", "table"]))
        for parent in heading.parents:
            if _prose_size(parent) >= size * 0.8 and len(parent.find_all(["h2", "table"])) == structure:
                return parent
    return root


def _main_heading(root: Tag) -> Tag | None:
    """A site's name may be a first `h1`."""
    headings = root.find_all("h1")
    return headings[0] if len(headings) == 1 else None


def _is_of_the_site(tag: Tag, page_size: int) -> bool:
    if tag.name in ("nav", "search") or tag.get("role") in _SITE_ROLES:
        return True
    if tag.name in ("html", "body", "main", "tr", "th", *HEADINGS):
        return False
    words = names_of(tag)
    if words & _PART_WORDS:
        words -= {"header", "footer"}
    is_framing = tag.name in ("header", "footer", "aside", "form") or tag.get("role") == "complementary"
    is_named = bool(words & (_SITE_WORDS | _CONSENT_WORDS | _READER_WORDS | {"header"}))
    if not (is_framing or is_named):
        return tag.name in _CONTAINERS and _is_site_notice(tag)
    if is_in_a_sentence(tag) or _is_the_authors(tag):
        return False
    in_article = tag.find_parent(["article", "main"]) is not None
    if tag.name == "header" or ("header" in words and not words & _SITE_WORDS):
        holds_only_title = tag.find("h1") and not tag.find("nav") and not tag.find_next_sibling(_has_h1)
        return not (in_article or holds_only_title or tag.find_previous("h1"))
    if tag.name == "article" or tag.find(["h1", "article"]):
        return not _has_h1(tag) and _prose_size(tag) * 2 < page_size
    if words & _READER_WORDS:
        return not tag.find("table")
    if words & _CONSENT_WORDS:
        return not in_article or tag.find("button") is not None
    if tag.find(["table", *HEADINGS]) and _prose_size(tag) * 2 > page_size:
        return False
    # Inside an article, these may be a callout, a footnote or a product such as a share account.
    is_content = bool(_FIGURE.search(text_of(tag))) or text_of(tag).startswith(("*", "†", "‡"))
    if not is_framing and not words & {"newsletter", "advert", "ads", "modal", "popup", "sidebar"}:
        is_content = is_content or (_prose_size(tag) > _SENTENCE and "." in text_of(tag))
    if in_article and is_content and not _is_link_list(tag):
        return False
    return not (tag.name == "aside" and not is_named and tag.find_parent("article"))


def _is_the_authors(tag: Tag) -> bool:
    """In the article's body, a name such as "social-security" is the author's. Plug-ins add only links."""
    in_body = tag.find_parent(class_=_BODY) or tag.find_parent(itemprop="articleBody")
    has_links_only = tag.find("a") and _prose_size(tag) < _SENTENCE and not _FIGURE.search(text_of(tag))
    return bool(in_body) and not has_links_only and "comments" not in names_of(tag)


def _has_h1(tag: Tag) -> bool:
    return tag.name == "h1" or tag.find("h1") is not None


def _is_site_notice(tag: Tag) -> bool:
    """A cookie banner or a copyright line that has no telling name."""
    if tag.find_parent("article") or tag.find(["table", "div", *HEADINGS]):
        return False
    text = text_of(tag)
    is_banner = _CONSENT_TEXT.search(text) and tag.find(["button", "a"])
    return len(text) < _SHORT_TEXT and bool(is_banner or _COPYRIGHT.search(text))


def _remove_link_lists(root: Tag) -> None:
    """Menus that have no telling name. In an `article` element, a list of links is the author's."""

    def is_menu(tag: Tag) -> bool:
        if tag.find_parent("article") or tag.find(["h1", "article"]) or not _is_link_list(tag):
            return False
        above, below = tag.find_previous_sibling(), tag.find_next_sibling()
        if above and above.name == "p" and text_of(above).endswith(":"):
            return False
        if above and above.name in HEADINGS[1:] and (below is None or below.name in HEADINGS):
            above.extract()
        return True

    remove(root, is_menu, among=_CONTAINERS)


def _is_link_list(tag: Tag) -> bool:
    if len(tag.find_all("a", href=True, limit=3)) < 3:
        return False
    prose = _prose_size(tag)
    return prose < 40 and prose * 4 < len(re.findall(r"\w", tag.get_text()))


def _prose_size(tag: Tag) -> int:
    """The letters and digits outside links."""
    in_links = sum(len(re.findall(r"\w", link.get_text())) for link in tag.find_all("a", href=True))
    return len(re.findall(r"\w", tag.get_text())) - in_links
