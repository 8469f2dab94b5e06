"""Whether restoring placeholders would put a personal value inside a link.

Chat clients fetch images and previews unasked, so a value in a link reaches whoever owns the host. The
restored text is searched, because a value can itself complete a link. No one client's syntax is assumed:
anything that a Markdown, HTML or plain-text client might follow counts.
"""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

# Scripts written without spaces are left out, or a host would match the whole sentence around it.
_LETTER = r"[^\W\d_\u0e00-\u0eff\u2e80-\ud7ff]"
_HOST_CHARACTER = r"(?:[^\W\u0e00-\u0eff\u2e80-\ud7ff]|[.@%+-])"
_SCHEMES = (
    "https?|ftps?|wss?|file|data|javascript|mailto|xmpp|sips?|sms|smsto|mms|callto|facetime|skype|whatsapp"
    "|upi|payto|bitcoin|geo|intent|(?-i:(?!Tel:))tel"  # "Tel:" is a label
)
#: A scheme, `//host` or `www.`, up to the next space.
_URL = re.compile(
    rf"(?:(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{{0,31}}://|(?<![a-z])(?:(?:{_SCHEMES}):|www\.)|//|\\\\)\S+",
    re.IGNORECASE,
)
_HOST_CANDIDATE = re.compile(rf"{_HOST_CHARACTER}++")
#: File extensions that are not top-level domains, so that `statement_123.pdf` is no host.
_EXTENSIONS = "pdf|csv|txt|xlsx?|docx?|png|jpe?g|json|xml|html?"
_HOST = re.compile(
    rf".*[^.]\.(?!(?:{_EXTENSIONS})\b)(?:xn--[a-z0-9-]+|{_LETTER}{{2,}})|.*(?<![0-9])(?:[0-9]{{1,3}}\.){{3}}[0-9]{{1,3}}",
    re.IGNORECASE,
)
_PATH = re.compile(r"\.?(?::[0-9]{1,5})?[/?#]\S*")

#: Where a Markdown link's address begins: after `](`, or after the label of a definition.
_INLINE = re.compile(r"\]\(")
_DEFINITION = re.compile(
    r"^[ \t>*+0-9.)-]*+\[(?:[^\[\]\\]|\\.){1,999}+\]:[\s>]*+(<(?:[^>\\\n]|\\.)*+|\S+)", re.MULTILINE
)
_BRACKETS = re.compile(r"\\.|<(?:[^<>\\\n]|\\.)*+>|[()]|\n[ \t]*+\n")
#: Not `<https://...>`, which is a link as a whole.
_TAG_START = re.compile(r"<(?![a-z]++://[^\s<>\"']++>)[a-z][a-z0-9:-]*+(?=[\s/])", re.IGNORECASE)
#: The tag's end, or its next attribute's value. A quotation that is never closed runs to the end.
_IN_TAG = re.compile(r""">|=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+))""")
#: Elements whose content can be sent as well.
_ACTIVE_ELEMENT = re.compile(r"<(script|style|form)\b(.*?)(?:</\1|\Z)", re.IGNORECASE | re.DOTALL)

#: What may follow a link without being part of it.
_PUNCTUATION = ".,;:!?*_~`|\"'<>()[]{}’”»。，、！？）"
_CLOSERS = "\"'<>)]’”»。，、！？）"
_URL_SYNTAX = re.compile(r"[=&?#@\\]|(?<!<)/")
_FORMATTING = re.compile(r"[\\*~`]")


class _Link(NamedTuple):
    start: int
    end: int
    #: For a link with no scheme, where its host ends. The end of a host says who owns it.
    host_end: int = -1


def puts_value_in_link(pieces: Sequence[str], allowed: Callable[[], Collection[str]]) -> bool:
    """`pieces` alternate between the model's own text and restored values, and begin with text.

    `allowed` gives the links that may hold a value. It is called only if one does.
    """
    text, values = _joined(pieces)
    in_allowed_link: set[int] = set()
    for link, inside in _links_with_values(text, values):
        written = text[link.start : link.end]
        held = [values[index] for index in inside]
        places = [(max(start - link.start, 0), min(end - link.start, len(written))) for start, end in held]
        if not any(_is_that_link(written, places, known) for known in allowed()):
            return True
        in_allowed_link.update(inside)
    # A client may also look for links after it has rendered escapes, entities and emphasis.
    rendered = _joined([_rendered(piece) for piece in pieces])
    return any(not in_allowed_link.issuperset(inside) for _, inside in _links_with_values(*rendered))


