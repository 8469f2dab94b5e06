"""`CitationChecks`: the hook that holds a reply to the articles that it was made from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from agents_app.engine.bus import Bus, Verdict
from agents_app.engine.file_kinds import quoted_list
from agents_app.engine.knowledge.retrieved import (
    RetrievedPassage,
    has_knowledge_result,
    passages_in,
)
from agents_app.engine.offload import offload, size_of
from agents_app.engine.orchestrator.results import AWAITING_CUSTOMER_RESULT
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, Step, StepType
from guardrails_app.engine.codes import COPIED_ARTICLE, NOT_RETRIEVED, UNCITED_FIGURE
from guardrails_app.engine.grounding import CITE_THE_ARTICLE, all_instructions
from guardrails_app.engine.knowledge.copying import CopyFinder
from guardrails_app.engine.knowledge.figures import uncited_figures
from guardrails_app.engine.past_calls import past_calls
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.text import scalars_in

if TYPE_CHECKING:
    from agents_app.engine.knowledge.knowledge_base import KnowledgeBase

NAME = "knowledge"


class CitationChecks:
    """Each fault is retried, and then goes to a person.

    A release with no articles needs them too, since a conversation keeps the passages of an earlier release.
    """

    def __init__(self, knowledge: "KnowledgeBase | None", policies: Mapping[str, Policy]) -> None:
        self._articles = knowledge.articles if knowledge else {}
        self._agents = knowledge.folders.keys() if knowledge else ()
        self._policies = policies

    def attach(self, bus: Bus) -> None:
        bus.on(self, name=NAME, vetoes={StepType.RESPONSE}, steps={StepType.RESPONSE}, when=self._applies)

    def _applies(self, step: Step) -> bool:
        if step.labels.get("source") not in AGENT_SOURCES or not isinstance(step.context, TurnContext):
            return False
        return step.agent in self._agents or has_knowledge_result(step.context.history)

    async def __call__(self, step: Step) -> Verdict | None:
        subject = Subject("post", step, step.context)
        size = size_of([step.data, [(entry.content, entry.tool_calls) for entry in subject.context.history]])
        refusals = await offload(lambda: list(self._refusals(subject)), size=size)
        return replace(refusals[0], also=tuple(refusals[1:])) if refusals else None

    def _refusals(self, subject: Subject) -> Iterator[Verdict]:
        step = subject.step
        yield from self._copies(subject)
        if step.labels["source"] != ResponseSource.MODEL:
            return
        if names := step.data.get("not_retrieved"):
            reason = (
                f"The reply cites {quoted_list(names[:10], 'and')}, which is no current article that it has"
            )
            advice = "Cite only what a search returned. An article may have changed since, so search again."
            yield _retry(NOT_RETRIEVED, reason, advice)
        if missing := uncited_figures(subject, self._policies.get(step.agent) or Policy()):
            reason = f"The reply states {quoted_list(missing[:10], 'and')}, which no cited article supports"
            yield _retry(UNCITED_FIGURE, reason, f"{CITE_THE_ARTICLE} Leave out a figure that has no source.")

    def _copies(self, subject: Subject) -> Iterator[Verdict]:
        context, agent = subject.context, subject.step.agent
        passages = dict.fromkeys(passages_in(context.history))
        internal = [each for each in passages if self._is_internal(each)]
        if not internal:
            return
        public = [
            text for each in passages if not self._is_internal(each) for text in (each.title, each.text)
        ]
        procedures = context.procedures.get(agent, {}).values()
        public += all_instructions(context.instructions.get(agent, ""), procedures)
        finder = CopyFinder(_models_words(subject), public)
        for passage in internal:
            if words := finder.copied_from(passage):
                reason = f"The reply copies “{words}” from “{passage.title}”, which is not for customers"
                advice = "Follow that article, but do not name it or repeat what it says."
                yield _retry(COPIED_ARTICLE, reason, advice)
                return

    def _is_internal(self, passage: RetrievedPassage) -> bool:
        """An article may have become internal since it was retrieved."""
        now = self._articles.get(passage.article, passage)
        return passage.audience != "customers" or now.audience != "customers"


def _models_words(subject: Subject) -> str:
    """The part of a response that the model may have chosen."""
    step = subject.step
    if step.labels["source"] != ResponseSource.CONFIRMATION:
        return "" if step.labels.get("approved_words") else subject.text
    # A confirmation shows a list of plain words with no quotation marks, so its call is read too.
    calls = past_calls(subject.context.history)
    asked = [call.given for call in calls if call.result.content == AWAITING_CUSTOMER_RESULT][-1:]
    return "\n".join([step.data.get("quoted", ""), *(str(value) for _, value in scalars_in(asked))])


def _retry(code: str, reason: str, advice: str) -> Verdict:
    return Verdict(False, reason, code=code, detail=advice, then="retry")
