"""The files of a release, each with its kind and the agents that it belongs to."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agents_app.engine.config import Document, Problems, Workspace
from agents_app.engine.file_kinds import AnyKind, LoadedWorkspace
from agents_app.releases import storage
from agents_app.releases.diffs import visible

_MAX_NAME_CHARS = 120


@dataclass
class ReleaseFile:
    path: str
    #: None if no kind claims the file.
    kind: AnyKind | None = None
    #: The agents whose files name this one.
    agents: list[str] = field(default_factory=list)
    text: str = field(default="", repr=False)

    @property
    def label(self) -> str:
        return _(self.kind.label) if self.kind else _("Unrecognised file")

    @property
    def name(self) -> str:
        """Tells the file from others of its kind. Empty for a kind that has one file."""
        if self.kind is None:
            return self.path
        if own_title := self.kind.title_of(self.path, self.text):
            return visible(Truncator(own_title).chars(_MAX_NAME_CHARS))
        stem = posixpath.splitext(posixpath.basename(self.path))[0]
        return "" if stem.lower() == self.kind.name else stem

    @property
    def title(self) -> str:
        """What screens call the file, as in "Policy: collections"."""
        return f"{self.label}: {self.name}" if self.name else self.label

    @property
    def is_test(self) -> bool:
        return self.kind is not None and self.kind.is_test


class ReleaseFiles(Mapping[str, ReleaseFile]):
    """In the order of the kinds, then unclaimed files, then the articles in listed folders."""

    def __init__(self, loaded: LoadedWorkspace) -> None:
        self._claims, self._workspace = loaded.claims, loaded.workspace
        position = {kind: index for index, kind in enumerate(loaded.kinds)}
        files = [self._claimed(path) for path in self._claims.named]
        files.sort(key=lambda file: (position[file.kind] if file.kind else 0, file.path))
        files += map(ReleaseFile, loaded.unclaimed)
        #: All but the articles in listed folders, of which there may be thousands.
        self.named = {file.path: file for file in files}

    def _claimed(self, path: str) -> ReleaseFile:
        claims = self._claims[path]
        agents = dict.fromkeys(claim.agent for _kind, claim in claims if claim.agent)
        return ReleaseFile(path, claims[0][0], list(agents), self._workspace.get(path, ""))

    def __getitem__(self, path: str) -> ReleaseFile:
        return self.named.get(path) or self._claimed(path)

    def __iter__(self) -> Iterator[str]:
        return iter([*self.named, *sorted(self._claims.in_folders)])

    def __len__(self) -> int:
        return len(self.named) + len(self._claims.in_folders)


def files_of(workspace: Workspace) -> ReleaseFiles:
    """It works on files that have errors."""
    return files_in(storage.load(workspace))


def files_in(loaded: LoadedWorkspace) -> ReleaseFiles:
    return ReleaseFiles(loaded)


def in_order(paths: Iterable[str], *sides: ReleaseFiles) -> list[str]:
    """The paths in the order in which screens list files, so that articles never bury another file."""
    wanted = set(paths)
    named = dict.fromkeys(path for files in sides for path in files.named if path in wanted)
    return [*named, *sorted(wanted.difference(named))]


def tests_of(workspace: Workspace, agent: str) -> list[ReleaseFile]:
    """The files that the gate runs against an agent, whether or not the agent's file names them."""
    tests = (file for file in files_of(workspace).named.values() if file.is_test)
    return [file for file in tests if _tested_agent(workspace.document(file.path, Problems())) == agent]


def agents_concerned(files: ReleaseFiles, workspace: Workspace, paths: Iterable[str]) -> list[str]:
    """The agents that these files belong to, or that they test."""
    names: list[str] = []
    # The articles in one folder belong to the same agents, so one of them stands for all.
    distinct = {
        path if path in files.named else path.rpartition("/")[0]: path for path in paths if path in workspace
    }
    for file in (files[path] for path in distinct.values()):
        if file.is_test:
            names.append(_tested_agent(workspace.document(file.path, Problems())))
        else:
            names += file.agents
    known = {name for file in files.named.values() for name in file.agents}
    return [name for name in dict.fromkeys(names) if name in known]


def _tested_agent(document: Document | None) -> str:
    """A synthetic may name its agent under `path`."""
    return str(document.data.get("agent") or document.data.get("path") or "") if document else ""
