"""A base for the kinds whose files are Markdown that another file names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

from agents_app.engine.config import Document
from agents_app.engine.config.merging.lines import Edit, edits, lines_of
from agents_app.engine.file_kinds.base import FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.file_kinds.loading import LoadedWorkspace

Texts = Mapping[str, str]
#: How many unchanged words are quoted on each side of a rewording.
_CONTEXT_WORDS = 8


class MarkdownKind(FileKind[Texts, None]):
    """The spec is each file's text by its path. The kind whose file names one checks it and uses it."""

    def load(self, loaded: LoadedWorkspace) -> Texts:
        return {claim.path: loaded.workspace[claim.path] for claim in self.claims(loaded.config)}

    def json_schema(self) -> None:
        return None

    def connections(self, document: Document) -> Iterable[Connection]:
        return ()

    def safety_changes(self, before: Texts, after: Texts) -> Iterable[Sentence]:
        return ()

    def describe(self, before: Texts, after: Texts) -> Iterator[Sentence]:
        for path in {**before, **after}:
            if before.get(path) != after.get(path):
                yield from (
                    Sentence(path, text) for text in text_changes(before.get(path, ""), after.get(path, ""))
                )

    def build(self, spec: Texts, builder: RuntimeBuilder) -> None:
        return None


def text_changes(before: str, after: str) -> list[str]:
    """A text in which a line has moved gets no sentence, so that the approver reads it in its place."""
    old, new = lines_of(before), lines_of(after)
    changes = list(edits(old, new))
    return [] if _has_moved_line(old, changes) else list(_passages(old, new, changes))


def _has_moved_line(old: list[str], changes: list[Edit]) -> bool:
    removed = {line.strip() for edit in changes for line in old[edit.start : edit.end]}
    added = {line.strip() for edit in changes for line in edit.lines}
    return any(removed & added)


def _passages(old: list[str], new: list[str], changes: list[Edit]) -> Iterator[str]:
    old_headings, new_headings = _headings(old), _headings(new)
    shift = 0  # how many lines the earlier edits have added
    for edit in changes:
        removed, added = _words(old[edit.start : edit.end]), _words(edit.lines)
        heading = new_headings[edit.start + shift] if added else old_headings[edit.start]
        shift += len(edit.lines) - (edit.end - edit.start)
        place = f"Under “{heading}”. " if heading else ""
        if removed and added:
            if removed != added:
                now, was = _differing_part(added, removed), _differing_part(removed, added)
                yield f"{place}Now says: “{now}” It said: “{was}”"
        elif added:
            yield from (f"{place}Adds: “{item}”" for item in _items(edit.lines))
        else:
            yield from (f"{place}Removes: “{item}”" for item in _items(old[edit.start : edit.end]))


def _items(lines: list[str]) -> list[str]:
    """Each list item and each paragraph, on one line and without its dash."""
    parts = re.split(r"^- |\n\n", "\n".join(lines), flags=re.MULTILINE)
    return [" ".join(words) for part in parts if (words := _words(part.split("\n")))]


def _headings(lines: list[str]) -> list[str]:
    """The nearest heading above each line, and above the end of the text. A heading has none above it."""
    found, current = [], ""
    for line in lines:
        is_heading = line.startswith("#")
        found.append("" if is_heading else current)
        if is_heading:
            current = line.strip("# \n")
    return [*found, current]


def _words(lines: list[str]) -> list[str]:
    """Split at ordinary spaces only, so that an unusual one stays in its word and is shown."""
    return [word for line in lines for word in line.split(" ") if word]


def _differing_part(words: list[str], other: list[str]) -> str:
    """`words`, less all but a few of those that it shares with `other` at its start and at its end."""
    shared_start = _shared_length(words, other)
    shared_end = _shared_length(words[shared_start:][::-1], other[shared_start:][::-1])
    first = max(shared_start - _CONTEXT_WORDS, 0)
    last = len(words) - max(shared_end - _CONTEXT_WORDS, 0)
    text = " ".join(words[first:last])
    return ("…" if first else "") + text + ("…" if last < len(words) else "")


def _shared_length(words: list[str], other: list[str]) -> int:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(words, other, strict=False))
    return sum(1 for _pair in pairs)
