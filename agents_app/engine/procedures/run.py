"""A conversation's place in a procedure. It is stored with the state, so its fields cannot be renamed."""

from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, Field

from agents_app.engine.templates import MISSING, value_at
from audit_app.engine.steps import StoredEnum

#: A run that nobody has touched for this long ends, since what its checks found may no longer be true.
MAX_IDLE = timedelta(hours=24)
#: `go_ahead`: the step's call was refused or its question went unanswered, so the model must act first.
Wait = Literal["values", "confirmation", "approval", "identity", "go_ahead"]


class ProcedureEvent(StoredEnum):
    """The `event` label of a `procedure` step in the audit log."""

    STARTED = "started"
    #: The run reached a step.
    ENTERED = "entered"
    #: The model or a button gave values.
    PROVIDED = "provided"
    #: An earlier value changed, so the run goes back to the step that collects it.
    CORRECTED = "corrected"

    # The ways in which a run ends
    COMPLETED = "completed"
    LEFT = "left"
    DECLINED = "declined"
    HANDED_OVER = "handed_over"
    #: A release changed the procedure, and a new run takes this one's place.
    RESTARTED = "restarted"


ENDINGS = frozenset(
    {
        ProcedureEvent.COMPLETED,
        ProcedureEvent.LEFT,
        ProcedureEvent.DECLINED,
        ProcedureEvent.HANDED_OVER,
        ProcedureEvent.RESTARTED,
    }
)


class StepCall(BaseModel):
    """The call that a step has made."""

    #: The `call_digest` of its tool and arguments.
    digest: str
    #: The parts of the result that the procedure uses, by their reference. A missing part is null.
    fields: dict[str, Any]
    #: False if the tool is `read_only`.
    acted: bool


class ProcedureRun(BaseModel):
    id: str
    name: str
    #: The `Procedure.version` that the run was last checked against.
    version: str
    first_turn: int
    #: When a turn last found it running.
    active_at: datetime
    #: The steps that led to the current one, which is last. Going back removes the later ones.
    path: list[str]
    values: dict[str, Any] = Field(default_factory=dict)
    #: The words for each value that is one of a `choice`'s options, in the workspace's default language.
    labels: dict[str, str] = Field(default_factory=dict)
    #: By the step's id.
    calls: dict[str, StepCall] = Field(default_factory=dict)
    #: How often each branch with `at_most` has been taken.
    repeats: dict[str, int] = Field(default_factory=dict)
    #: Whether the run has changed something in the bank's systems, or has asked staff to approve a change.
    has_acted: bool = False
    #: None while the runtime can go on by itself.
    waits_for: Wait | None = None
    #: The id of the confirmation or approval that it waits for.
    call_id: str = ""
    #: The `step_digest` of a call that staff have been asked to approve.
    approval_digest: str = ""
    #: While it waits for `identity`: the assurance that was not enough.
    assurance: str | None = None
    #: One of the `ENDINGS`, once the run has ended.
    outcome: str = ""

    @property
    def step(self) -> str:
        return self.path[-1]

    def is_idle(self, now: datetime) -> bool:
        """A run that waits for staff's approval never is."""
        return now - self.active_at > MAX_IDLE and not self.approval_digest

    def look_up(self, reference: str) -> Any:
        """A collected value or a part of a result. `MISSING` if the run does not have it."""
        root = reference.partition(".")[0]
        if root in self.calls:
            return self.calls[root].fields.get(reference, MISSING)
        return value_at(self.values, reference)

    def progress(self) -> "ProcedureProgress":
        labels = {name: label for name, label in self.labels.items() if name in self.values}
        return ProcedureProgress(name=self.name, step=self.step, values=self.values, labels=labels)


class ProcedureProgress(BaseModel):
    """Where a conversation was in a procedure when its ticket was opened."""

    name: str
    step: str
    #: What had been collected. These are the model's words, which no system has checked.
    values: dict[str, Any]
    #: The words for each value that is one of a `choice`'s options.
    labels: dict[str, str] = Field(default_factory=dict)
