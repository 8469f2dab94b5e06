from agents_app.engine.file_kinds import listed
from guardrails_app.engine.rule import LOOKS_AT, SectionName
from guardrails_app.engine.rules.judged import JudgedRule


class Never(JudgedRule):
    """Topics that are always blocked and handed to a person, even after a handoff. A model judges them."""

    key = "never"
    title = "Never allow"
    violation = "The text touched a topic that is never allowed"
    absolute = True
    survives_handoff = True

    def sentence(self, section: SectionName) -> str:
        return f"Never allow {listed(topic.words for topic in self.topics)} in {LOOKS_AT[section]}."