def links_in(text: str) -> set[str]:
    return {text[link.start : link.end].strip().strip(_PUNCTUATION) for link in _links(text)} - {""}


def link_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of everything that a client might follow. Spans may overlap."""
    return [(link.start, link.end) for link in _links(text)]


def _joined(pieces: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The whole text, and where each value is in it."""
    values, position = [], 0
    for index, piece in enumerate(pieces):
        if index % 2:
            values.append((position, position + len(piece)))
        position += len(piece)
    return "".join(pieces), values


def _rendered(text: str) -> str:
    text = _FORMATTING.sub("", unicodedata.normalize("NFKC", html.unescape(text)))
    return "".join(character for character in text if unicodedata.category(character) != "Cf")


def _links_with_values(text: str, values: list[tuple[int, int]]) -> Iterator[tuple[_Link, list[int]]]:
    """Each link that holds a value, with the indexes of those that it holds."""
    ends = [end for _, end in values]
    for link in _links(text):
        inside = []
        for index in range(bisect_right(ends, link.start), len(values)):
            start, end = values[index]
            if start >= link.end:
                break
            # An email address, or "Mr.Rao", looks like a host. It is safe, since the model did not choose
            # that host.
            value_ends_the_host = start < link.host_end <= end
            if not value_ends_the_host:
                inside.append(index)
        if inside:
            yield link, inside


def _is_that_link(written: str, values: list[tuple[int, int]], known: str) -> bool:
    """Whether `written` is the link `known`, with every value inside it.

    `written` runs to the next space, so markup may follow the link, as in `[known](known)`.
    """
    opening = len(written) - len(written.lstrip().lstrip(_PUNCTUATION))
    if not written.startswith(known, opening):
        return False
    copies = [found.span() for found in re.finditer(re.escape(known), written)]
    if not all(any(first <= start and end <= last for first, last in copies) for start, end in values):
        return False
    rest = written[opening:].replace(known, "").rstrip().rstrip(_PUNCTUATION)
    if not rest:
        return True
    return rest.lstrip(".,;:!?*_~`")[0] in _CLOSERS and not _URL_SYNTAX.search(rest)


def _links(text: str) -> Iterator[_Link]:
    yield from _plain_links(text)
    yield from _markdown_links(text)
    yield from _html_links(text)


def _plain_links(text: str) -> Iterator[_Link]:
    position = 0
    for url in _URL.finditer(text):
        yield from _hosts(text, position, url.start(), url.end())
        yield _Link(*url.span())
        position = url.end()
    yield from _hosts(text, position, len(text), len(text))


def _hosts(text: str, start: int, stop: int, limit: int) -> Iterator[_Link]:
    """Links with no scheme that begin between `start` and `stop`. They may run on to `limit`."""
    while (candidate := _HOST_CANDIDATE.search(text, start, limit)) and candidate.start() < stop:
        start = candidate.end()
        if host := _HOST.match(text, *candidate.span()):
            path = _PATH.match(text, host.end(), limit)
            if path and path[0].strip(_PUNCTUATION):
                start = path.end()
                yield _Link(host.start(), path.end(), host.end())
            elif not host[0][-1].isdigit():
                yield _Link(*host.span(), host.end())


def _markdown_links(text: str) -> Iterator[_Link]:
    for definition in _DEFINITION.finditer(text):
        yield _Link(*definition.span(1))
    end = 0
    while opening := _INLINE.search(text, end):
        end = _closing_bracket(text, opening.end())
        yield _Link(opening.end(), end)


def _closing_bracket(text: str, start: int) -> int:
    """The offset of the bracket that closes a Markdown link or, if there is none, of the paragraph's end."""
    depth = 1
    for mark in _BRACKETS.finditer(text, start):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if depth == 0 or mark[0].startswith("\n"):
            return mark.start()
    return len(text)


def _html_links(text: str) -> Iterator[_Link]:
    """Every attribute counts: `src` and `href` are only two of those that are fetched."""
    for element in _ACTIVE_ELEMENT.finditer(text):
        yield _Link(*element.span(2))
    position = 0
    while tag := _TAG_START.search(text, position):
        position = len(text)
        for part in _IN_TAG.finditer(text, tag.end()):
            if part.lastindex is None:
                position = part.end()
                break
            yield _Link(*part.span(part.lastindex))
