"""Editing grants no access: what a set of files can reach, and which changes to that need an admin."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents_app.engine.config import KeyPath, Problem, Problems, Workspace, access_settings

_MODELS = (("model",), ("judge",))
#: Beside an address or a secret, these decide what is done with it.
_DRIVERS = ("provider", "adapter", "type")


@dataclass(frozen=True)
class Connection:
    """Settings that only make sense together, such as a model's provider, address and key."""

    file: str
    #: The key path without list positions, so that moving an item changes nothing.
    place: KeyPath
    settings: frozenset[tuple[KeyPath, str]]
    line: int | None = field(default=None, compare=False)

    @property
    def spot(self) -> tuple[str, KeyPath]:
        return self.file, self.place

    @property
    def is_model(self) -> bool:
        return self.place in _MODELS

    @property
    def is_plain(self) -> bool:
        """A provider's name and nothing else."""
        return [path for path, _value in self.settings] == [("provider",)]


def connections_of(workspace: Workspace) -> set[Connection]:
    groups: dict[tuple[str, KeyPath], dict[KeyPath, object]] = defaultdict(dict)
    for (file, path), value in access_settings(workspace).items():
        head = _head(path)
        groups[file, head][path[len(head) :]] = value
    found = set()
    for file in workspace.config_files():
        heads = {head for name, head in groups if name == file}
        if not (heads or "provider" in workspace[file] or "\\" in workspace[file]):
            continue
        if (document := workspace.document(file, Problems())) is None:
            continue
        # A provider's name alone picks an address and a key: its defaults.
        for head in heads | {head for head in _MODELS if document.get((*head, "provider"))}:
            settings = groups[file, head]
            line = document.line((*head, *next(iter(settings), ("provider",))))
            settings |= {(key,): value for key in _DRIVERS if (value := document.get((*head, key)))}
            written = frozenset((path, json.dumps(value, default=str)) for path, value in settings.items())
            found.add(Connection(file, tuple(part for part in head if isinstance(part, str)), written, line))
    return found


def _head(path: KeyPath) -> KeyPath:
    if path[:1] in _MODELS:
        return path[:1]
    if path[0] == "channels":
        return path[:2]
    index = next((depth for depth, part in enumerate(path) if isinstance(part, int)), None)
    return path[:-1] if index is None else path[: index + 1]


def admin_only(
    after: Workspace,
    *,
    base: Workspace,
    granted: Collection[Connection] = (),
    dropped: Collection[Connection] = (),
) -> list[Problem]:
    """What `after` does to `base`'s connections, beyond those that an admin has `granted` or `dropped`."""
    had, has = connections_of(base), connections_of(after)
    allowed = had | set(granted)
    models = {known.settings for known in allowed if known.is_model}
    dialled = {known.spot for known in had if not known.is_plain}
    problems, refused = [], set()
    for new in has - allowed:
        # A new agent may use a model that is in use already, and so may one that names only a provider.
        free = new.file not in base or (new.is_plain and new.spot not in dialled)
        if not (new.is_model and free and new.settings in models):
            message = _(
                "Only an admin may add or change a provider, URL, header, plugin or ${ENV:...} reference "
                "(under %(place)s)."
            )
            problems.append(Problem(new.file, new.line, message % {"place": _name(new)}))
            refused.add(new.spot)
    # Taking a gateway's address away sends the same data to the provider itself.
    unmade = {new.spot for new in set(granted) - has}
    for old in had - has:
        harmless = old.is_plain or (old.is_model and old.file not in after) or _is_ledger(old)
        if not (harmless or old.spot in refused or (old in dropped and old.spot not in unmade)):
            message = _("Only an admin may remove a URL, header, plugin or ${ENV:...} reference (%(place)s).")
            problems.append(Problem(old.file, None, message % {"place": _name(old)}))
    return sorted(set(problems), key=str)


def _is_ledger(connection: Connection) -> bool:
    return all(path[-1:] == ("ledger",) for path, _value in connection.settings)


def _name(connection: Connection) -> str:
    return '"{}"'.format(".".join(map(str, connection.place or min(connection.settings, key=str)[0])))
