"""`CitationChecks`: the hook that holds a reply to the articles that it was made from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from agents_app.engine.bus import Bus, Verdict
from agents_app.engine.file_kinds import quoted_list
from agents_app.engine.knowledge.retrieved import RetrievedPassage, is_knowledge_result, passages_in
from agents_app.engine.offload import offload, size_of
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, Step, StepType
from guardrails_app.engine.codes import COPIED_ARTICLE, NOT_RETRIEVED, UNCITED_FIGURE
from guardrails_app.engine.figures import Kind
from guardrails_app.engine.grounding import CITE_THE_ARTICLE, Grounding
from guardrails_app.engine.knowledge.copying import copied_words
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules import RequireGrounded

if TYPE_CHECKING:
    from agents_app.engine.knowledge.knowledge_base import KnowledgeBase

NAME = "knowledge"


class CitationChecks:
    """Each fault is retried, and then goes to a person."""

    def __init__(self, knowledge: "KnowledgeBase", policies: Mapping[str, Policy]) -> None:
        self._knowledge = knowledge
        self._policies = policies

    def attach(self, bus: Bus) -> None:
        bus.on(self, name=NAME, vetoes={StepType.RESPONSE}, steps={StepType.RESPONSE}, when=self._applies)

    def _applies(self, step: Step) -> bool:
        if step.labels.get("source") not in AGENT_SOURCES or not isinstance(step.context, TurnContext):
            return False
        return step.agent in self._knowledge.folders or any(map(is_knowledge_result, step.context.history))

    async def __call__(self, step: Step) -> Verdict | None:
        subject = Subject("post", step, step.context)
        size = size_of([step.data, [(entry.content, entry.tool_calls) for entry in subject.context.history]])
        refusals = await offload(lambda: list(self._refusals(subject)), size=size)
        return replace(refusals[0], also=tuple(refusals[1:])) if refusals else None

    def _refusals(self, subject: Subject) -> Iterator[Verdict]:
        step = subject.step
        if not step.labels.get("approved_words") or "quoted" in step.data:
            yield from self._copies(subject)
        if step.labels["source"] != ResponseSource.MODEL:
            return
        if names := step.data.get("not_retrieved"):
            reason = (
                f"The reply cites {quoted_list(names[:10], 'and')}, which is no current article that it has"
            )
            advice = "Cite only what a search returned. An article may have changed since, so search again."
            yield _retry(NOT_RETRIEVED, reason, advice)
        yield from self._figures_without_source(subject)

    def _copies(self, subject: Subject) -> Iterator[Verdict]:
        passages = list(dict.fromkeys(passages_in(subject.context.history)))
        public = [each.text for each in passages if not self._is_internal(each)]
        public.append(subject.context.instructions.get(subject.step.agent, ""))
        for passage in filter(self._is_internal, passages):
            if words := copied_words(subject.text, passage.text, public):
                reason = f"The reply copies “{words}” from “{passage.title}”, which is not for customers"
                yield _retry(COPIED_ARTICLE, reason, "Follow that article, but do not repeat what it says.")
                return

    def _is_internal(self, passage: RetrievedPassage) -> bool:
        """An article may have become internal since it was retrieved."""
        now = self._knowledge.articles.get(passage.article, passage)
        return passage.audience != "customers" or now.audience != "customers"

    def _figures_without_source(self, subject: Subject) -> Iterator[Verdict]:
        """A kind of figure that the policy's `require_grounded` stops is left to that rule."""
        policy = self._policies.get(subject.step.agent) or Policy()
        rules = [rule for rule in policy.rules("post") if isinstance(rule, RequireGrounded)]
        stopped = {kind for rule in rules if policy.consequence(rule).last != "flag" for kind in rule.figures}
        if stopped.issuperset(get_args(Kind)):
            return
        allowed = [figure for rule in rules for figure in rule.allow]
        grounding = Grounding(
            subject, sources=None, allowed=allowed, trusted_tools=(), with_instructions=True
        )
        stated = [each for each in grounding.stated() if each.kinds and stopped.isdisjoint(each.kinds)]
        if missing := grounding.missing(stated):
            reason = f"The reply states {quoted_list(missing[:10], 'and')}, which no cited article supports"
            yield _retry(UNCITED_FIGURE, reason, f"{CITE_THE_ARTICLE} Leave out a figure that has no source.")


def _retry(code: str, reason: str, advice: str) -> Verdict:
    return Verdict(False, reason, code=code, detail=advice, then="retry")
