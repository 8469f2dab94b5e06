from typing import Annotated, Self

from pydantic import Field

from agents_app.engine.file_kinds import quoted_list
from agents_app.engine.identity.levels import Assurance, assurance_of, reaches
from guardrails_app.engine.rule import Finding, OneOrMany, Rule, SectionName, Subject, ToolName


class RequireIdentity(Rule):
    """Tools that run only for a customer who is verified well enough. The agent asks any other to verify."""

    key = "require_identity"
    title = "Require verification"
    sections = ("tools",)
    shorthand = "tools"
    violation = "The customer had to be verified first"
    survives_handoff = True

    tools: Annotated[list[ToolName], Field(min_length=1), OneOrMany] = Field(
        title="Tools", description="A call to one of these does not run until the customer is verified."
    )
    level: Assurance = Field(
        default="basic",
        title="Level",
        description="Basic: signed in, or verified earlier in the conversation. "
        "Strong: a stronger check, such as a one-time code, in the last few minutes.",
    )

    def sentence(self, section: SectionName) -> str:
        verified = "has just passed a strong check" if self.level == "strong" else "is verified"
        return f"Use {quoted_list(self.tools)} only for a customer who {verified}."

    def covers(self, earlier: Self) -> bool:
        return set(earlier.tools) <= set(self.tools) and reaches(self.level, earlier.level)

    def check(self, subject: Subject) -> Finding | None:
        if subject.tool not in self.tools or reaches(level := assurance_of(subject.step), self.level):
            return None
        now = f"is verified only at the level {level}" if level else "is not verified"
        reason = (
            f"{subject.tool} needs a customer who is verified at the level {self.level}, and this one {now}"
        )
        return Finding(reason, verify=True)
