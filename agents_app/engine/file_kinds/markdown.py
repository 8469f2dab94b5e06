"""A base for the kinds whose files are Markdown that another file names."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

from agents_app.engine.config import Document
from agents_app.engine.config.merging.lines import edits, lines_of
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
            for text in _passages(before.get(path, ""), after.get(path, "")):
                yield Sentence(path, text)

    def build(self, spec: Texts, builder: RuntimeBuilder) -> None:
        return None


def _passages(before: str, after: str) -> Iterator[str]:
    old = lines_of(before)
    for edit in edits(old, lines_of(after)):
        removed, added = _words(old[edit.start : edit.end]), _words(edit.lines)
        if removed == added:
            continue
        if not removed:
            yield f"Adds: “{' '.join(added).removeprefix('- ')}”"
        elif not added:
            yield f"Removes: “{' '.join(removed).removeprefix('- ')}”"
        else:
            now, was = _differing_part(added, removed), _differing_part(removed, added)
            yield f"Now says: “{now}” It said: “{was}”"


def _words(lines: list[str]) -> list[str]:
    """Split at ordinary spaces only, so that an unusual one stays in its word and is shown."""
    return [word for line in lines for word in line.rstrip("\n").split(" ") if word]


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
