"""Asking kinds of file about a change, without the console."""

from agents_app.engine.file_kinds import LoadedWorkspace


def safety_changes(kinds, before, after):
    """Each as its file and its sentence."""
    old, new = LoadedWorkspace.without_code(before), LoadedWorkspace.without_code(after)
    found = (each for kind in kinds for each in kind.safety_changes(old.get(kind), new.get(kind)))
    return [(each.path, each.text) for each in found]
