"""One past step under two sets of policies. No tool runs, and only `judge` calls a model."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from guardrails_app.engine.codes import describe_code
from guardrails_app.engine.contact_counter import is_contact
from guardrails_app.engine.guardrails import HOOK_PREFIX, rules_in_force
from guardrails_app.engine.impact.tally import ContactTally
from guardrails_app.engine.judge import TopicJudge
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Finding, Rule, Subject
from guardrails_app.engine.rules import BlockContactFrequency, BlockOutsideWindow, JudgedRule
from guardrails_app.engine.rules.block_contact_frequency import describe_cap
from guardrails_app.engine.topics import Topic

Outcome = Literal["allow", "amend", "flag", "defer", "approval", "block"]
_SEVERITY: dict[Outcome, int] = {"allow": 0, "amend": 1, "flag": 2, "defer": 3, "approval": 3, "block": 4}
_MAX_SEVERITY_SENT = _SEVERITY["flag"]
_NO_POLICY = Policy()


class RuleEffect(NamedTuple):
    """What one rule does to one step."""

    outcome: Outcome
    code: str = ""
    reason: str = ""
    added: str = ""


class Difference(NamedTuple):
    before: Outcome
    after: Outcome
    #: The rule that makes the difference, and why it acts or acted.
    code: str
    reason: str


class RuleInForce(NamedTuple):
    """A rule in force, with the agent whose policy holds it."""

    agent: str
    rule: Rule
    only_flags: bool
    #: Its `check` decides. The judge's verdicts and the caps come from the log, or from a recount.
    checks: bool


class Question(NamedTuple):
    """A topic that the judge has not been asked about in these words."""

    in_force: RuleInForce
    topic: Topic

    @property
    def code(self) -> str:
        return f"{self.in_force.rule.key}:{self.topic.name}"


@dataclass(frozen=True)
class _Plan:
    shared: list[RuleInForce]
    dropped: list[RuleInForce]
    added: list[RuleInForce]
    questions: list[Question]


class UnclearVerdict(Exception):
    """The judge failed, or gave no verdict."""


class Comparison:
    """Give `compare` every step in the order that they happened, since caps count across conversations."""

    def __init__(self, before: Mapping[str, Policy], after: Mapping[str, Policy]) -> None:
        # An agent that is gone has no rules to preview; it is not that they were all removed.
        self._sides = {name: policy for name, policy in before.items() if name in after}, after
        self._plans: dict[tuple[object, ...], _Plan] = {}
        self._any_judged = any(policy.needs_judge for policy in after.values())
        caps = [
            {name: (side[name].caps, side[name].on_violation.action) for name in side if side[name].caps}
            for side in self._sides
        ]
        #: While the caps are the same, the log already says what they did.
        self._tally = ContactTally() if caps[0] != caps[1] else None

    @property
    def warm_up(self) -> timedelta:
        """How long before the period the steps must begin, for the caps to start from the right counts."""
        windows = [rule.cap.window for side in self._sides for each in side.values() for rule in each.caps]
        return max(windows) if self._tally else timedelta()

    def close(self) -> None:
        if self._tally:
            self._tally.close()

    async def compare(self, subject: Subject, customer: str) -> Difference | None:
        plan = self._plan(subject)
        counted = self._tally is not None and is_contact(subject)
        if not (plan.dropped or plan.added or counted):
            return None
        was = await self._effects(plan.dropped, subject) if plan.dropped else []
        now = await self._effects(plan.added, subject)
        if was == now and not counted:
            return None
        shared = await self._effects(plan.shared, subject)
        was, now = was + shared, now + shared
        if counted:
            was, now = self._with_caps(0, was, subject, customer), self._with_caps(1, now, subject, customer)
        return _difference(was, now)

    def questions(self, subject: Subject) -> list[Question]:
        """One model call each."""
        return self._plan(subject).questions if self._any_judged else []

    async def judge(self, subject: Subject, judges: Mapping[str, TopicJudge]) -> Difference | None:
        """What the new topics change, beyond what `compare` found."""
        plan = self._plan(subject)
        was = await self._effects([*plan.shared, *plan.added], subject)
        asked = {question.code for question in plan.questions}
        now, unclear = [effect for effect in was if effect.code not in asked], []
        for agent in dict.fromkeys(question.in_force.agent for question in plan.questions):
            questions = [question for question in plan.questions if question.in_force.agent == agent]
            answers = await judges[agent].consider(subject, [question.topic for question in questions])
            for question, answer in zip(questions, answers, strict=True):
                if answer.judgement == "fail":
                    now.append(
                        RuleEffect(_violation_outcome(question.in_force), question.code, answer.reasoning)
                    )
                elif answer.judgement == "unclear":
                    unclear.append(question)
        if unclear:
            raise UnclearVerdict
        return _difference(was, now)

    def _plan(self, subject: Subject) -> _Plan:
        step, agents = subject.step, subject.context.state.held_by
        key = (step.type, step.agent, subject.outreach, *agents)
        if key not in self._plans:
            was, now = (
                [
                    RuleInForce(
                        name, rule, side[name].on_violation.action == "flag", _is_decided_by_check(rule)
                    )
                    for name in agents
                    if name in side
                    for rule in rules_in_force(side[name], name, subject)
                ]
                for side in self._sides
            )
            known = [self._question_key(0, question) for question in _questions(was)]
            self._plans[key] = _Plan(
                [in_force for in_force in now if in_force in was],
                [in_force for in_force in was if in_force not in now],
                [in_force for in_force in now if in_force not in was],
                [question for question in _questions(now) if self._question_key(1, question) not in known],
            )
        return self._plans[key]

    def _question_key(self, side: int, question: Question) -> tuple[object, ...]:
        agent = question.in_force.agent
        return agent, question.topic, self._sides[side][agent].judge

    async def _effects(self, rules: Sequence[RuleInForce], subject: Subject) -> list[RuleEffect]:
        effects = []
        for in_force in rules:
            rule = in_force.rule
            if in_force.checks:
                if effect := await _apply(in_force, subject):
                    effects.append(effect)
            elif isinstance(rule, JudgedRule):
                broken = {code.partition(":")[2] for code in _recorded_violations(in_force.agent, subject)}
                codes = [f"{rule.key}:{topic.name}" for topic in rule.topics if topic.name in broken]
                effects += [RuleEffect(_violation_outcome(in_force), code) for code in codes]
            elif self._tally is None and rule.key in _recorded_violations(in_force.agent, subject):
                effects.append(RuleEffect(_violation_outcome(in_force), rule.key))
        return effects

    def _with_caps(
        self, side: int, effects: list[RuleEffect], subject: Subject, customer: str
    ) -> list[RuleEffect]:
        step, policy = subject.step, self._sides[side].get(subject.step.agent, _NO_POLICY)
        if not self._tally or _most_severe(effects).outcome == "block":
            return effects
        caps = [rule.cap for rule in policy.caps if subject.outreach or rule.applies_to == "all"]
        flags = policy.on_violation.action == "flag"
        if broken := self._tally.exceeded(side, customer, step.at, caps):
            reason = f"The customer had already had {describe_cap(broken)}"
            effects = [*effects, RuleEffect("flag" if flags else "block", BlockContactFrequency.key, reason)]
        if flags or not broken:
            self._tally.add(side, customer, step.at, outreach=subject.outreach)
        return effects


def _is_decided_by_check(rule: Rule) -> bool:
    return not isinstance(rule, JudgedRule | BlockContactFrequency)


async def _apply(in_force: RuleInForce, subject: Subject) -> RuleEffect | None:
    rule = in_force.rule
    try:
        answer: object = rule.check(subject)
        finding = await answer if answer is not None and inspect.isawaitable(answer) else answer
    except Exception as error:  # As on the bus: a rule that fails blocks.
        return RuleEffect("block", "hook_error", f"The rule {rule.key} failed with {type(error).__name__}")
    if finding is None:
        return None
    if not isinstance(finding, Finding):
        return RuleEffect("block", "hook_error", f"The rule {rule.key} returned a {type(finding).__name__}")
    if finding.append is not None and subject.section == "post":
        return RuleEffect("amend", rule.key, finding.reason, finding.append)
    if finding.approval and subject.section == "tools":
        return None if subject.approved else RuleEffect("approval", rule.key, finding.reason)
    if isinstance(rule, BlockOutsideWindow) and subject.outreach and not in_force.only_flags:
        waits = rule.zone(subject.context.state.timezone) is not None
        return RuleEffect("defer" if waits else "block", rule.key, finding.reason)
    return RuleEffect(_violation_outcome(in_force), rule.key, finding.reason)


def _violation_outcome(in_force: RuleInForce) -> Outcome:
    absolute = isinstance(in_force.rule, JudgedRule) and in_force.rule.absolute
    return "flag" if in_force.only_flags and not absolute else "block"


def _recorded_violations(agent: str, subject: Subject) -> list[str]:
    checks = (check for check in subject.step.checks if check.outcome in ("block", "flag"))
    return [check.code for check in checks if check.hook == HOOK_PREFIX + agent]


def _questions(rules: Sequence[RuleInForce]) -> list[Question]:
    return [
        Question(in_force, topic)
        for in_force in rules
        if isinstance(in_force.rule, JudgedRule)
        for topic in in_force.rule.topics
    ]


def _most_severe(effects: Sequence[RuleEffect]) -> RuleEffect:
    return max(effects, key=lambda effect: _SEVERITY[effect.outcome], default=RuleEffect("allow"))


def _difference(was: Sequence[RuleEffect], now: Sequence[RuleEffect]) -> Difference | None:
    before, after = _most_severe(was), _most_severe(now)
    cause = _most_severe([after, before])
    if before.outcome == after.outcome:
        texts = [{effect.added: effect for effect in effects if effect.added} for effects in (was, now)]
        changed = [
            effect for one, other in (texts[::-1], texts) for text, effect in one.items() if text not in other
        ]
        if _SEVERITY[after.outcome] > _MAX_SEVERITY_SENT or not changed:
            return None
        cause = changed[0]
    return Difference(before.outcome, after.outcome, cause.code, cause.reason or describe_code(cause.code))


def direction(before: Outcome, after: Outcome) -> Literal["blocked", "allowed", "other"]:
    if after == "block":
        return "blocked"
    return "allowed" if _SEVERITY[before] > _MAX_SEVERITY_SENT >= _SEVERITY[after] else "other"
