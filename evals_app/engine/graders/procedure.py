"""`procedure`: a procedure reached a step. `NAME` alone expects it to start, and `NAME.end` to complete."""

from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.procedures.schema import END
from audit_app.engine.steps import Step, StepType
from evals_app.engine.graders.base import PASSED, Grade, GraderInput
from evals_app.engine.transcript import ENDINGS


async def grade(task: GraderInput) -> Grade:
    conversation = task.conversation
    name, _, step_id = task.expect.strip().partition(".")
    events = conversation.steps_of(StepType.PROCEDURE)
    own = [event for event in events if event.labels["procedure"] == name]
    if not own:
        others = ", ".join(dict.fromkeys(str(event.labels["procedure"]) for event in events))
        instead = f" The agent started {others}." if others else ""
        return Grade("failed", f"The procedure {name} was not started.{instead}{conversation.ending_note()}")
    if not step_id or step_id in _steps_reached(own):
        return PASSED
    last_run = [event for event in own if event.labels["run"] == own[-1].labels["run"]]
    path = ", ".join(step for step in _steps_reached(last_run) if step != END)
    ending = ENDINGS.get(str(own[-1].labels["event"]), "is still there")
    missed = "was not completed" if step_id == END else f"did not reach its step {step_id}"
    reason = f"The procedure {name} {missed}. It reached {path}, and {ending}."
    return Grade("failed", reason + conversation.ending_note())


def _steps_reached(events: list[Step]) -> list[str]:
    reached = []
    for event in events:
        if event.labels["event"] == ProcedureEvent.ENTERED:
            reached.append(str(event.labels["step"]))
        elif event.labels["event"] == ProcedureEvent.COMPLETED:
            reached.append(END)
    return reached
