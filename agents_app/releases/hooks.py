"""The extension points through which higher apps join the editing and review of a change."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from django.http import HttpRequest

from agents_app.engine.config import Workspace
from agents_app.engine.file_kinds import Sentence
from agents_app.engine.state import ConversationState
from agents_app.releases.models import Draft, Publication
from agents_app.server.registry import Registry
from zolva_base.permissions import Perm

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

#: Without a check in the `review_hooks` of this name nothing is published.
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
    #: Added to the editor's address once the files are saved, to open one part of the file.
    query: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ShownError:
    """An error in a file, as the review page lists it."""

    #: The part of the file, such as "line 3". It may be empty.
    place: str
    #: Opens that part in the editor.
    url: str
    message: str


@dataclass(frozen=True)
class Editor:
    """A form for one kind of file, shown beside the file's text."""

    template: str
    #: Returns the template's context or, for a valid POST, the file's new text.
    handle: Callable[[HttpRequest, OpenFile], Mapping[str, Any] | str | Edits]
    stylesheet: str = ""
    #: Whether the form takes the page's whole width, with the file's text folded away below it.
    is_wide: bool = False
    #: Edits to other files when this one is removed (None) or put back as it was (its text).
    #: It is given the files that the draft began with, its newest files, and this file's path.
    on_reset: Callable[[Workspace, Workspace, str, str | None], Mapping[str, str]] | None = None
    #: The file's errors in the form's own terms. If it gives none, the review page lists them by line.
    errors: Callable[[OpenFile], Iterable[ShownError]] | None = None


@dataclass(frozen=True)
class Panel:
    """A section of the review page."""

    template: str
    #: Returns the template's context, or None to leave the panel out. Closed drafts are shown too.
    context: Callable[[HttpRequest, Draft], Mapping[str, Any] | None]
    permission: Perm = Perm.VIEW_CONFIG
    stylesheet: str = ""


@dataclass(frozen=True)
class PlaygroundPanel:
    """A section beside the playground's chat."""

    template: str
    #: Given the files on trial and the chat's state, it returns the template's context, or None for no panel.
    context: Callable[[Workspace, ConversationState], Mapping[str, Any] | None]
    stylesheet: str = ""
    script: str = ""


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

    label: "StrOrPromise"
    #: Reads a stored result; it runs nothing. Raising counts as failing.
    #: A check that is not required may return None for a change that it does not concern, and is left out.
    outcome: Callable[[Draft], CheckOutcome | None]
    #: False for evidence that the approver is shown and the release keeps, but that stops nothing.
    required: bool = True


@dataclass(frozen=True, kw_only=True)
class ReviewHooks:
    """What one feature adds to the review and publication of a change."""

    check: ReleaseCheck | None = None
    panel: Panel | None = None
    #: Reads, from a stored result, the ways in which a draft is less safe. It runs nothing.
    safety_changes: Callable[[Draft], Iterable[Sentence]] | None = None
    #: Runs in the transaction that publishes or discards a draft, once its `state` says which.
    on_closed: Callable[[Draft], object] | None = None
    #: Runs in the transaction of every publication, including imports and rollbacks.
    on_release: Callable[[Publication], object] | None = None


#: By the feature's name, which is also its check's key in the evidence and its panel's id, `panel-NAME`.
review_hooks: Registry[ReviewHooks] = Registry()

#: By the name of a kind of file. An editor replaces the form that is made from the kind's `form_model`.
editors: Registry[Editor] = Registry()

playground_panels: Registry[PlaygroundPanel] = Registry()

#: Each is given an agent's name, and returns how many open conversations it knows that agent to have.
#: They are called when the page of a change or a rollback that removes the agent is shown.
conversation_counters: Registry[Callable[[str], int]] = Registry()
