"""Finds the citations in a model's reply, and takes them out of it.

The model is asked for `[source: PATH]`. The forms that models use unasked are understood too.
"""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from agents_app.engine.knowledge.articles import Article

# No stored text has either of these two characters, so the model cannot write them.
#: While the reply is read, a known path is its number between two of these. A path may hold brackets.
_PATH = "\0"
#: Where a citation was.
_GAP = "\ud800"

_KNOWN_PATH = re.compile(rf"{_PATH}([0-9]+){_PATH}")
_OTHER_PATH = re.compile(r"[^\s:]+\.md(?:#[\w-]*)?", re.IGNORECASE)
#: A model that replies in another language often translates the label.
_SOURCE = "(?:sources?|fuentes?|font[ei]s?|quellen?|bron(?:nen)?|источники?|स्रोत|来源|來源|出典|출처|المصدر)"
_COLON = r"[*_]*+[ \t]*+[:：]"
_SOURCE_LABEL = rf"[ \t^*_]*+{_SOURCE}{_COLON}"
#: Whatever follows this in square brackets is a citation.
_OUR_LABEL = re.compile(_SOURCE_LABEL, re.IGNORECASE)
_ANY_LABEL = re.compile(rf"^[ \t^]*+(?:[^\s:：{_PATH}]{{1,16}}{_COLON}(?!/)[*_]*+)?")
_BRACKETS = re.compile(
    r"\[(?P<words>[^\[\]\n]{0,1000})\]\((?P<target>[^()\s]{1,1000})\)"
    r"|\[\[(?P<double>[^\[\]\n]{1,1000})\]\]"
    r"|\\?[\[【](?P<square>[^\[\]【】]{1,1000}?)\\?[\]】]"
    r"|[(（](?P<round>[^()（）\[\]\n]{1,1000})[)）]"
    rf"|^(?P<line>{_SOURCE_LABEL}[^\[\]()【】\n]{{1,1000}})$",
    re.IGNORECASE | re.MULTILINE,
)
#: A citation that is not closed, or that held another one.
_LEFT_OVER = re.compile(rf"[\[【]{_SOURCE_LABEL}[^\]】\n]{{0,100}}[\]】]?", re.IGNORECASE)

_MARKUP = r"[ \t>#*_`•·,;.()\[\]-]*+"
_RULE = r"[-*_]{3,}+\n++"
_HEADING = rf"{_MARKUP}(?:{_SOURCE}|r[eé]f[eé]renc(?:e|ia)s?|citations?)(?:{_COLON})?{_MARKUP}\n*+"
_LABEL_OF_A_PATH = rf"{_MARKUP}[^\s\d:：{_PATH}{_GAP}]{{1,16}}{_COLON}(?=[ \t*_]*+{_PATH})"
_ONLY_CITATIONS = rf"{_MARKUP}(?:(?:{_GAP}|{_KNOWN_PATH.pattern}){_MARKUP})++(?:\n|\Z)"
#: Lines that only list citations, with their heading and the rule above it.
_LIST_OF_CITATIONS = re.compile(
    rf"^(?:{_RULE})?(?:{_HEADING}|{_LABEL_OF_A_PATH})?(?:{_ONLY_CITATIONS})++", re.IGNORECASE | re.MULTILINE
)
_RUN_OF_GAPS = rf"{_GAP}(?:[ \t,;]*+{_GAP})*+"
_WRAPPED = (
    rf"\({_RUN_OF_GAPS}\)|<(?P<tag>sup|small)>{_RUN_OF_GAPS}</(?P=tag)>"
    rf"|(?<![^\s.,;:!?])(?P<mark>[*_`]{{1,3}}){_RUN_OF_GAPS}(?P=mark)|{_RUN_OF_GAPS}"
)
#: The spaces before a citation go with it, and so do brackets and emphasis that held nothing else.
_GAPS = re.compile(rf"^{_RUN_OF_GAPS}[ \t]*+|(?<![ \t])[ \t]*+(?:{_WRAPPED})", re.MULTILINE)
_AROUND_A_NAME = " \t\n\"'“”`*_"


class Markers(NamedTuple):
    #: The reply as the customer may get it.
    text: str
    #: The known paths that it cites, each once.
    cited: list[str]
    #: Whatever else it cites.
    unknown: list[str]


def marker(path: str) -> str:
    return f"[source: {path}]"


