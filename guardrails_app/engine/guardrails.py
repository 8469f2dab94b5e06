"""`Guardrails`: one agent's policy, enforced as a hook on the bus."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from agents_app.engine.bridge import BridgeError, LLMAdapter, build_adapter
from agents_app.engine.bus import STRICTNESS, Bus, Then, Verdict, may_retry
from agents_app.engine.config import ConfigError, resolve_env
from agents_app.engine.config.env import resolve_name
from agents_app.engine.config.schema import request_tokens
from agents_app.engine.offload import size_of
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import ResponseSource, Step, StepType
from guardrails_app.engine.actions import TIMING_RULES, is_lifted
from guardrails_app.engine.codes import JUDGE_ERROR, describe_code, hand_over_code
from guardrails_app.engine.contact_counter import contact_of, is_counted_now, ledger_for
from guardrails_app.engine.contact_rules import check_caps
from guardrails_app.engine.contacts import ContactLedger, MemoryLedger, SqliteLedger
from guardrails_app.engine.fallback_context import FallbackContexts
from guardrails_app.engine.judge import TopicJudge
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Action, Finding, Rule, SectionName, Subject, rule_id
from guardrails_app.engine.rules import (
    BlockOutsideWindow,
    BlockPatterns,
    BlockPhrases,
    JudgedRule,
    RequireDisclaimer,
)
from guardrails_app.engine.run_check import run_check

logger = logging.getLogger(__name__)

HOOK_PREFIX = "guardrails:"
RuleSelection = Literal["all", "plain", "judged"]
_HOLDS: dict[Action, Then] = {"ask_customer": "confirmation", "ask_staff": "approval"}
_RULES_THAT_FORBID = (BlockPhrases, BlockPatterns, JudgedRule)

#: The section of a policy that checks each type of step.
SECTION_OF: dict[str, SectionName] = {
    StepType.USER_MSG: "pre",
    StepType.HANDOFF: "pre",
    StepType.TOOL_CALL: "tools",
    StepType.TOOL_RESULT: "tool_output",
    StepType.RESPONSE: "post",
}


def is_checked(step: Step) -> bool:
    """Staff replies and the bank's own notices are audited, but no rule stops them."""
    if step.type == StepType.RESPONSE:
        return step.labels.get("source") not in (ResponseSource.NOTICE, ResponseSource.STAFF)
    return step.type in SECTION_OF


def _adds_to_every_reply(rule: Rule) -> bool:
    return isinstance(rule, RequireDisclaimer) and rule.on_missing == "append" and not rule.when


def rules_in_force(policy: Policy, agent: str, subject: Subject) -> list[Rule]:
    """The rules of `agent`'s policy that apply to the step. That agent has the conversation, or had it."""
    rules = list(policy.rules(subject.section))
    if subject.step.labels.get("approved_words"):  # The wording is the bank's own, apart from what it quotes.
        kinds = (*TIMING_RULES, *_RULES_THAT_FORBID) if "quoted" in subject.step.data else TIMING_RULES
        rules = [rule for rule in rules if isinstance(rule, kinds) or _adds_to_every_reply(rule)]
    if subject.step.agent != agent:
        if subject.step.type == StepType.HANDOFF:
            return []  # This agent's rules have already checked the customer's message.
        return [rule for rule in rules if rule.survives_handoff]
    if subject.outreach:
        rules = [rule for rule in rules if not isinstance(rule, BlockOutsideWindow)]
        if not subject.step.labels.get("scheduled"):  # Scheduled outreach is checked when it is sent.
            rules += policy.windows()
    return rules


