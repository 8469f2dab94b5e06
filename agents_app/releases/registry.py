"""How higher apps join change control, from `AppConfig.ready()`. This app imports none of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from django.http import HttpRequest

from agents_app.engine.config import Workspace
from agents_app.engine.file_kinds import AnyKind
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

    template: str
    #: Returns the template's context or, for a valid POST, the file's new text.
    handle: Callable[[HttpRequest, OpenFile], Mapping[str, Any] | str | Edits]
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


editors: dict[AnyKind, Editor] = {}
panels: dict[str, Panel] = {}
checks: dict[str, ReleaseCheck] = {}
closed_hooks: dict[Callable[[Draft], object], None] = {}
release_hooks: dict[Callable[[Publication], object], None] = {}


def register_editor(kind: AnyKind, editor: Editor) -> None:
    """Give a kind of file a form of its own, in place of the one made from its `form_model`."""
    editors[kind] = editor


def register_panel(panel: Panel) -> None:
    panels[panel.key] = panel


def register_check(check: ReleaseCheck) -> None:
    checks[check.key] = check


def on_closed(hook: Callable[[Draft], object]) -> None:
    """Called in the transaction that publishes or discards a draft, once its `state` says which."""
    closed_hooks[hook] = None


def on_release(hook: Callable[[Publication], object]) -> None:
    """Called in the transaction of every publication: imports and rollbacks too."""
    release_hooks[hook] = None
