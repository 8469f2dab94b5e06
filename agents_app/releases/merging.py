"""Merging a draft's files with those of a later release."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agents_app.engine.config import is_markdown
from agents_app.engine.config.merging import Merged, Side, merge_file, whole_clash
from agents_app.engine.knowledge.editing import merge_markdown


@dataclass(frozen=True)
class FileConflict:
    """One file on each side, None where it is absent, and as much of it as could be merged."""

    mine: str | None
    theirs: str | None
    merged: Merged

    def take(self, side: Side) -> str | None:
        """Both sides' edits, with `side` winning where they clash. None if that removes the file."""
        whole = self.mine if side == "mine" else self.theirs
        return None if whole is None else self.merged.text(side)


@dataclass
class Merge:
    #: What to write to their files, or remove from them.
    changes: dict[str, str | None] = field(default_factory=dict)
    conflicts: dict[str, FileConflict] = field(default_factory=dict)


def merge_files(base: Mapping[str, str], mine: Mapping[str, str], theirs: Mapping[str, str]) -> Merge:
    merge = Merge()
    for path in sorted({path for path, _text in base.items() ^ mine.items()}):
        result = merge_versions(path, base.get(path), mine.get(path), theirs.get(path))
        if isinstance(result, FileConflict):
            merge.conflicts[path] = result
        elif result != theirs.get(path):
            merge.changes[path] = result
    return merge


def merge_versions(
    path: str, base: str | None, mine: str | None, theirs: str | None
) -> str | FileConflict | None:
    """None stands for a file that is absent."""
    if mine in (base, theirs):
        return theirs
    if theirs == base:
        return mine
    if mine is None or theirs is None:
        return FileConflict(mine, theirs, whole_clash(base or "", mine or "", theirs or ""))
    if base is not None and is_markdown(path):
        merged = merge_markdown(base, mine, theirs)
    else:
        merged = merge_file(path, base, mine, theirs)
    return FileConflict(mine, theirs, merged) if merged.clashes else merged.text()
