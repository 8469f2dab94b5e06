"""What an app adds to the console, declared as attributes of its AppConfig.

Functions are named by dotted path, because Django imports an AppConfig before models can be imported.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

from django.apps import apps
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# The navigation from top to bottom. A screen's key is also the name of its icon.
GROUPS: "list[tuple[StrOrPromise, tuple[str, ...]]]" = [
    ("", ("overview", "desk", "conversations", "chat")),
    (_("Configure"), ("agents", "knowledge", "procedures", "policies", "changes")),
    (_("Improve"), ("evals", "failures")),
    (_("Prove"), ("scorecard", "audit")),
    (_("Manage"), ("settings",)),
]


@dataclass(frozen=True)
class Screen:
    """A link in the navigation. Declare it in `screens`.

    The link is highlighted on its own path, on the paths below it, and on those in `also`.
    """

    key: str
    label: "StrOrPromise"
    url_name: str
    permission: Perm
    #: The dotted path of a `function(request) -> int` for the number beside the link. Every page calls it.
    count: str | None = None
    also: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not any(self.key in keys for _label, keys in GROUPS):
            raise ValueError(f"The screen {self.key!r} has no place in zolva_base.screens.GROUPS")


@dataclass(frozen=True)
class Card:
    """A figure or panel on the Overview. Declare it in `cards`."""

    template: str
    #: The dotted path of a `function(request)` that returns the template's context, or None to show nothing.
    context: str
    permission: Perm = Perm.VIEW_OVERVIEW
    order: int = 100
    size: Literal["stat", "half", "full"] = "stat"


@dataclass(frozen=True)
class Tab:
    """A tab of the Settings or Audit screen. Declare it in `settings_tabs` or `audit_tabs`."""

    label: "StrOrPromise"
    url_name: str
    order: int = 100
    permission: Perm = Perm.MANAGE_SETTINGS


@dataclass(frozen=True)
class Widget:
    """A part of another app's page. Declare it in one of three attributes.

    `header_widgets` are on every page, `conversation_panels` beside a conversation, and `desk_panels` beside
    a ticket. The desk's live updates do not redraw its panels, so they may hold forms.
    """

    template: str
    #: As for a `Card`. A panel's function also gets the conversation or the ticket, after the request.
    context: str
    permission: Perm = Perm.VIEW_OVERVIEW
    order: int = 100


@overload
def visible_entries(attribute: Literal["screens"], request: HttpRequest) -> list[Screen]: ...
@overload
def visible_entries(attribute: Literal["cards"], request: HttpRequest) -> list[Card]: ...
@overload
def visible_entries(attribute: Literal["settings_tabs", "audit_tabs"], request: HttpRequest) -> list[Tab]: ...
@overload
def visible_entries(
    attribute: Literal["header_widgets", "conversation_panels", "desk_panels"], request: HttpRequest
) -> list[Widget]: ...
def visible_entries(attribute: str, request: HttpRequest) -> list[Any]:
    """Every app's entries of one kind that this user may see, in order."""
    entries = [entry for config in apps.get_app_configs() for entry in getattr(config, attribute, ())]
    allowed = [entry for entry in entries if request.user.has_perm(entry.permission)]
    return sorted(allowed, key=lambda entry: getattr(entry, "order", 0))
