"""The part of a change's review that draws each changed procedure as it was and as it would be."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.procedures.schema import Procedure, ProcedureStep
from agents_app.procedures.catalogue import agents_with, confirms_for
from agents_app.procedures.diagram import Diagram, Mark
from agents_app.procedures.engine.outline import outline_of
from agents_app.releases import drafts
from agents_app.releases.models import Draft


@dataclass(frozen=True)
class ChangedProcedure:
    name: str
    #: None for a procedure that the change adds.
    before: Diagram | None
    #: None for one that it removes.
    after: Diagram | None
    #: The ids of the steps that have each mark.
    steps_by_mark: list[tuple[Mark, list[str]]]


def context(request: HttpRequest, draft: Draft) -> dict[str, Any] | None:
    before, after = drafts.base_workspace(draft), drafts.workspace(draft)
    if before.has_same_config(after):
        return None
    changed = list(_changed(LoadedWorkspace.without_code(before), LoadedWorkspace.without_code(after)))
    return {"changed": changed} if changed else None


def _changed(before: LoadedWorkspace, after: LoadedWorkspace) -> Iterator[ChangedProcedure]:
    paths = {path for each in (before, after) for _agent, path in each.config.listed_by_agents("procedures")}
    for path in sorted(paths):
        old, new = _procedure(before, path), _procedure(after, path)
        was, now = _behaviour(before, path, old), _behaviour(after, path, new)
        marked = [
            (Mark("added", _("Added"), "plus"), [each for each in now if each not in was]),
            (
                Mark("changed", _("Changed"), "edit"),
                [each for each in now if was.get(each, now[each]) != now[each]],
            ),
            (Mark("removed", _("Removed"), "x"), [each for each in was if each not in now]),
        ]
        marks = {step_id: mark for mark, step_ids in marked for step_id in step_ids}
        if marks and (named := new or old):
            yield ChangedProcedure(
                named.name,
                before=_diagram(before, path, old, marks),
                after=_diagram(after, path, new, marks),
                steps_by_mark=[(mark, step_ids) for mark, step_ids in marked if step_ids],
            )


def _procedure(loaded: LoadedWorkspace, path: str) -> Procedure | None:
    is_used = path in loaded.workspace and agents_with(loaded, path)
    return outline_of(path, loaded.workspace[path]) if is_used else None


def _behaviour(loaded: LoadedWorkspace, path: str, procedure: Procedure | None) -> dict[str, Any]:
    """All that decides what each step does, by its id. A step's place in the file decides where it leads."""
    if procedure is None:
        return {}
    confirms = confirms_for(loaded, path)

    def of(step: ProcedureStep) -> Any:
        # Comparing the text tells 1 from true.
        exits = [branch.model_dump_json() for branch in procedure.exits(step)]
        return step.model_dump_json(exclude={"next"}), exits, confirms.get(step.call or "")

    return {step.id: of(step) for step in procedure.steps}


def _diagram(
    loaded: LoadedWorkspace, path: str, procedure: Procedure | None, marks: dict[str, Mark]
) -> Diagram | None:
    if procedure is None:
        return None
    return Diagram(
        procedure, loaded.config.settings.languages, confirms_for(loaded, path), marks, max_columns=2
    )
