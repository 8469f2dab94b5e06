"""A base for the kinds whose files are Markdown that another file names."""

from collections.abc import Iterable, Iterator, Mapping

from agents_app.engine.config import Document
from agents_app.engine.config.merging.lines import edits, lines_of
from agents_app.engine.file_kinds.base import FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.file_kinds.loading import LoadedWorkspace

Texts = Mapping[str, str]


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
        removed, added = _joined(old[edit.start : edit.end]), _joined(edit.lines)
        if removed == added:
            continue
        if not removed:
            yield f"Adds: “{added}”"
        elif not added:
            yield f"Removes: “{removed}”"
        else:
            yield f"Now says: “{added}” It said: “{removed}”"


def _joined(lines: list[str]) -> str:
    return " ".join(line.strip() for line in lines if line.strip())
