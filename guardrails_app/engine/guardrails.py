"""`Guardrails`: one agent's policy, enforced as a hook on the bus."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from agents_app.engine.bridge import BridgeError, LLMAdapter, build_adapter
from agents_app.engine.bus import Bus, Then, Verdict
from agents_app.engine.config import ConfigError, resolve_env
from agents_app.engine.config.env import resolve_name
from agents_app.engine.offload import size_of
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import Step
from guardrails_app.engine.codes import JUDGE_ERROR, describe_code
from guardrails_app.engine.contact_counter import contact_of, is_counted_now, ledger_for
from guardrails_app.engine.contact_rules import check_caps
from guardrails_app.engine.contacts import ContactLedger, MemoryLedger, SqliteLedger
from guardrails_app.engine.fallback_context import FallbackContexts
from guardrails_app.engine.judge import TopicJudge
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Finding, Rule, SectionName, Subject, rule_id
from guardrails_app.engine.rules import BlockOutsideWindow, JudgedRule
from guardrails_app.engine.run_check import run_check

logger = logging.getLogger(__name__)

HOOK_PREFIX = "guardrails:"
RuleSelection = Literal["all", "plain", "judged"]

SECTION_OF: dict[str, SectionName] = {
    "user_msg": "pre",
    "handoff": "pre",
    "tool_call": "tools",
    "tool_result": "tool_output",
    "response": "post",
}


def is_checked(step: Step) -> bool:
    """Staff replies and the bank's own notices are audited, but no rule stops them."""
    if step.type == "response":
        return step.labels.get("source") not in ("notice", "staff")
    return step.type in SECTION_OF


def rules_in_force(policy: Policy, agent: str, subject: Subject) -> list[Rule]:
    """Of the policy of `agent`, which holds the conversation or has held it."""
    rules = list(policy.rules(subject.section))
    if subject.step.agent != agent:
        # On a handoff, this agent has already judged the customer's message.
        return [rule for rule in rules if rule.survives_handoff and subject.step.type != "handoff"]
    if subject.outreach:
        rules = [rule for rule in rules if not isinstance(rule, BlockOutsideWindow)]
        rules += [] if subject.step.labels.get("scheduled") else policy.windows()
    return rules


