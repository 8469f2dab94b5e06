from agents_app.engine.file_kinds import listed
from guardrails_app.engine.rule import SectionName
from guardrails_app.engine.rules.judged import JudgedRule


class RefuseTopics(JudgedRule):
    """Topics that the agent must stay out of. A model judges them."""

    key = "refuse_topics"
    title = "Refuse topics"
    violation = "The text touched a topic that the agent must refuse"

    def sentence(self, section: SectionName) -> str:
        topics = listed(topic.words for topic in self.topics)
        return (
            f"Do not take requests for {topics}."
            if section == "pre"
            else f"A reply must not contain {topics}."
        )
