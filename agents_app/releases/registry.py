"""How higher apps join change control, from `AppConfig.ready()`. This app imports none of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from django.http import HttpRequest

from agents_app.engine.config import Workspace
from agents_app.releases.models import Draft, Publication
from zolva_base.permissions import Perm

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

#: Without a check under this key nothing is published, so a missing app cannot open the gate.
GATE = "gate"


@dataclass(frozen=True)
class OpenFile:
    """A draft's file, as the person editing it saw it."""

    draft: Draft
    #: The draft's newest files.
    workspace: Workspace
    path: str
    #: The version that was opened. An edit of it is merged with whatever has been saved since.
    text: str
    #: The editor's own address. It has a query already, so add to it with `&`.
    url: str


@dataclass(frozen=True)
class Edits:
    """New texts by path, for a form that writes other files too. None removes a file."""

    files: Mapping[str, str | None]


@dataclass(frozen=True)
class Editor:
    """A form for one kind of file, shown beside the file's text."""

    kind: str
    template: str
    #: Returns the template's context or, for a valid POST, the file's new text.
    handle: Callable[[HttpRequest, OpenFile], Mapping[str, Any] | str | Edits]
    #: The text of a new file, given its name and the agent that it is for.
    starter: Callable[[str, str], str] | None = None
    stylesheet: str = ""


@dataclass(frozen=True)
class Panel:
    """A section of the review page, with the id `panel-KEY`."""

    key: str
    template: str
    #: Returns the template's context, or None to leave the panel out. Closed drafts are shown too.
    context: Callable[[HttpRequest, Draft], Mapping[str, Any] | None]
    order: int = 100
    permission: Perm = Perm.VIEW_CONFIG
    stylesheet: str = ""


@dataclass(frozen=True)
class CheckOutcome:
    state: Literal["passed", "failed", "running", "missing"]
    summary: str
    #: JSON that is kept for good with the release: ids and counts, never a customer's words.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    url: str = ""


@dataclass(frozen=True)
class ReleaseCheck:
    """Looked up before approval and again before publishing. Anything but `passed` stops both."""

    key: str
    label: "StrOrPromise"
    #: Reads a stored result; it runs nothing. Raising counts as failing.
    outcome: Callable[[Draft], CheckOutcome]
    #: False for evidence that the approver is shown and the release keeps, but that stops nothing.
    required: bool = True
    order: int = 100


@dataclass(frozen=True)
class SafetyChange:
    """One way in which a change is less safe than what it replaces, in a plain sentence."""

    path: str
    text: str


Detector = Callable[[Workspace, Workspace], Iterable[SafetyChange]]

editors: dict[str, Editor] = {}
panels: dict[str, Panel] = {}
checks: dict[str, ReleaseCheck] = {}
detectors: dict[Detector, None] = {}
closed_hooks: dict[Callable[[Draft], object], None] = {}
release_hooks: dict[Callable[[Publication], object], None] = {}


def editor(entry: Editor) -> None:
    editors[entry.kind] = entry


def panel(entry: Panel) -> None:
    panels[entry.key] = entry


def check(entry: ReleaseCheck) -> None:
    checks[entry.key] = entry


def detector(find: Detector) -> None:
    """`find(before, after)` names what `after` loosens. Either may hold files that are not valid."""
    detectors[find] = None


def on_closed(hook: Callable[[Draft], object]) -> None:
    """Called in the transaction that publishes or discards a draft, once its `state` says which."""
    closed_hooks[hook] = None


def on_release(hook: Callable[[Publication], object]) -> None:
    """Called in the transaction of every publication: imports and rollbacks too."""
    release_hooks[hook] = None