class Guardrails:
    def __init__(
        self,
        policy: Policy | Mapping[str, Any],
        *,
        agent: str,
        judge: LLMAdapter | None = None,
        judge_model: str = "",
        root: str | Path | None = None,
        ledger: ContactLedger | None = None,
        always_count: bool = False,
    ) -> None:
        """`root` is where a cap's `ledger:` file goes. `ledger` is used when the policy names no file.

        `always_count` records contacts even if this policy has no cap, for the caps of other agents.
        """
        self.policy = policy = policy if isinstance(policy, Policy) else Policy.from_data(policy)
        self.agent = agent
        if judge is None and policy.needs_judge:
            raise ConfigError(
                f"{policy.path} has judged rules (never, refuse_topics) but no judge. "
                "Pass judge=, or set judge in the policy."
            )
        model = judge_model or (resolve_name(policy.judge.name) if policy.judge else "")
        self.judge = None if judge is None else TopicJudge(judge, model)
        file = next((cap.ledger for cap in policy.caps if cap.ledger), None)
        self.ledger = SqliteLedger(Path(root or ".").absolute() / file) if file else ledger or MemoryLedger()
        self._counts_contacts = always_count or bool(policy.caps)
        self._fallback = FallbackContexts()

    @classmethod
    def from_file(
        cls, path: str | Path, *, agent: str, judge: LLMAdapter | None = None, judge_model: str = ""
    ) -> "Guardrails":
        policy = Policy.from_file(path)
        if judge is None and policy.judge and policy.needs_judge:
            try:
                judge = build_adapter(resolve_env(policy.judge))
            except BridgeError as error:
                raise ConfigError(f"{policy.path}: the judge cannot be used. {error}") from None
        folder = Path(path).absolute().parent
        root = folder.parent if folder.name == "policies" else folder
        return cls(policy, agent=agent, judge=judge, judge_model=judge_model, root=root)

    def attach(self, bus: Bus) -> None:
        bus.on(self, name=HOOK_PREFIX + self.agent, vetoes=SECTION_OF, steps=SECTION_OF, when=self._applies)

    def _applies(self, step: Step) -> bool:
        """A row names this policy for good, so it must not seem to have allowed what it never read."""
        return self._subject(step) is not None

    async def __call__(self, step: Step) -> Verdict | None:
        subject = self._subject(step)
        if subject is None:
            return None
        verdicts = await self._verdicts(subject, "all", count=True)
        if step.context is None and all(each.allow for each in verdicts):
            self._fallback.remember(step, subject.context)
        if self.policy.on_violation.log and not subject.context.rehearsal:
            for each in verdicts:
                if each.flag or (not each.allow and each.then != "approval"):
                    done = "flagged" if each.flag else "blocked"
                    logger.warning("Rule %s of %s %s a %s step", each.code, self.agent, done, step.type)
        return _combined(verdicts)

    async def review(self, step: Step, *, rules: RuleSelection = "all") -> Verdict:
        """What the policy makes of a step. No contact is counted, except in a rehearsal's own stores."""
        subject = self._subject(step)
        if subject is None:
            return Verdict()
        return _combined(await self._verdicts(subject, rules, count=subject.context.rehearsal))

    def judge_calls(self, step: Step) -> int:
        """The model calls that `review(step, rules="judged")` makes. No live step makes more."""
        subject = self._subject(step)
        rules = rules_in_force(self.policy, self.agent, subject) if subject else []
        return sum(len(rule.topics) for rule in rules if isinstance(rule, JudgedRule))

    def _subject(self, step: Step) -> Subject | None:
        if not is_checked(step):
            return None
        context: TurnContext = step.context or self._fallback.context(step)
        if step.agent != self.agent and self.agent not in context.state.held_by:
            return None
        return Subject(SECTION_OF[step.type], step, context)

    async def _verdicts(self, subject: Subject, which: RuleSelection, *, count: bool) -> list[Verdict]:
        rules = rules_in_force(self.policy, self.agent, subject)
        verdicts = [] if which == "judged" else await self._check_plain_rules(subject, rules)
        if which != "plain" and self.policy.needs_judge:
            refusals = {each.then for each in verdicts if not each.allow}
            # A refusal settles the step, but one that opens no ticket must not hide what `never` would find.
            judged = [
                rule
                for rule in rules
                if isinstance(rule, JudgedRule)
                and "escalate" not in refusals
                and (rule.absolute or not refusals)
            ]
            verdicts += await self._check_judged_rules(subject, judged)
        if which != "judged" and self._is_new_contact(subject) and all(each.allow for each in verdicts):
            verdicts += await self._check_caps(subject, count=count)
        return verdicts

    async def _check_plain_rules(self, subject: Subject, rules: list[Rule]) -> list[Verdict]:
        verdicts = []
        added: list[str] = []
        size = size_of(subject.step.data) if rules else 0
        for rule in rules:
            finding = await run_check(rule, subject, size)
            if finding is None:
                continue
            if not isinstance(finding, Finding):
                raise TypeError(
                    f"The rule {rule.key} must return a Finding or None, not {type(finding).__name__}"
                )
            source = rule_id(rule)
            if finding.append is not None and subject.section == "post":
                added += [] if finding.append in added else [finding.append]
                text = "\n\n".join((subject.text.rstrip(), *added))
                verdicts.append(Verdict(True, finding.reason, code=rule.key, rule_id=source, text=text))
            elif finding.approval and subject.section == "tools":
                if not subject.approved:
                    verdicts.append(
                        Verdict(False, finding.reason, code=rule.key, rule_id=source, then="approval")
                    )
            else:
                verdicts.append(self._violation(rule.key, source, finding))
        return verdicts

    async def _check_judged_rules(self, subject: Subject, rules: list[JudgedRule]) -> list[Verdict]:
        if not rules or self.judge is None:
            return []
        asked = [(rule, topic) for rule in rules for topic in rule.topics]
        answers = await self.judge.consider(subject, [topic for _, topic in asked])
        verdicts = []
        for (rule, topic), answer in zip(asked, answers, strict=True):
            code, detail = f"{rule.key}:{topic.name}", answer.reasoning
            reason = f"{describe_code(code)} ({code})"
            if answer.judgement == "pass":
                verdicts.append(Verdict(code=code, detail=detail))
            elif answer.judgement == "unclear":
                reason = f"{describe_code(JUDGE_ERROR)} ({code})"
                verdicts.append(Verdict(False, reason, code=JUDGE_ERROR, detail=detail))
            elif rule.absolute:
                verdicts.append(Verdict(False, reason, code=code, rule_id=rule_id(rule), detail=detail))
            else:
                verdicts.append(self._violation(code, rule_id(rule), Finding(reason, detail=detail)))
        return verdicts

    def _is_new_contact(self, subject: Subject) -> bool:
        return self._counts_contacts and subject.step.agent == self.agent and is_counted_now(subject)

    async def _check_caps(self, subject: Subject, *, count: bool) -> list[Verdict]:
        contact, ledger = contact_of(subject), ledger_for(subject.context, self.ledger)
        decision = await check_caps(self.policy, contact, ledger, claim=count)
        if decision:
            return []
        verdict = self._violation(decision.code, decision.rule_id, Finding(decision.reason, quiet=True))
        if verdict.allow and count:
            await ledger.claim(contact, ())
        return [verdict]

    def _violation(self, code: str, source: str, finding: Finding) -> Verdict:
        action = self.policy.on_violation.action
        verdict = Verdict(False, finding.reason, code=code, rule_id=source, detail=finding.detail)
        if action == "flag":
            return replace(verdict, allow=True, flag=True)
        # A message that only came at the wrong time may be a fraud report, so a person must see it.
        then: Then = "block" if action == "block" and not finding.quiet else "escalate"
        return replace(verdict, then=then, quiet=finding.quiet)


def _combined(verdicts: list[Verdict]) -> Verdict:
    """One verdict that carries them all, led by the gravest. Amendments keep their order."""
    if not verdicts:
        return Verdict()
    first, *others = sorted(
        verdicts,
        key=lambda each: (
            each.allow,
            each.then == "approval",
            each.then == "block",
            each.code == JUDGE_ERROR,
        ),
    )
    if not first.allow:  # Staff should see the draft as it was written.
        others = [each for each in others if each.text is None]
    return replace(first, also=tuple(others))
