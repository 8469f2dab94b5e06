"""The files of a release, each with its kind and the agents that it belongs to."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents_app.engine.config import Document, Problems, Workspace
from agents_app.engine.file_kinds import AnyKind, LoadedWorkspace


@dataclass
class ReleaseFile:
    path: str
    #: None if no kind claims the file.
    kind: AnyKind | None = None
    #: The agents whose files name this one.
    agents: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return _(self.kind.label) if self.kind else _("Unrecognised file")

    @property
    def name(self) -> str:
        """Tells the file from others of its kind. Empty for a kind that has one file."""
        if self.kind is None:
            return self.path
        stem = posixpath.splitext(posixpath.basename(self.path))[0]
        return "" if stem.lower() == self.kind.name else stem

    @property
    def title(self) -> str:
        """What screens call the file, as in "Policy: collections"."""
        return f"{self.label}: {self.name}" if self.name else self.label

    @property
    def is_test(self) -> bool:
        return self.kind is not None and self.kind.is_test


def files_of(workspace: Workspace) -> dict[str, ReleaseFile]:
    """In the order of the kinds, with unclaimed files last. It works on files that have errors."""
    return files_in(LoadedWorkspace.without_code(workspace))


def files_in(loaded: LoadedWorkspace) -> dict[str, ReleaseFile]:
    files = []
    for path, claims in loaded.claims.items():
        kind = claims[0][0]
        files.append(ReleaseFile(path, kind, [claim.agent for _kind, claim in claims if claim.agent]))
    position = {kind: index for index, kind in enumerate(loaded.kinds)}
    files.sort(key=lambda file: (position[file.kind] if file.kind else 0, file.path))
    files += map(ReleaseFile, loaded.unclaimed)
    return {file.path: file for file in files}


def tests_of(workspace: Workspace, agent: str) -> list[ReleaseFile]:
    """The files that the gate runs against an agent, whether or not the agent's file names them."""
    tests = (file for file in files_of(workspace).values() if file.is_test)
    return [file for file in tests if _tested_agent(workspace.document(file.path, Problems())) == agent]


def agents_concerned(
    files: Mapping[str, ReleaseFile], workspace: Workspace, paths: Iterable[str]
) -> list[str]:
    """The agents that these files belong to, or that they test."""
    names: list[str] = []
    for file in (files[path] for path in paths if path in files):
        if file.is_test:
            names.append(_tested_agent(workspace.document(file.path, Problems())))
        else:
            names += file.agents
    known = {name for file in files.values() for name in file.agents}
    return [name for name in dict.fromkeys(names) if name in known]


def _tested_agent(document: Document | None) -> str:
    """A synthetic may name its agent under `path`."""
    return str(document.data.get("agent") or document.data.get("path") or "") if document else ""
