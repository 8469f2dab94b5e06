"""Shows as escapes the characters with which a value could hide, or change the look of what is around it."""

import re
import unicodedata
from collections.abc import Iterator

_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
_MISLEADING = re.compile(
    "|".join(
        (
            # What could be taken for a quotation mark or an escape.
            r'["\\\u201c-\u201f\u2033\u2036\u02ba\u02dd\u02ee\u02f6\u275d\u275e\u3003\u301d-\u301f\uff02]',
            r"['\u2018\u2019\u02bc\u2032\u00b4]{2,}",
            # What an app could read as formatting that strikes out or hides text: Markdown and HTML.
            r"[~`]|<(?=[A-Za-z!/?])|\](?=\()",
            # Enough spaces to push the rest on to a line of its own.
            r"(?<= ) {2,}",
        )
    )
)
_HIDDEN_KINDS = ("FILLER", "VARIATION SELECTOR", "BLANK", "JOINER", "VOWEL INHERENT")
#: More marks on one letter could cover the lines above and below.
_MAX_MARKS = 3
#: The combining class of a mark that is drawn through its letter, such as a stroke.
_OVERLAY = 1
#: These scripts have letters that look exactly like Latin ones.
_LOOK_ALIKE_SCRIPTS = ("CYRILLIC", "GREEK")


def escaped(text: str) -> str:
    positions = {*_misleading(text), *_hidden(text), *_covering_marks(text), *_look_alikes(text)}
    return "".join(_escape(char) if index in positions else char for index, char in enumerate(text))


def _escape(char: str) -> str:
    return _SHORT_ESCAPES.get(char) or f"\\u{ord(char):04x}"


def _misleading(text: str) -> Iterator[int]:
    for found in _MISLEADING.finditer(text):
        yield from range(*found.span())


def _hidden(text: str) -> Iterator[int]:
    """Characters that show as nothing or as a gap, or change how their neighbours are shown."""
    for index, char in enumerate(text):
        if not char.isprintable() or any(kind in unicodedata.name(char, "") for kind in _HIDDEN_KINDS):
            yield index


def _covering_marks(text: str) -> Iterator[int]:
    marks = 0
    for index, char in enumerate(text):
        marks = marks + 1 if unicodedata.category(char) in ("Mn", "Me") else 0
        if marks > _MAX_MARKS or unicodedata.combining(char) == _OVERLAY:
            yield index


def _look_alikes(text: str) -> Iterator[int]:
    """Cyrillic and Greek letters in a word that also has Latin ones."""
    for word in re.finditer(r"\w+", text):
        names = [unicodedata.name(char, "") for char in word[0]]
        if any(name.startswith("LATIN") for name in names):
            yield from (
                at for at, name in enumerate(names, word.start()) if name.startswith(_LOOK_ALIKE_SCRIPTS)
            )
