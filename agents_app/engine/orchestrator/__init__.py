"""The one orchestrator. Start at `turn.py`."""

from agents_app.engine.orchestrator.journal import Journal, Stop
from agents_app.engine.orchestrator.turn import Decision, Fixed, Turn
from agents_app.engine.orchestrator.unit_of_work import (
    AgentPaused,
    Batch,
    CommitError,
    TakenOver,
    TurnResult,
    UnitOfWork,
)

__all__ = [
    "AgentPaused",
    "Batch",
    "CommitError",
    "Decision",
    "Fixed",
    "Journal",
    "Stop",
    "TakenOver",
    "Turn",
    "TurnResult",
    "UnitOfWork",
]
