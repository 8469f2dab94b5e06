"""Leaves in a web page only what its reader would see, or could open."""

import re
from collections.abc import Iterator
from contextlib import suppress

from bs4 import BeautifulSoup, Tag

from agents_app.engine.knowledge.importing.html_tags import (
    HEADINGS,
    is_in_a_sentence,
    names_of,
    remove,
    text_of,
)

_NEVER_TEXT = (
    *("head", "title", "script", "style", "noscript", "template", "svg", "canvas", "iframe", "object"),
    *("video", "audio", "select", "textarea", "input", "dialog"),
)
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:opacity|font-size)\s*:\s*0(?![.\d])|(?:left|top|text-indent)\s*:\s*-\d{4})",
    re.IGNORECASE,
)
_HIDING_CLASSES = {"hidden", "hide", "d-none", "is-hidden", "invisible", "sr-only", "visually-hidden"}
_STRIKING_STYLE = re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.IGNORECASE)
_NO_DISPLAY = re.compile(r"display\s*:\s*none", re.IGNORECASE)
#: Words in the class of something that a script opens.
_OPENABLE_WORDS = {"accordion", "collapse", "collapsible", "tab", "tabs", "toggle", "answer"}
#: Classes that a help centre's theme shows only to staff who are signed in.
_FOR_STAFF = re.compile(
    r"(?:agent|staff|internal|manager)s?[-_]?only|internal(?:[-_]?notes?)?", re.IGNORECASE
)
_ICONS = {
    **dict.fromkeys(("check", "checkmark", "tick"), "✓"),
    **dict.fromkeys(("times", "cross", "xmark"), "✗"),
}


def prepare(page: BeautifulSoup) -> dict[int, Tag]:
    """Applies the page's own styles, and removes what is never text. Returns what they hide, by `id()`."""
    hidden = _styled(page, _HIDING_STYLE)
    struck = _styled(page, _STRIKING_STYLE)
    for tag in [*struck.values(), *page.find_all("strike"), *page.find_all(style=_STRIKING_STYLE)]:
        for text in tag.find_all(string=re.compile(r"\S")):
            if not text.find_parent("s"):
                text.wrap(page.new_tag("s"))
    for cell in page.find_all("td"):
        if label := _icon_label(cell):
            cell.string = label
    remove(page, lambda tag: tag.name in _NEVER_TEXT)
    remove(page, lambda tag: id(tag) in hidden or _is_hidden(tag), among=("main", "article"))
    return hidden


def _icon_label(cell: Tag) -> str:
    """What a cell says, if it shows only an icon such as a tick."""
    spoken = " ".join(map(text_of, cell.select(".sr-only, .visually-hidden, svg title")))
    if text_of(cell) != spoken or cell.find("img", alt=True):
        return ""
    icons = cell.find_all(True)
    labels = [str(icon.get("aria-label") or icon.get("title") or "") for icon in icons]
    labels += [_ICONS.get(word, "") for icon in icons for word in sorted(names_of(icon))]
    return next(filter(None, [spoken, *labels]), "")


def _styled(page: BeautifulSoup, declaration: re.Pattern[str]) -> dict[int, Tag]:
    """By `id()`. A rule inside `@media` holds only on some screens, and is passed over."""
    found: dict[int, Tag] = {}
    for style in page.select("style:not([media*=print])"):
        for selector, declarations in _top_level_rules(style.get_text()):
            if not selector.startswith("@") and declaration.search(declarations):
                with suppress(Exception):  # a selector that is invalid, or that only a browser can match
                    found |= {id(tag): tag for tag in page.select(selector)}
    return found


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
    if tag.name == "del" or tag.get("hidden") not in (None, "until-found"):
        return True
    # A price may be hidden from screen readers alone, which get it in words.
    if tag.get("aria-hidden") == "true" and not (tag.name == "span" and re.search(r"\d", tag.get_text())):
        return True
    classes = tag.get_attribute_list("class")
    is_shown_when_wide = any(re.match(r"d-(?:sm|md|lg|xl)-|(?:sm|md|lg|xl):", name or "") for name in classes)
    if _HIDING_CLASSES.intersection(classes) and not is_shown_when_wide:
        return True
    return bool(_HIDING_STYLE.search(str(tag.get("style", ""))))


def remove_hidden(root: Tag, by_stylesheet: dict[int, Tag]) -> int:
    """Returns how many pieces had text. A closed tab or answer is not hidden: a reader can open it."""
    controls = root.select("[aria-controls]")
    openable = {name for control in controls for name in str(control["aria-controls"]).split()}

    def is_unseen(tag: Tag) -> bool:
        if any(_FOR_STAFF.fullmatch(name or "") for name in tag.get_attribute_list("class")):
            return tag.name != "a"
        if tag.name in ("html", "body") or not (id(tag) in by_stylesheet or _is_hidden(tag)):
            return False
        is_panel = tag.get("id") in openable or tag.get("role") == "tabpanel"
        return not (is_panel or names_of(tag) & _OPENABLE_WORDS)

    for cell in root.find_all(["td", "th"]):
        if is_unseen(cell) and not _is_surplus(cell):  # Without it, the next figure would change column.
            spans = {name: str(cell[name]) for name in ("colspan", "rowspan") if cell.has_attr(name)}
            cell.insert_before(Tag(name=cell.name, attrs=spans))
    removed = remove(root, is_unseen)
    for button in root.find_all("button"):
        if button.find_parent(HEADINGS) or is_in_a_sentence(button):
            continue
        if button.has_attr("aria-controls") or button.has_attr("aria-expanded") or _opens_a_panel(button):
            button.name = "summary"
        else:
            button.extract()
    return sum(bool(re.search(r"\w", text_of(tag))) for tag in removed)


def _opens_a_panel(button: Tag) -> bool:
    return bool(names_of(button) & {*_OPENABLE_WORDS, "question"})


def _is_surplus(cell: Tag) -> bool:
    """Whether it takes no room, as a cell does that a merged cell covers."""
    return cell.has_attr("hidden") or bool(_NO_DISPLAY.search(str(cell.get("style", ""))))