class Guardrails:
    """Enforces one agent's policy, as a hook on a `Bus`.

    `policy` has the same keys as a policy file. `judge` and `judge_model` name the model that decides `never`
    and `refuse_topics`. A policy with either rule and no judge raises `ConfigError`.

    `root` is the folder for a cap's `ledger:` file. `ledger` records contacts if the policy names no file.
    `always_count` records them even if this policy has no cap, so that other agents' caps can count them.
    `judge_tokens` is the budget for a request to the judge. By default, the policy's `judge` sets it.
    """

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
        judge_tokens: int | None = None,
    ) -> None:
        if not isinstance(policy, Policy):
            policy = Policy.from_data(policy)
        self.policy = policy
        self.agent = agent
        if judge is None and policy.needs_judge:
            raise ConfigError(
                f"{policy.path} has judged rules (never, refuse_topics) but no judge. "
                "Pass judge=, or set judge in the policy."
            )
        model = judge_model or (resolve_name(policy.judge.name) if policy.judge else "")
        tokens = judge_tokens or request_tokens(policy.judge)
        self.judge = None if judge is None else TopicJudge(judge, model, tokens)
        file = next((cap.ledger for cap in policy.caps if cap.ledger), None)
        if file:
            ledger = SqliteLedger(Path(root or ".").absolute() / file)
        self.ledger = ledger or MemoryLedger()
        self._counts_contacts = always_count or bool(policy.caps)
        self._fallback = FallbackContexts()

    @classmethod
    def from_file(
        cls, path: str | Path, *, agent: str, judge: LLMAdapter | None = None, judge_model: str = ""
    ) -> "Guardrails":
        """Load the policy from a file. Raises `ConfigError`."""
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
        """Register these rules as a hook on `bus`."""
        bus.on(self, name=HOOK_PREFIX + self.agent, vetoes=SECTION_OF, steps=SECTION_OF, when=self._applies)

    def _applies(self, step: Step) -> bool:
        """The audit row names each hook that ran, so this one must skip the steps that it does not check."""
        return self._subject(step) is not None

    async def __call__(self, step: Step) -> Verdict | None:
        subject = self._subject(step)
        if subject is None:
            return None
        verdicts = await self._verdicts(subject, "all", count=True)
        if step.context is None and all(each.allow for each in verdicts):
            self._fallback.remember(step, subject.context)
        if self.policy.on_violation.log and not subject.context.rehearsal:
            self._log_violations(step, verdicts)
        return _combined(verdicts)

    def _log_violations(self, step: Step, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            blocked = not verdict.allow and verdict.then not in (*_HOLDS.values(), "verify")
            if verdict.flag or blocked:
                refused = "sent back" if verdict.then == "retry" else "blocked"
                action = "flagged" if verdict.flag else refused
                logger.warning("Rule %s of %s %s a %s step", verdict.code, self.agent, action, step.type)

    async def review(self, step: Step, *, rules: RuleSelection = "all") -> Verdict:
        """Return the policy's verdict on a step, without enforcing it.

        `rules` is "all", "plain" for the rules that need no judge, or "judged". No contact is recorded,
        except in a rehearsal's own stores.
        """
        subject = self._subject(step)
        if subject is None:
            return Verdict()
        return _combined(await self._verdicts(subject, rules, count=subject.context.rehearsal))

    def judge_calls(self, step: Step) -> int:
        """The number of model calls that `review(step, rules="judged")` makes. No live step makes more."""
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
            verdicts += await self._check_judged_rules(subject, self._rules_to_judge(rules, verdicts))
        verdicts = self._without_futile_retries(verdicts)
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
            for each in (finding, *finding.also):
                if each.approval and not each.verify and subject.section == "tools" and subject.approved:
                    continue
                verdict = self._verdict_of(subject, rule, each, added)
                action = self.policy.consequence(rule).last
                if not (verdict.then == _HOLDS.get(action) and is_lifted(action, subject)):
                    verdicts.append(verdict)
        return verdicts

    def _verdict_of(self, subject: Subject, rule: Rule, finding: Finding, added: list[str]) -> Verdict:
        """`added` holds the texts that have been appended to the reply so far, and gains this finding's."""
        allowed = Verdict(True, finding.reason, code=rule.key, rule_id=rule_id(rule))
        if finding.append is not None and subject.section == "post":
            if finding.append not in added:
                added.append(finding.append)
            whole = str(subject.step.data.get("text") or "")  # `subject.text` may be only its quoted values.
            return replace(allowed, text="\n\n".join((whole.rstrip(), *added)))
        if finding.verify and subject.section == "tools":
            return replace(allowed, allow=False, then="verify")
        if finding.approval and subject.section == "tools":
            return replace(allowed, allow=False, then="approval")
        if finding.hand_over and subject.section == "post":
            return replace(allowed, code=hand_over_code(rule), hand_over=True)
        return self._violation(subject, rule, rule.key, finding)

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
                verdicts.append(self._violation(subject, rule, code, Finding(reason, detail=detail)))
        return verdicts

    def _is_new_contact(self, subject: Subject) -> bool:
        return self._counts_contacts and subject.step.agent == self.agent and is_counted_now(subject)

    async def _check_caps(self, subject: Subject, *, count: bool) -> list[Verdict]:
        contact, ledger = contact_of(subject), ledger_for(subject.context, self.ledger)
        decision = await check_caps(self.policy, contact, ledger, claim=count)
        if not decision.code:
            return []
        refusal = Verdict(False, decision.reason, code=decision.code, rule_id=decision.rule_id)
        return [_acted_on(refusal, "flag" if decision else "block_and_escalate", quiet=True)]

    def _violation(self, subject: Subject, rule: Rule, code: str, finding: Finding) -> Verdict:
        consequence = self.policy.consequence(rule)
        can_retry = may_retry(subject.step) and not finding.quiet  # Writing again cannot mend the timing.
        refusal = Verdict(False, finding.reason, code=code, rule_id=rule_id(rule), detail=finding.detail)
        return _acted_on(refusal, consequence.first if can_retry else consequence.last, quiet=finding.quiet)

    def _rules_to_judge(self, rules: list[Rule], verdicts: list[Verdict]) -> list[JudgedRule]:
        """The judged rules that could still change the outcome, given the other rules' verdicts."""
        refusals = {verdict.then for verdict in verdicts if not verdict.allow}
        if "escalate" in refusals:
            return []
        judged = [rule for rule in rules if isinstance(rule, JudgedRule)]
        if "block" in refusals:
            # The step is refused, but with no ticket so far. These rules could still open one.
            return [rule for rule in judged if self.policy.consequence(rule).last == "block_and_escalate"]
        return judged

    def _without_futile_retries(self, verdicts: list[Verdict]) -> list[Verdict]:
        """If another rule stops the step for good, `on_violation` applies to the rules that would retry."""
        retries = [each for each in verdicts if each.then == "retry"]
        if not retries or not any(not each.allow and each.then in ("block", "escalate") for each in verdicts):
            return verdicts
        others = [each for each in verdicts if each.then != "retry"]
        return [*others, *(_acted_on(each, self.policy.on_violation.action) for each in retries)]


def _acted_on(refusal: Verdict, action: Action, *, quiet: bool = False) -> Verdict:
    """The verdict that `action` makes of a broken rule."""
    if action == "flag":
        return replace(refusal, allow=True, flag=True, then="escalate")
    if action == "retry":
        return replace(refusal, then="retry")
    if action in _HOLDS:
        return replace(refusal, then=_HOLDS[action])
    # A message that was refused only for its timing may be a fraud report, so a person must see it.
    then: Then = "block" if action == "block" and not quiet else "escalate"
    return replace(refusal, then=then, quiet=quiet)


def _most_severe_first(verdict: Verdict) -> tuple[int, ...]:
    """A sort key: handovers, then blocks, retries and approvals, then verdicts that allow the step."""
    return verdict.allow, -STRICTNESS[verdict.then], verdict.code == JUDGE_ERROR


def _combined(verdicts: list[Verdict]) -> Verdict:
    """The most severe verdict, with the others in its `also`. Amendments keep their order."""
    if not verdicts:
        return Verdict()
    first, *others = sorted(verdicts, key=_most_severe_first)
    if not first.allow:  # Staff should see the draft as it was written.
        others = [each for each in others if each.text is None and not each.hand_over]
    return replace(first, also=tuple(others))
