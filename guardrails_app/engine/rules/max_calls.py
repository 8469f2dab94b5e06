from typing import Self

from pydantic import Field

from agents_app.engine.config import Count
from guardrails_app.engine.rule import Finding, Rule, SectionName, Subject, ToolName, counted


class MaxCalls(Rule):
    """A limit on how often a tool is used in one conversation."""

    key = "max_calls"
    title = "Limit calls"
    sections = ("tools",)
    violation = "A tool was called too often in one conversation"

    tool: ToolName = Field(title="Tool")
    per_session: Count = Field(
        ge=0, title="Most calls", description="In one conversation. Calls that await approval count."
    )

    def covers(self, earlier: Self) -> bool:
        return self.tool == earlier.tool and self.per_session <= earlier.per_session

    def sentence(self, section: SectionName) -> str:
        return f"Use “{self.tool}” at most {counted(self.per_session, 'time')} in a conversation."

    def check(self, subject: Subject) -> Finding | None:
        if subject.tool != self.tool:
            return None
        state = subject.context.state
        used = state.calls.get(self.tool, 0)
        if not subject.approved:  # An approved call was counted when it was requested.
            used += sum(waiting.tool == self.tool for waiting in state.pending)
        if used < self.per_session:
            return None
        return Finding(
            f"{self.tool} may be used at most {counted(self.per_session, 'time')} in a conversation"
        )
