from typing import Annotated

from pydantic import Field

from agents_app.engine.file_kinds import quoted_list
from guardrails_app.engine.rule import Finding, OneOrMany, Rule, SectionName, Subject, ToolName


class RequireApproval(Rule):
    """Tools that run only once a member of staff has approved the call."""

    key = "require_approval"
    title = "Require approval"
    sections = ("tools",)
    shorthand = "tools"
    violation = "The tool call needed a person's approval"
    survives_handoff = True

    tools: Annotated[list[ToolName], Field(min_length=1), OneOrMany] = Field(
        title="Tools", description="Each call to one of these waits for a person."
    )

    def sentence(self, section: SectionName) -> str:
        return f"A person must approve each use of {quoted_list(self.tools)}."

    def check(self, subject: Subject) -> Finding | None:
        if subject.tool in self.tools and not subject.approved:
            return Finding(f"{subject.tool} needs a person's approval", approval=True)
        return None
