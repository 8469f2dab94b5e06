"""The base class of the `never` and `refuse_topics` rules."""

from typing import Annotated, ClassVar

from pydantic import Field

from guardrails_app.engine.rule import OneOrMany, Rule, Subject
from guardrails_app.engine.topics import Topic


class JudgedRule(Rule):
    """A list of topics. `Guardrails` puts each to the judge once the other rules have run."""

    sections = ("pre", "post")
    shorthand = "topics"
    #: Block and hand over, whatever `on_violation` says.
    absolute: ClassVar[bool] = False

    topics: Annotated[list[Topic], Field(min_length=1), OneOrMany] = Field(
        title="Topics", description="Built-in topics by name, or your own with a name and a description."
    )

    def check(self, subject: Subject) -> None:
        """Does nothing. `Guardrails` asks the judge about the topics."""

    def codes(self) -> list[str]:
        return [f"{self.key}:{topic.name}" for topic in self.topics]
