"""A change as its approver reads it: for each file, plain sentences and then the changed lines."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents_app.engine.config import Problems, Workspace, is_config
from agents_app.engine.file_kinds import LoadedWorkspace, all_kinds
from agents_app.releases import diffs, storage
from agents_app.releases.drafts import statuses
from agents_app.releases.release_files import ReleaseFile, files_in, in_order

logger = logging.getLogger(__name__)

#: Past these, the sentences are cut short and the changed lines are shown at once.
MAX_SENTENCES = 50
MAX_SENTENCE_CHARS = 1200


@dataclass(frozen=True)
class FileChange:
    file: ReleaseFile
    #: `added`, `removed` or `edited`.
    status: str
    sentences: list[str]
    #: False if the sentences do not tell the whole change, so that the approver must read the lines.
    is_fully_described: bool
    lines: list[diffs.DiffLine]

    @property
    def added(self) -> int:
        return sum(line.kind == "add" for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.kind == "del" for line in self.lines)


class Difference:
    """The files that differ between two workspaces. Only those that a page shows need be described."""

    def __init__(self, before: Workspace, after: Workspace) -> None:
        self.old, self.new = storage.load(before), storage.load(after)
        self._old_files, self._new_files = files_in(self.old), files_in(self.new)
        self.statuses = statuses(before, after)
        self.paths = in_order(self.statuses, self._old_files, self._new_files)

    def file(self, path: str) -> ReleaseFile | None:
        return self._new_files.get(path) or self._old_files.get(path)

    def title(self, path: str) -> str:
        """Its path, if neither side has the file."""
        return file.title if (file := self.file(path)) else path

    def matches(self, path: str, words: str) -> bool:
        """Whether the file's path or its own title has `words`, which are in lower case."""
        workspace = (self.new if path in self.new.workspace else self.old).workspace
        # Working out a title is slow for thousands of files, and the title is part of the text.
        has_words = words in workspace[path].casefold()
        return words in path.casefold() or (has_words and words in self.title(path).casefold())

    def described(self, paths: Iterable[str]) -> list[FileChange]:
        files = [file for path in paths if (file := self.file(path))]
        return _described(self.old, self.new, files, self.statuses)


def between(before: Workspace, after: Workspace) -> list[FileChange]:
    difference = Difference(before, after)
    return difference.described(difference.paths)


def _described(
    old: LoadedWorkspace, new: LoadedWorkspace, files: list[ReleaseFile], changed: Mapping[str, str]
) -> list[FileChange]:
    before, after = old.workspace, new.workspace
    described, failed = _sentences_by_path(old, new, {file.path for file in files})
    had_errors, has_errors = ({problem.file for problem in each.problems.errors} for each in (old, new))
    changes = []
    for file in files:
        path = file.path
        if path in has_errors:
            sentences, is_whole = [_("This file has errors, so the change cannot be described.")], False
        elif path in had_errors:
            sentences, is_whole = (
                [_("This file had errors before, so the change cannot be described.")],
                False,
            )
        elif file.kind is None or file.kind.name in failed:
            sentences, is_whole = [_("Zolva cannot describe this change. Read the changed lines.")], False
        elif described[path]:
            sentences, is_whole = _shortened(described[path])
        else:
            sentences, is_whole = _when_nothing_is_described(path, before, after)
        lines = diffs.of_text(before.get(path, ""), after.get(path, ""))
        changes.append(FileChange(file, changed[path], sentences, is_whole, lines))
    return changes


def _sentences_by_path(
    old: LoadedWorkspace, new: LoadedWorkspace, changed: Collection[str]
) -> tuple[dict[str, list[str]], set[str]]:
    """The sentences, and the names of the kinds that raised an error."""
    described: dict[str, list[str]] = defaultdict(list)
    failed = set()
    concerned = {
        kind for path in changed for each in (old, new) for kind, _claim in each.claims.get(path, ())
    }
    for kind in filter(concerned.__contains__, all_kinds()):
        try:
            for sentence in kind.describe_files(old.get(kind), new.get(kind), changed):
                described[sentence.path].append(sentence.text)
        except Exception:
            logger.exception("A change to the kind %s could not be described", kind.name)
            failed.add(kind.name)
    return described, failed


def _shortened(sentences: list[str]) -> tuple[list[str], bool]:
    shown = []
    for text in sentences[:MAX_SENTENCES]:
        ellipsis = "…" if len(text) > MAX_SENTENCE_CHARS else ""
        shown.append(diffs.visible(text[:MAX_SENTENCE_CHARS].replace("\n", " ")) + ellipsis)
    if more := len(sentences) - len(shown):
        shown.append(_("And %(count)d more. Read the changed lines.") % {"count": more})
    return shown, not more and all(len(text) <= MAX_SENTENCE_CHARS for text in sentences)


def _when_nothing_is_described(path: str, before: Workspace, after: Workspace) -> tuple[list[str], bool]:
    if path not in after:
        return [_("The file is removed.")], True
    if path in before and _meaning(before, path) == _meaning(after, path):
        return [_("Only comments or layout change.")], True
    return [_("Read the changed lines to see what differs.")], False


def _meaning(workspace: Workspace, path: str) -> object:
    document = workspace.document(path, Problems()) if is_config(path) else None
    return document.data if document else workspace[path].split()
