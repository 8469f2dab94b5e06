"""Finds URLs, email addresses and payment handles such as name@bank."""

import html
import re
from collections.abc import Iterator

from guardrails_app.engine.figures.figure import GAP, Figure, facts, take
from guardrails_app.engine.redaction.links import link_spans

_MARKUP = re.compile(r"\][(:]|<\w")
_HINT_TO_END_OF_WORD = re.compile(r"[.:@/\\]\S+")
_HANDLE = re.compile(r"(?<![\w.+*•-])[\w.+*•-]{1,64}+@[\w-]++(?:\.[\w-]++)*+")
_PARTS = re.compile(r"(?:https?:)?(?://)?(?:www\.)?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
#: Where a link ends inside Markdown or HTML, as in `[a.example](b.example)`.
_END = re.compile(r"""\]\(|[\s<>"“”«»।]|\*\*|`""")
_EDGES = ".,;:!?*_~`|\"'<>()[]{}’”»。，、！？）"
#: "Mr.Rao" and "p.ej" are not hosts.
_BARE_HOST = re.compile(
    r"(?:.{2,}\.(?:[a-z]{2,}|[A-Z]{2,}|Com|Net|Org)|.\.[a-z]{3,})(?:[/?#:].*)?|.*[/:].*|[0-9.]+"
)


def take_links(raw: str, figures: list[Figure]) -> str:
    """Add each link to `figures`, and return the text without them.

    Links are read as they were written, since a letter that only looks the same makes another address.
    """
    text = html.unescape(raw) if "&" in raw and ";" in raw else raw
    spans = []
    for start, end in _candidates(text):
        while start < end:  # One span may hold a link's text and its address.
            stop = found.start() if (found := _END.search(text, start, end)) else end
            written = text[start:stop].strip(_EDGES)
            if _BARE_HOST.fullmatch(written) and not _is_handle(written):
                at = text.index(written, start)
                spans.append((at, at + len(written)))
                figures.append(_link(written))
            start = found.end() if found else end
    rest = _without(text, spans)
    if "@" not in rest:
        return rest
    words = rest.split(" ")
    for index, word in enumerate(words):
        if "@" in word:
            words[index] = take(_HANDLE, word, lambda found: _handle(found[0].strip("*_.")), figures)
    return " ".join(words)


def _candidates(text: str) -> Iterator[tuple[int, int]]:
    """As `link_spans`. Without markup a link is inside one word, and few words need to be searched."""
    if _MARKUP.search(text):
        yield from link_spans(text)
        return
    done = 0
    for hint in _HINT_TO_END_OF_WORD.finditer(text):
        at = max(done, *(text.rfind(space, done, hint.start()) + 1 for space in " \n"))
        done = hint.end()
        yield from ((at + start, at + end) for start, end in link_spans(text[at:done]))


def _is_handle(written: str) -> bool:
    return "@" in written and "/" not in written and "?" not in written


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces.append(text[done:start])
        done = max(done, end)
    return GAP.join([*pieces, text[done:]])


def _link(written: str) -> Figure:
    if written.lower().startswith("tel:"):
        digits = re.sub(r"\D", "", written)
        same = (("identifier", digits), ("national", digits.lstrip("0")), ("international", digits))
        return Figure(written, ("links", "phones"), same, same)
    parts = _PARTS.fullmatch(written)
    host, path = parts.groups() if parts else (written, "")
    address = host.lower() + path.rstrip("/")
    # A site's home page is supported by any of its pages.
    return Figure(written, ("links",), facts("link", [address]), facts("link", [address, host.lower()]))


def _handle(written: str) -> Figure:
    address = written.lower()
    return Figure(written, ("links",), facts("link", [address]), facts("link", [address]))
