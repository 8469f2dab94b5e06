"""A saved web page: its article, without the site around it and without what a reader would not see."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from bs4 import BeautifulSoup, Tag

from agents_app.engine.knowledge.importing.converted import Converted, Parts, Unreadable, counted, decode
from agents_app.engine.knowledge.importing.html_to_markdown import (
    HEADINGS,
    parse,
    text_of,
    to_markdown,
    with_title,
)

MAX_TAGS = 100_000
_NEVER_TEXT = (
    *("head", "title", "script", "style", "noscript", "template", "svg", "canvas", "iframe", "object"),
    *("video", "audio", "select", "textarea", "input", "dialog", "del"),
)
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:opacity|font-size)\s*:\s*0(?![.\d])|(?:left|top|text-indent)\s*:\s*-\d{4})",
    re.IGNORECASE,
)
_HIDING_CLASSES = {"hidden", "hide", "d-none", "is-hidden", "invisible", "sr-only", "visually-hidden"}
_SITE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"}
#: Words in a class or an id.
_SITE_WORDS = {
    *("nav", "navbar", "navigation", "topnav", "sidenav", "menu", "menus", "megamenu", "sidebar", "topbar"),
    *("breadcrumb", "breadcrumbs", "masthead", "footer", "toc", "pagination", "skip", "newsletter"),
    *("share", "social", "related", "comments", "feedback", "votes", "advert", "ads", "modal", "popup"),
}
_CONSENT_WORDS = {"cookie", "cookies", "cookiebanner", "consent", "gdpr", "onetrust", "cookiebot"}
_CONSENT_TEXT = re.compile(r"\buses? cookies\b", re.IGNORECASE)
_COPYRIGHT = re.compile(r"^(?:copyright )?©|all rights reserved", re.IGNORECASE)
_CONTAINERS = ("div", "section", "ul", "ol", "p", "td", "aside", "span")
_SHORT_TEXT = 400


def read(content: bytes, name: str) -> Parts:
    if content.count(b"<") > MAX_TAGS:
        raise Unreadable(f"The page has more than {MAX_TAGS:,} tags, which is the limit. Split it.")
    page = parse(decode(content))
    title = text_of(page.title) if page.title else ""
    canonical = page.select_one("link[rel~=canonical][href^='https://']")
    defaults = {"url": str(canonical["href"]).strip()} if canonical else {}
    hidden = _hidden_by_stylesheet(page)
    _remove(page, lambda tag: tag.name in _NEVER_TEXT)
    _remove(page, lambda tag: id(tag) in hidden or _is_hidden(tag), among=("main", "article"))
    root = _article_in(page)
    notes = []
    if count := _remove_hidden(root, hidden):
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


def fragment_as_markdown(html: str) -> str:
    """For HTML that is all article, such as an answer in a spreadsheet."""
    fragment = parse(html)
    _remove(fragment, lambda tag: tag.name in _NEVER_TEXT)
    _remove_hidden(fragment, {})
    return to_markdown(fragment)


def _remove(root: Tag, is_unwanted: Callable[[Tag], bool], among: tuple[str, ...] | bool = True) -> list[Tag]:
    """Take out the outermost tags that match, and return them."""
    removed = []
    gone: set[int] = set()
    for tag in root.find_all(among):
        if id(tag) not in gone and is_unwanted(tag):
            gone.update(map(id, tag.find_all(True)))
            removed.append(tag.extract())
    return removed


def _hidden_by_stylesheet(page: BeautifulSoup) -> dict[int, Tag]:
    """By `id()`. A rule inside `@media` holds only on some screens, and is passed over."""
    hidden: dict[int, Tag] = {}
    for style in page.select("style:not([media*=print])"):
        for selector, declarations in _top_level_rules(style.get_text()):
            if not selector.startswith("@") and _HIDING_STYLE.search(declarations):
                with suppress(Exception):  # a selector that is invalid, or that only a browser can match
                    hidden |= {id(tag): tag for tag in page.select(selector)}
    return hidden


def _top_level_rules(css: str) -> Iterator[tuple[str, str]]:
    css = re.sub(r"/\*.*?(?:\*/|\Z)", "", css, flags=re.DOTALL)
    depth = rule_start = block_start = 0
    for brace in re.finditer("[{}]", css):
        if brace[0] == "{":
            block_start = block_start if depth else brace.end()
            depth += 1
        elif depth and not (depth := depth - 1):
            yield (
                css[rule_start : block_start - 1].rpartition(";")[2].strip(),
                css[block_start : brace.start()],
            )
            rule_start = brace.end()


def _is_hidden(tag: Tag) -> bool:
    if tag.has_attr("hidden") or tag.get("aria-hidden") == "true":
        return True
    classes = tag.get_attribute_list("class")
    is_shown_when_wide = any(re.match(r"d-(?:sm|md|lg|xl)-|(?:sm|md|lg|xl):", name or "") for name in classes)
    if _HIDING_CLASSES.intersection(classes) and not is_shown_when_wide:
        return True
    return bool(_HIDING_STYLE.search(str(tag.get("style", ""))))


def _remove_hidden(root: Tag, by_stylesheet: dict[int, Tag]) -> int:
    """Returns how many pieces had text. A closed tab or answer is not hidden: a reader can open it."""
    controls = root.select("[aria-controls]")
    openable = {name for control in controls for name in str(control["aria-controls"]).split()}

    def is_unseen(tag: Tag) -> bool:
        if tag.get("id") in openable or tag.get("role") == "tabpanel" or tag.name in ("html", "body"):
            return False
        return id(tag) in by_stylesheet or _is_hidden(tag)

    removed = _remove(root, is_unseen)
    for button in root.find_all("button"):
        if button.find_parent(HEADINGS):
            continue
        if button.has_attr("aria-controls") or button.has_attr("aria-expanded"):
            button.name = "summary"
        else:
            button.extract()
    return sum(bool(re.search(r"\w", text_of(tag))) for tag in removed)


def _article_in(page: BeautifulSoup) -> Tag:
    root = page.select_one("main, [role=main]") or page
    size = _prose_size(root)
    _remove(root, lambda tag: _is_of_the_site(tag, size))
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
    names = " ".join(str(name) for name in (*tag.get_attribute_list("class"), tag.get("id", "")))
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names).lower()))
    is_framing = tag.name in ("header", "footer", "aside", "form") or tag.get("role") == "complementary"
    is_named = bool(words & (_SITE_WORDS | _CONSENT_WORDS | {"header"}))
    if not (is_framing or is_named):
        return tag.name in _CONTAINERS and _is_site_notice(tag)
    in_article = tag.find_parent(["article", "main"]) is not None
    if tag.name == "header" or ("header" in words and not words & _SITE_WORDS):
        holds_only_title = tag.find("h1") and not tag.find("nav") and not tag.find_next_sibling(_has_h1)
        return not (in_article or holds_only_title or tag.find_previous("h1"))
    if tag.name == "article" or tag.find(["h1", "article"]):
        return not _has_h1(tag) and _prose_size(tag) * 2 < page_size
    if words & _CONSENT_WORDS:
        return not in_article or tag.find("button") is not None
    if tag.find(["table", *HEADINGS]) and _prose_size(tag) * 2 > page_size:
        return False
    # Inside an article, these may be a callout, a footnote or a product such as a share account.
    if in_article and re.search(r"[$€£¥₹%]|^[*†‡]", text_of(tag)) and not _is_link_list(tag):
        return False
    return not (tag.name == "aside" and not is_named and tag.find_parent("article"))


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

    _remove(root, is_menu, among=_CONTAINERS)


def _is_link_list(tag: Tag) -> bool:
    if len(tag.find_all("a", href=True, limit=3)) < 3:
        return False
    prose = _prose_size(tag)
    return prose < 40 and prose * 4 < len(re.findall(r"\w", tag.get_text()))


def _prose_size(tag: Tag) -> int:
    """The letters and digits outside links."""
    in_links = sum(len(re.findall(r"\w", link.get_text())) for link in tag.find_all("a", href=True))
    return len(re.findall(r"\w", tag.get_text())) - in_links
