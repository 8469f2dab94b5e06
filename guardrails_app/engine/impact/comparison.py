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
_GRAVITY: dict[Outcome, int] = {"allow": 0, "amend": 1, "flag": 2, "defer": 3, "approval": 3, "block": 4}
_SENT = _GRAVITY["flag"]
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

    held: RuleInForce
    topic: Topic

    @property
    def code(self) -> str:
        return f"{self.held.rule.key}:{self.topic.name}"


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
    def lead_in(self) -> timedelta:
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
        was = await self._acts(plan.dropped, subject) if plan.dropped else []
        now = await self._acts(plan.added, subject)
        if was == now and not counted:
            return None
        shared = await self._acts(plan.shared, subject)
        was, now = was + shared, now + shared
        if counted:
            was, now = self._capped(0, was, subject, customer), self._capped(1, now, subject, customer)
        return _difference(was, now)

    def questions(self, subject: Subject) -> list[Question]:
        """One model call each."""
        return self._plan(subject).questions if self._any_judged else []

    async def judge(self, subject: Subject, judges: Mapping[str, TopicJudge]) -> Difference | None:
        """What the new topics change, beyond what `compare` found."""
        plan = self._plan(subject)
        was = await self._acts([*plan.shared, *plan.added], subject)
        asked = {question.code for question in plan.questions}
        now, unclear = [act for act in was if act.code not in asked], []
        for agent in dict.fromkeys(question.held.agent for question in plan.questions):
            questions = [question for question in plan.questions if question.held.agent == agent]
            opinions = await judges[agent].consider(subject, [question.topic for question in questions])
            for question, opinion in zip(questions, opinions, strict=True):
                if opinion.judgement == "fail":
                    now.append(RuleEffect(_penalty(question.held), question.code, opinion.reasoning))
                elif opinion.judgement == "unclear":
                    unclear.append(question)
        if unclear:
            raise UnclearVerdict
        return _difference(was, now)

    def _plan(self, subject: Subject) -> _Plan:
        step, holders = subject.step, subject.context.state.held_by
        key = (step.type, step.agent, subject.outreach, *holders)
        if key not in self._plans:
            was, now = (
                [
                    RuleInForce(name, rule, side[name].on_violation.action == "flag", _checks(rule))
                    for name in holders
                    if name in side
                    for rule in rules_in_force(side[name], name, subject)
                ]
                for side in self._sides
            )
            known = [self._wording(0, question) for question in _questions(was)]
            self._plans[key] = _Plan(
                [held for held in now if held in was],
                [held for held in was if held not in now],
                [held for held in now if held not in was],
                [question for question in _questions(now) if self._wording(1, question) not in known],
            )
        return self._plans[key]

    def _wording(self, side: int, question: Question) -> tuple[object, ...]:
        agent = question.held.agent
        return agent, question.topic, self._sides[side][agent].judge

    async def _acts(self, rules: Sequence[RuleInForce], subject: Subject) -> list[RuleEffect]:
        acts = []
        for held in rules:
            rule = held.rule
            if held.checks:
                if act := await _apply(held, subject):
                    acts.append(act)
            elif isinstance(rule, JudgedRule):
                broken = {code.partition(":")[2] for code in _recorded(held.agent, subject)}
                codes = [f"{rule.key}:{topic.name}" for topic in rule.topics if topic.name in broken]
                acts += [RuleEffect(_penalty(held), code) for code in codes]
            elif self._tally is None and rule.key in _recorded(held.agent, subject):
                acts.append(RuleEffect(_penalty(held), rule.key))
        return acts

    def _capped(self, side: int, acts: list[RuleEffect], subject: Subject, customer: str) -> list[RuleEffect]:
        step, policy = subject.step, self._sides[side].get(subject.step.agent, _NO_POLICY)
        if not self._tally or _gravest(acts).outcome == "block":
            return acts
        caps = [rule.cap for rule in policy.caps if subject.outreach or rule.applies_to == "all"]
        flags = policy.on_violation.action == "flag"
        if broken := self._tally.exceeded(side, customer, step.at, caps):
            reason = f"The customer had already had {describe_cap(broken)}"
            acts = [*acts, RuleEffect("flag" if flags else "block", BlockContactFrequency.key, reason)]
        if flags or not broken:
            self._tally.add(side, customer, step.at, outreach=subject.outreach)
        return acts


def _checks(rule: Rule) -> bool:
    return not isinstance(rule, JudgedRule | BlockContactFrequency)


async def _apply(held: RuleInForce, subject: Subject) -> RuleEffect | None:
    rule = held.rule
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
    if isinstance(rule, BlockOutsideWindow) and subject.outreach and not held.only_flags:
        waits = rule.zone(subject.context.state.timezone) is not None
        return RuleEffect("defer" if waits else "block", rule.key, finding.reason)
    return RuleEffect(_penalty(held), rule.key, finding.reason)


def _penalty(held: RuleInForce) -> Outcome:
    absolute = isinstance(held.rule, JudgedRule) and held.rule.absolute
    return "flag" if held.only_flags and not absolute else "block"


def _recorded(agent: str, subject: Subject) -> list[str]:
    checks = (check for check in subject.step.checks if check.outcome in ("block", "flag"))
    return [check.code for check in checks if check.hook == HOOK_PREFIX + agent]


def _questions(rules: Sequence[RuleInForce]) -> list[Question]:
    return [
        Question(held, topic)
        for held in rules
        if isinstance(held.rule, JudgedRule)
        for topic in held.rule.topics
    ]


def _gravest(acts: Sequence[RuleEffect]) -> RuleEffect:
    return max(acts, key=lambda act: _GRAVITY[act.outcome], default=RuleEffect("allow"))


def _difference(was: Sequence[RuleEffect], now: Sequence[RuleEffect]) -> Difference | None:
    before, after = _gravest(was), _gravest(now)
    cause = _gravest([after, before])
    if before.outcome == after.outcome:
        texts = [{act.added: act for act in acts if act.added} for acts in (was, now)]
        changed = [
            act for one, other in (texts[::-1], texts) for text, act in one.items() if text not in other
        ]
        if _GRAVITY[after.outcome] > _SENT or not changed:
            return None
        cause = changed[0]
    return Difference(before.outcome, after.outcome, cause.code, cause.reason or describe_code(cause.code))


def direction(before: Outcome, after: Outcome) -> Literal["blocked", "allowed", "other"]:
    if after == "block":
        return "blocked"
    return "allowed" if _GRAVITY[before] > _SENT >= _GRAVITY[after] else "other"
