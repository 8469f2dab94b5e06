"""The edits to agents and tests that go with an edit to a procedure."""

from collections.abc import Callable, Collection

from agents_app.engine.config import Problems, Workspace, editing
from agents_app.engine.config.document import leaves
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.procedures.catalogue import agents_with
from agents_app.procedures.engine.outline import as_list
from agents_app.releases import release_files

_KEY = "procedures"


def listed_only_by(files: Workspace, path: str, agents: Collection[str]) -> dict[str, str]:
    """The agents' files that must change for exactly these agents to have the procedure."""
    if path not in files:
        files = files.changed({path: ""})
    edits = {}
    for name, document in LoadedWorkspace.without_code(files).config.documents.items():
        listed = as_list(document.data.get(_KEY))
        others = [ref for ref in listed if files.resolve(document.file, str(ref)) != path]
        if (name in agents) == (others != listed):
            continue
        if wanted := [*others, path] if name in agents else others:
            edits[document.file] = editing.set_value(document.text, (_KEY,), wanted, document.file)
        else:
            edits[document.file] = editing.delete(document.text, (_KEY,), document.file)
    return edits


def on_reset(base: Workspace, files: Workspace, path: str, text: str | None) -> dict[str, str]:
    """Removing a procedure takes it off its agents, and putting it back returns it to them."""
    agents = [] if text is None else agents_with(LoadedWorkspace.without_code(base), path)
    return listed_only_by(files, path, agents)


def tests_after_rename(files: Workspace, agents: Collection[str], old: str, new: str) -> dict[str, str]:
    """These agents' tests, expecting `new` in place of `old`. Each is `PROCEDURE` or `PROCEDURE.STEP`."""
    edits: dict[str, str] = {}
    for test in (test for agent in agents for test in release_files.tests_of(files, agent)):
        document = files.document(test.path, Problems())
        if document is None:
            continue
        for at, value in leaves(document.data):
            is_named = isinstance(value, str) and (value == old or value.startswith(f"{old}."))
            if is_named and at[-1] == "expect" and _grader(document.get, at) == "procedure":
                text = edits.get(test.path, document.text)
                edits[test.path] = editing.set_value(text, at, new + value.removeprefix(old), test.path)
    return edits


def _grader(get: Callable[..., object], at: tuple[str | int, ...]) -> object:
    """The nearest `grader` beside or above the key at `at`."""
    return next(filter(None, (get((*at[:end], "grader")) for end in reversed(range(len(at))))), None)
