"""Finds the citations in a model's reply, and takes them out of it.

The model is asked for `[source: PATH]`. The forms that models use unasked are understood too.
"""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

# No stored text has either of these two characters, so the model cannot write them.
#: While the reply is read, a known path is its number between two of these. A path may hold brackets.
_PATH = "\0"
#: Where a citation was.
_GAP = "\ud800"

_KNOWN_PATH = re.compile(rf"{_PATH}([0-9]+){_PATH}")
_OTHER_PATH = re.compile(r"[^\s:]+\.md(?:#[\w-]*)?", re.IGNORECASE)
_BRACKETS = re.compile(
    r"\[(?P<words>[^\[\]\n]{0,1000})\]\((?P<target>[^()\n]{1,1000})\)"
    r"|\[\[(?P<double>[^\[\]\n]{1,1000})\]\]"
    r"|[\[【](?P<square>[^\[\]【】\n]{1,1000})[\]】]"
    r"|\((?P<round>[^()\[\]\n]{1,1000})\)"
)
#: Whatever follows this in square brackets is a citation.
_OUR_LABEL = re.compile(r"[ \t^]*+sources?[ \t]*+:", re.IGNORECASE)
_ANY_LABEL = re.compile(r"^[ \t^]*+(?:[^\s:]{1,12}[ \t]*+:(?!/))?")
_PUNCTUATION = rf"[^\w\n{_PATH}{_GAP}]*+"
#: A line that only lists citations, perhaps after a label in any language.
_LIST_LINE = re.compile(
    rf"^{_PUNCTUATION}(?:\w{{1,12}}[*_]*+:{_PUNCTUATION})?(?:(?:{_GAP}|{_KNOWN_PATH.pattern}){_PUNCTUATION})++$",
    re.MULTILINE,
)
_RUN_OF_GAPS = rf"{_GAP}(?:[ \t,;]*+{_GAP})*+"
#: The spaces before a citation go with it, and so do brackets that held nothing else.
_GAPS = re.compile(rf"(?<![ \t])[ \t]*+(?:\({_RUN_OF_GAPS}\)|{_RUN_OF_GAPS})")
_EMPTIED_HEADING = re.compile(r"\n[ \t*_#]*+sources?[*_]*+:?[*_]*+\Z", re.IGNORECASE)


class Markers(NamedTuple):
    #: The reply as the customer may get it.
    text: str
    #: The known paths that it cites, each once.
    cited: list[str]
    #: Whatever else it cites.
    unknown: list[str]


def marker(path: str) -> str:
    return f"[source: {path}]"


def read_markers(reply: str, titles: Mapping[str, str]) -> Markers:
    """`titles` has the articles that may be cited, by path. A title replaces a path within a sentence."""
    reader = _Reader(titles)
    text = _BRACKETS.sub(reader.without_citation, reader.with_paths_numbered(reply))
    if text == reply:
        return Markers(reply, [], [])
    cited = dict.fromkeys([*reader.cited, *reader.paths_in(text)])
    text = _GAPS.sub("", _LIST_LINE.sub("", text))
    text = _KNOWN_PATH.sub(lambda known: titles[reader.paths[int(known[1])]], text)
    text = _EMPTIED_HEADING.sub("", re.sub(r"\n{3,}", "\n\n", text).strip()).strip()
    # Taking one citation out of another leaves a new one, which must not reach the customer.
    left = [found[0] for found in _BRACKETS.finditer(text) if _OUR_LABEL.match(found["square"] or "")]
    return Markers(text, list(cited), list(dict.fromkeys([*reader.unknown, *left])))


class _Reader:
    def __init__(self, titles: Mapping[str, str]) -> None:
        self.paths = sorted(titles, key=len, reverse=True)
        self.cited: list[str] = []
        self.unknown: list[str] = []
        self._by_short_name: dict[str, set[str]] = {}
        for path, title in titles.items():
            for name in (title, path, posixpath.basename(path)):
                self._by_short_name.setdefault(_short_name(name), set()).add(path)

    def with_paths_numbered(self, reply: str) -> str:
        if not self.paths:
            return reply
        any_path = "|".join(f"({re.escape(path)})" for path in self.paths)
        pattern = rf"(?<![\w/.-])(?:\.?/)?(?:{any_path})(?:#[\w-]*)?(?!\w)"
        return re.sub(pattern, lambda found: f"{_PATH}{(found.lastindex or 1) - 1}{_PATH}", reply)

    def paths_in(self, text: str) -> list[str]:
        return [self.paths[int(number)] for number in _KNOWN_PATH.findall(text)]

    def without_citation(self, found: re.Match[str]) -> str:
        """What replaces some text in brackets. A link to an article keeps its words."""
        in_square = found["words"] or found["double"] or found["square"] or ""
        if _OUR_LABEL.match(in_square) or _lists_paths(in_square):
            self._add(in_square)
        elif _lists_paths(in_round := found["target"] or found["round"] or ""):
            self._add(in_round)
            return found["words"] or _GAP
        else:
            return found[0]
        return _GAP

    def _add(self, citation: str) -> None:
        whole = _ANY_LABEL.sub("", citation, count=1)
        for name in [whole] if self._only_path_named(whole) else _names(citation):
            if paths := self.paths_in(name) or self._only_path_named(name):
                self.cited += paths
            elif _PATH not in citation or _OTHER_PATH.fullmatch(name):  # Beside a path, it is a section.
                self.unknown.append(name)

    def _only_path_named(self, name: str) -> list[str]:
        """The article with this title or file name, if there is exactly one."""
        paths = self._by_short_name.get(_short_name(name), set())
        return list(paths) if len(paths) == 1 and _short_name(name) else []


def _names(citation: str) -> list[str]:
    return [name.strip(" \t\"'“”`") for name in re.split("[,;]", _ANY_LABEL.sub("", citation, count=1))]


def _lists_paths(text: str) -> bool:
    return all(_KNOWN_PATH.fullmatch(name) or _OTHER_PATH.fullmatch(name) for name in _names(text))


def _short_name(name: str) -> str:
    return name.strip(" \t\"'“”`").casefold().removesuffix(".md")
