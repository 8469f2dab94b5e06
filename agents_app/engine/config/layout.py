"""Where each kind of file is kept, and which kinds a workspace uses."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from agents_app.engine.config.document import Document
from agents_app.engine.config.text import is_config

if TYPE_CHECKING:
    from agents_app.engine.file_kinds.base import FileKind

#: The module that lists every kind. It is named here because most kinds belong to higher layers.
#: Kinds do not register themselves on import, since a missed import would silently leave one out.
KINDS_MODULE = "zolva.file_kinds"
#: The stem of the workspace's settings file.
SETTINGS_FILE = "zolva"


@dataclass(frozen=True)
class Layout:
    """Which files of a workspace's folder go into a release for one kind."""

    #: Folders in the workspace's root. All their config and Markdown files are taken.
    folders: tuple[str, ...] = ()
    #: One config file in the root, named without its extension.
    root_file: str = ""
    #: Top-level keys, in any config file, whose value is the path of a file of this kind.
    path_keys: tuple[str, ...] = ()
    #: As `path_keys`, where the path may also be a folder's.
    folder_keys: tuple[str, ...] = ()
    #: As `path_keys`, where the value is a list of paths.
    list_keys: tuple[str, ...] = ()
    #: As `list_keys`, where each path is an article's or a folder's. Only Markdown files are taken.
    article_keys: tuple[str, ...] = ()
    #: Where the files that `list_keys` name are usually kept, and a top-level key that each of them has.
    #: Such a file that nothing lists is no part of the release, and gets a warning.
    usual_place: tuple[str, str] | None = None
    #: False if the files in `folders` never name another file, which saves parsing them.
    names_other_files: bool = True
    #: The kind is read only if zolva.yaml lists it under `use`. Leave this on for every new kind:
    #: an older workspace may already have a file of the same name, and its meaning must not change.
    opt_in: bool = True

    def covers(self, path: str) -> bool:
        """Whether `path` is this kind's root file, one of its folders, or inside one of them."""
        is_root_file = is_config(path) and posixpath.splitext(path)[0].lower() == self.root_file
        return is_root_file or path.partition("/")[0] in self.folders


def all_kinds() -> Sequence["FileKind[Any, Any]"]:
    kinds: Sequence[FileKind[Any, Any]] = import_module(KINDS_MODULE).FILE_KINDS
    return kinds


def kinds_in_use(settings: Document | None) -> list["FileKind[Any, Any]"]:
    """`settings` is zolva.yaml. It is read as plain data, so that an error elsewhere in it drops no kind."""
    listed = settings.data.get("use") if settings else None
    names = listed if isinstance(listed, list) else []
    return [kind for kind in all_kinds() if not kind.layout.opt_in or kind.name in names]


def listed_by_no_agent(layout: Layout) -> str:
    """The warning for a file that is read only if an agent lists it."""
    return f'No agent lists this file under "{layout.list_keys[0]}", so nothing in it has any effect.'


def not_listed(path: str) -> str:
    """The warning for a file or folder that an opt-in kind would read if it were listed. Else ""."""
    for kind in all_kinds():
        if kind.layout.opt_in and kind.layout.covers(path):
            return f'Zolva reads this only if zolva.yaml lists it, as in "use: [{kind.name}]".'
    return ""
