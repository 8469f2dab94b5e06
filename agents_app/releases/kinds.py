"""What each file of a release is for."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Document, Problems, Workspace, is_markdown, load_workspace_config

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

#: In the order that screens list them.
LABELS: "dict[str, StrOrPromise]" = {
    "instructions": _("Instructions"),
    "agent": _("Agent"),
    "policy": _("Policy"),
    "redaction": _("Redaction"),
    "cohort": _("Cohort"),
    "synthetic": _("Synthetic"),
    "text": _("Persona or rubric"),
    "channels": _("Channels"),
    "settings": _("Settings"),
    "other": _("Other"),
}
FOLDERS = {"policy": "policies", "cohort": "evals", "synthetic": "synthetics"}
#: Paths, less their extension, that have one purpose whatever they hold.
RESERVED = {"zolva": "settings", "channels": "channels", "policies/redaction": "redaction"}


@dataclass
class ReleaseFile:
    path: str
    kind: str
    #: The agents whose files name this one.
    agents: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return str(LABELS[self.kind])


def files_of(workspace: Workspace) -> dict[str, ReleaseFile]:
    """By what refers to a file, else by its folder. Works on files that do not fit their schema."""
    config = load_workspace_config(workspace, Problems())
    found = {path: ReleaseFile(path, _by_place(path)) for path in workspace}
    for name, document in config.documents.items():
        named = [("agent", document.file)]
        for kind, key in (("instructions", "instructions"), ("policy", "guardrails"), ("cohort", "evals")):
            ref = document.data.get(key)
            if isinstance(ref, str) and (
                path := workspace.resolve(document.file, ref, folder=key == "evals")
            ):
                named += [(kind, one) for one in (workspace.config_files(path) if key == "evals" else [path])]
        for kind, path in named:
            found[path].kind = kind
            found[path].agents.append(name)
    if config.settings.redaction in found:
        found[config.settings.redaction].kind = "redaction"
    order = list(LABELS)
    return dict(sorted(found.items(), key=lambda item: order.index(item[1].kind)))


def tests_of(workspace: Workspace, agent: str) -> dict[str, Document]:
    """The cohorts and synthetics that the gate runs against an agent, whether or not its file names them."""
    paths = [path for path, file in files_of(workspace).items() if file.kind in ("cohort", "synthetic")]
    documents = filter(None, (workspace.document(path, Problems()) for path in paths))
    return {one.file: one for one in documents if agent in (one.data.get("agent"), one.data.get("path"))}


def agents_concerned(
    files: Mapping[str, ReleaseFile], workspace: Workspace, paths: Iterable[str]
) -> list[str]:
    """The agents that these files belong to, or that they test."""
    names: list[str] = []
    for path in paths:
        if path in files and files[path].kind in ("cohort", "synthetic"):
            document = workspace.document(path, Problems())
            names.append(str(document.data.get("agent")) if document else "")
        elif path in files:
            names += files[path].agents
    known = {name for file in files.values() for name in file.agents}
    return [name for name in dict.fromkeys(names) if name in known]


def _by_place(path: str) -> str:
    stem, top = posixpath.splitext(path)[0].lower(), path.partition("/")[0]
    if is_markdown(path):
        return "instructions" if top == "agents" else "text"
    if named := RESERVED.get(stem):
        return named
    return {"agents": "agent", **{folder: kind for kind, folder in FOLDERS.items()}}.get(top, "other")
