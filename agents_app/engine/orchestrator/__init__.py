"""The one orchestrator. Start at `turn.py`."""

from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.turn import CannedReply, TurnRunner
from agents_app.engine.orchestrator.unit_of_work import (
    AgentPaused,
    Batch,
    CommitError,
    TakenOver,
    TurnResult,
    TurnStatus,
    UnitOfWork,
)

__all__ = [
    "AgentPaused",
    "Batch",
    "CannedReply",
    "CommitError",
    "HandoverNeeded",
    "Journal",
    "TakenOver",
    "TurnResult",
    "TurnRunner",
    "TurnStatus",
    "UnitOfWork",
]
