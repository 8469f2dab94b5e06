"""The part of the playground that shows where a trial is in a procedure."""

from typing import Any

from django.utils.translation import gettext as _

from agents_app.engine.config import Workspace
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.file_kinds.sentences import shown
from agents_app.engine.procedures.run import ProcedureEvent, ProcedureRun
from agents_app.engine.state import ConversationState
from agents_app.procedures.catalogue import confirms_for, procedures_in
from agents_app.procedures.diagram import Diagram, Mark


def context(files: Workspace, state: ConversationState) -> dict[str, Any] | None:
    if (run := state.procedure) is None:
        return None
    return {
        "run": run,
        "status": _status(run),
        "values": [
            (name, run.labels.get(name) or (each if isinstance(each, str) else shown(each)))
            for name, each in run.values.items()
        ],
        "diagram": _diagram(LoadedWorkspace.without_code(files), run, state),
    }


def _status(run: ProcedureRun) -> str:
    statuses: dict[str | None, str] = {
        "values": _("Waiting for the customer's answer"),
        "confirmation": _("Waiting for the customer to confirm"),
        "approval": _("Waiting for staff to approve"),
        "identity": _("Waiting for the customer to be verified"),
        "go_ahead": _("Waiting for the customer to go on"),
        ProcedureEvent.COMPLETED: _("Completed"),
        ProcedureEvent.LEFT: _("Left before the end"),
        ProcedureEvent.DECLINED: _("Ended by a no"),
        ProcedureEvent.HANDED_OVER: _("Handed over to a person"),
    }
    return statuses.get(run.outcome or run.waits_for, _("Running"))


def _diagram(loaded: LoadedWorkspace, run: ProcedureRun, state: ConversationState) -> Diagram | None:
    """None if the files no longer have the procedure, or now have errors in it."""
    named = [each for each in procedures_in(loaded) if each.procedure.name == run.name]
    if not named:
        return None
    listed = next((each for each in named if state.agent in each.agents), named[0])
    marks = dict.fromkeys(run.path, Mark("passed", _("Passed"), "check"))
    marks[run.step] = Mark("current", _("Ended here") if run.outcome else _("Now here"), "flag")
    languages = loaded.config.settings.languages
    return Diagram(listed.procedure, languages, confirms_for(loaded, listed.path), marks, max_columns=1)
