"""The changes that only an admin may make, so that the right to edit never grants access to a system.

They are changes to a connection, and changes to a file that no kind claims.
"""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents_app.engine.config import Problem, Workspace
from agents_app.engine.file_kinds import Connection, LoadedWorkspace


def connections_of(workspace: Workspace) -> frozenset[Connection]:
    return LoadedWorkspace.without_code(workspace).connections


def admin_only(
    after: Workspace, *, base: Workspace, already_made: tuple[Workspace, Workspace] | None = None
) -> list[Problem]:
    """Each reason why going from `base` to `after` needs an admin.

    `already_made` is a draft's base and its saved files. Whatever differs between those two was allowed
    when it was saved, so it is not listed again.
    """
    old, new = LoadedWorkspace.without_code(base), LoadedWorkspace.without_code(after)
    draft_base, draft = map(LoadedWorkspace.without_code, already_made) if already_made else (old, old)
    granted, dropped = draft.connections - draft_base.connections, draft_base.connections - draft.connections
    problems = list(connection_changes(old, new, granted, dropped))
    allowed = unclaimed_changes(draft_base, draft)
    message = _("Zolva does not recognise this file, so only an admin may add, change or remove it.")
    for path in unclaimed_changes(old, new):
        if path not in allowed or after.get(path) != draft.workspace.get(path):
            problems.append(Problem(path, None, message))
    return sorted(set(problems), key=str)


def unclaimed_changes(before: LoadedWorkspace, after: LoadedWorkspace) -> list[str]:
    """The files that were added, edited or removed, and that no kind claims on one side or the other."""
    paths = dict.fromkeys([*before.unclaimed, *after.unclaimed])
    return [path for path in paths if before.workspace.get(path) != after.workspace.get(path)]


def connection_changes(
    before: LoadedWorkspace,
    after: LoadedWorkspace,
    granted: frozenset[Connection] = frozenset(),
    dropped: frozenset[Connection] = frozenset(),
) -> Iterator[Problem]:
    """What `after` does to the connections, beyond those that an admin has `granted` or `dropped`."""
    had, has = before.connections, after.connections
    allowed = had | granted
    models_in_use = {known.settings for known in allowed if known.is_model}
    had_own_settings = {known.location for known in had if not known.is_provider_only}
    refused = set()
    for new in has - allowed:
        # A new agent may use a model that is in use already, and so may one that names only a provider.
        is_new_file = new.file not in before.workspace
        may_reuse_model = is_new_file or (new.is_provider_only and new.location not in had_own_settings)
        if not (new.is_model and may_reuse_model and new.settings in models_in_use):
            message = _(
                "Only an admin may add or change a provider, URL, header, plugin or ${ENV:...} reference "
                "(under %(place)s)."
            )
            yield Problem(new.file, new.line, message % {"place": _name(new)})
            refused.add(new.location)
    # Removing one needs an admin too: without a gateway's address, the data goes to the provider itself.
    # An editor who undoes what an admin put in its place is removing the old one themselves.
    grants_undone = {new.location for new in granted - has}
    for old in had - has:
        went_with_its_file = old.is_model and old.file not in after.workspace
        is_harmless = old.is_provider_only or went_with_its_file or _is_ledger(old)
        was_dropped_by_admin = old in dropped and old.location not in grants_undone
        if not (is_harmless or was_dropped_by_admin or old.location in refused):
            message = _("Only an admin may remove a URL, header, plugin or ${ENV:...} reference (%(place)s).")
            yield Problem(old.file, None, message % {"place": _name(old)})


def _is_ledger(connection: Connection) -> bool:
    """A contact cap's `ledger` is a local file, so removing it sends data nowhere new."""
    return all(path[-1:] == ("ledger",) for path, _value in connection.settings)


def _name(connection: Connection) -> str:
    keys = connection.place or min(connection.settings, key=str)[0]
    return '"{}"'.format(".".join(map(str, keys)))