def read_markers(reply: str, articles: Iterable[Article]) -> Markers:
    """`articles` are those that may be cited.

    Within a sentence, a title replaces a path. An internal article's path is left for the checks to refuse.
    """
    reader = _Reader(articles)
    text = _BRACKETS.sub(reader.without_citation, reader.with_paths_numbered(reply))
    cited = dict.fromkeys([*reader.cited, *reader.paths_in(text)])
    if text != reply:
        text = _GAPS.sub("", _LIST_OF_CITATIONS.sub("", text))
        text = re.sub(r"\n{3,}", "\n\n", _KNOWN_PATH.sub(reader.in_a_sentence, text)).strip()
    return Markers(text, list(cited), list(dict.fromkeys([*reader.unknown, *_LEFT_OVER.findall(text)])))


class _Reader:
    def __init__(self, articles: Iterable[Article]) -> None:
        self._articles = sorted(articles, key=lambda article: len(article.path), reverse=True)
        self.cited: list[str] = []
        self.unknown: list[str] = []
        self._by_short_name: dict[str, set[str]] = {}
        for each in self._articles:
            for name in (each.title, each.path, posixpath.basename(each.path), each.url or ""):
                self._by_short_name.setdefault(_short_name(name), set()).add(each.path)

    def with_paths_numbered(self, reply: str) -> str:
        numbers = {each.path: number for number, each in enumerate(self._articles) if each.path in reply}
        if not numbers:
            return reply
        any_path = "|".join(map(re.escape, numbers))
        # Only ASCII letters make a longer path, since Chinese and Japanese put no space around one.
        pattern = rf"(?<![A-Za-z0-9/.-])(?:\.?/)?({any_path})(?:#[\w-]*)?(?![A-Za-z0-9])"
        return re.sub(pattern, lambda found: f"{_PATH}{numbers[found[1]]}{_PATH}", reply)

    def _articles_in(self, text: str) -> list[Article]:
        return [self._articles[int(number)] for number in _KNOWN_PATH.findall(text)]

    def paths_in(self, text: str) -> list[str]:
        return [article.path for article in self._articles_in(text)]

    def in_a_sentence(self, known: re.Match[str]) -> str:
        article = self._articles[int(known[1])]
        return article.title if article.audience == "customers" else article.path

    def without_citation(self, found: re.Match[str]) -> str:
        """What replaces some text in brackets, or a line that begins with the label."""
        in_square = found["words"] or found["double"] or found["square"] or ""
        other = found["round"] or found["line"] or ""
        if _OUR_LABEL.match(in_square) or _lists_paths(in_square):
            self._add(in_square)
        elif found["target"]:
            return self._without_link(found)
        elif _lists_paths(other) or (_OUR_LABEL.match(other) and self._lists_titles(other)):
            self._add(other)
        else:
            return found[0]
        return _GAP

    def _without_link(self, link: re.Match[str]) -> str:
        """A customer cannot follow a link to a file, so only its words stay. Articles hold such links too."""
        linked = self._articles_in(link["target"])
        is_internal = any(article.audience != "customers" for article in linked)
        if not _lists_paths(link["target"]) or (is_internal and link["words"]):
            return link[0]
        self.cited += [article.path for article in linked]
        return link["words"] or _GAP

    def _lists_titles(self, citation: str) -> bool:
        names = self._names(citation)
        return all(_KNOWN_PATH.fullmatch(name) or self._only_path_named(name) for name in names)

    def _add(self, citation: str) -> None:
        for name in self._names(citation):
            if paths := self.paths_in(name) or self._only_path_named(name):
                self.cited += paths
            elif _PATH not in citation or _OTHER_PATH.fullmatch(name):  # Beside a path, it is a section.
                self.unknown.append(name)

    def _names(self, citation: str) -> list[str]:
        """A title may hold a comma."""
        whole = _ANY_LABEL.sub("", citation, count=1)
        return [whole] if self._only_path_named(whole) else _split(citation)

    def _only_path_named(self, name: str) -> list[str]:
        """The article with this title, file name or address, if there is exactly one."""
        paths = self._by_short_name.get(_short_name(name), set())
        return list(paths) if len(paths) == 1 and _short_name(name) else []


def _split(citation: str) -> list[str]:
    names = re.split("[,;，、]", _ANY_LABEL.sub("", citation, count=1))
    return [name.strip(_AROUND_A_NAME) for name in names]


def _lists_paths(text: str) -> bool:
    return all(_KNOWN_PATH.fullmatch(name) or _OTHER_PATH.fullmatch(name) for name in _split(text))


def _short_name(name: str) -> str:
    return name.strip(_AROUND_A_NAME).casefold().removesuffix(".md")
