"""Compares what two sets of policies do to a past step. No tool runs, and only `judge` calls a model."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from agents_app.engine.config.schema import Confirm
from agents_app.engine.knowledge.retrieved import has_knowledge_result
from audit_app.engine.steps import VIOLATIONS, ResponseSource
from guardrails_app.engine.actions import Consequence, is_lifted
from guardrails_app.engine.codes import (
    COPIED_ARTICLE,
    NEEDS_CONFIRMATION,
    NOT_RETRIEVED,
    UNCITED_FIGURE,
    describe_code,
    hand_over_code,
)
from guardrails_app.engine.contact_counter import is_contact
from guardrails_app.engine.guardrails import HOOK_PREFIX, rules_in_force
from guardrails_app.engine.impact.surroundings import Surroundings
from guardrails_app.engine.impact.tally import ContactTally
from guardrails_app.engine.judge import TopicJudge
from guardrails_app.engine.knowledge.figures import uncited_figures
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Action, Finding, Rule, Subject, is_built_in
from guardrails_app.engine.rules import (
    BlockContactFrequency,
    BlockOutsideWindow,
    JudgedRule,
    RequireApproval,
    RequireGrounded,
    RequireSource,
)
from guardrails_app.engine.rules.block_contact_frequency import describe_cap
from guardrails_app.engine.topics import Topic

Outcome = Literal[
    "allow", "amend", "person", "flag", "defer", "confirmation", "approval", "retry", "verify", "block"
]
_SEVERITY: dict[Outcome, int] = {
    "allow": 0,
    "amend": 1,
    "flag": 2,
    "person": 3,
    "defer": 4,
    "confirmation": 4,
    "approval": 5,
    "retry": 6,
    "verify": 7,
    "block": 8,
}
#: A step with an outcome up to this severity still goes ahead at once.
_MAX_SEVERITY_SENT = _SEVERITY["person"]
_OUTCOME_OF: dict[Action, Outcome] = {"flag": "flag", "ask_customer": "confirmation", "ask_staff": "approval"}
_NO_POLICY = Policy()
#: The two sets of policies, as indexes.
_BEFORE, _AFTER = 0, 1


class RuleEffect(NamedTuple):
    """What one rule does to one step."""

    outcome: Outcome
    code: str = ""
    reason: str = ""
    added: str = ""


class Difference(NamedTuple):
    before: Outcome
    after: Outcome
    #: The code of the rule that makes the difference, and the reason that it gives.
    code: str
    reason: str


class RuleInForce(NamedTuple):
    """A rule in force, with the agent whose policy holds it."""

    agent: str
    rule: Rule
    consequence: Consequence
    #: Whether the rule's `check` decides. If not, the outcome comes from the log or from recounting contacts.
    checks: bool


class Question(NamedTuple):
    """A topic that the judge must be asked about, because the topic or the judge is new or changed."""

    in_force: RuleInForce
    topic: Topic

    @property
    def code(self) -> str:
        return f"{self.in_force.rule.key}:{self.topic.name}"


@dataclass(frozen=True)
class _Plan:
    """The rules for one kind of step, grouped by whether the change keeps, removes or adds them."""

    shared: list[RuleInForce]
    dropped: list[RuleInForce]
    added: list[RuleInForce]
    questions: list[Question]


class UnclearVerdict(Exception):
    """The judge failed, or gave no verdict."""


class Comparison:
    """Call `compare` with every step in the order they happened, since caps count across conversations."""

    def __init__(
        self,
        before: Mapping[str, Policy],
        after: Mapping[str, Policy],
        surroundings: Sequence[Surroundings] = (Surroundings(), Surroundings()),
    ) -> None:
        self._surroundings = surroundings
        # An agent that the change removes is left out, so that its rules do not count as removed.
        self._sides = {name: policy for name, policy in before.items() if name in after}, after
        self._plans: dict[tuple[object, ...], _Plan] = {}
        self._any_judged = any(policy.needs_judge for policy in after.values())
        #: None if the caps are unchanged, because the log then already says what they did.
        self._tally = ContactTally() if _caps_of(self._sides[_BEFORE]) != _caps_of(after) else None

    @property
    def warm_up(self) -> timedelta:
        """How long before the period the replay must begin, so that the caps start from the right counts."""
        windows = [rule.cap.window for side in self._sides for each in side.values() for rule in each.caps]
        return max(windows) if self._tally else timedelta()

    def close(self) -> None:
        if self._tally:
            self._tally.close()

    async def compare(self, subject: Subject, customer: str | None) -> Difference | None:
        """`customer` is None for a text that is only a part of a message, and so is no contact."""
        plan = self._plan(subject)
        held_before, held_after = self._confirm_effects(subject)
        counted = self._tally is not None and customer is not None and is_contact(subject)
        if subject.step.labels.get("retried"):
            counted = False  # The turn's last draft stands for the contact.
        if not (plan.dropped or plan.added or counted or held_before != held_after):
            return None
        was = await self._effects(_BEFORE, plan.dropped, subject) if plan.dropped else []
        now = await self._effects(_AFTER, plan.added, subject)
        was, now = was + held_before, now + held_after
        if was == now and not counted:
            return None
        shared = await self._effects(_AFTER, plan.shared, subject)
        was = [*was, *shared, *self._citation_effects(_BEFORE, subject)]
        now = [*now, *shared, *self._citation_effects(_AFTER, subject)]
        if counted and customer is not None:
            was, now = (
                self._with_caps(_BEFORE, was, subject, customer),
                self._with_caps(_AFTER, now, subject, customer),
            )
        return _difference(was, now)

    def _citation_effects(self, side: int, subject: Subject) -> list[RuleEffect]:
        """What the checks that come with articles do to a reply. Only the one on figures reads the policy."""
        step, surroundings = subject.step, self._surroundings[side]
        codes = [check.code for check in step.checks if check.code in (COPIED_ARTICLE, NOT_RETRIEVED)]
        if subject.section == "post" and step.labels.get("source") == ResponseSource.MODEL:
            surroundings.apply_to(subject.context)
            was_given_articles = has_knowledge_result(subject.context.history)
            applies = was_given_articles or step.agent in surroundings.with_articles
            if applies and uncited_figures(subject, self._sides[side].get(step.agent, _NO_POLICY)):
                codes.append(UNCITED_FIGURE)
        return [RuleEffect("retry" if subject.context.retries_left else "block", code) for code in codes]

    def _confirm_effects(self, subject: Subject) -> tuple[list[RuleEffect], list[RuleEffect]]:
        """What each side's `confirm` settings do to a call, beyond an agent's own approvals."""
        if subject.section != "tools":
            return [], []
        was, now = self._surroundings
        before, after = was.who_must_agree(subject, now), now.who_must_agree(subject, was)
        return _hold_effects(before, subject), _hold_effects(after, subject)

    def questions(self, subject: Subject) -> list[Question]:
        """The questions for the judge about this step. Each takes one model call."""
        return self._plan(subject).questions if self._any_judged else []

    async def judge(self, subject: Subject, judges: Mapping[str, TopicJudge]) -> Difference | None:
        """Ask the judge about the new topics, and return what they change beyond what `compare` found."""
        plan = self._plan(subject)
        was = await self._effects(_AFTER, [*plan.shared, *plan.added], subject)
        was += self._citation_effects(_AFTER, subject)
        asked = {question.code for question in plan.questions}
        now, unclear = [effect for effect in was if effect.code not in asked], []
        for agent in dict.fromkeys(question.in_force.agent for question in plan.questions):
            questions = [question for question in plan.questions if question.in_force.agent == agent]
            answers = await judges[agent].consider(subject, [question.topic for question in questions])
            for question, answer in zip(questions, answers, strict=True):
                if answer.judgement == "fail":
                    outcome = _violation_outcome(question.in_force, subject)
                    now.append(RuleEffect(outcome, question.code, answer.reasoning))
                elif answer.judgement == "unclear":
                    unclear.append(question)
        if unclear:
            raise UnclearVerdict
        return _difference(was, now)

    def _plan(self, subject: Subject) -> _Plan:
        step, agents = subject.step, subject.context.state.held_by
        wording = (step.labels.get("approved_words", False), "quoted" in step.data)
        key = (step.type, step.agent, subject.outreach, wording, *agents)
        if key not in self._plans:
            was, now = (_rules_of(side, agents, subject) for side in self._sides)
            known = [self._question_key(_BEFORE, question) for question in _questions(was)]
            shared = [each for each in now if each in was and not self._reads_a_change(each, agents)]
            self._plans[key] = _Plan(
                shared,
                [in_force for in_force in was if in_force not in shared],
                [in_force for in_force in now if in_force not in shared],
                [
                    question
                    for question in _questions(now)
                    if self._question_key(_AFTER, question) not in known
                ],
            )
        return self._plans[key]

    def _reads_a_change(self, in_force: RuleInForce, agents: Sequence[str]) -> bool:
        """Whether a rule that is itself unchanged may decide differently, because of other config."""
        was, now = self._surroundings
        if not in_force.checks:
            return False
        if was.languages != now.languages:
            return True
        rule = in_force.rule
        reads_config = isinstance(rule, RequireGrounded | RequireSource) or not is_built_in(type(rule))
        return reads_config and any(was.of_agent(name) != now.of_agent(name) for name in agents)

    def _question_key(self, side: int, question: Question) -> tuple[object, ...]:
        agent = question.in_force.agent
        return agent, question.topic, self._sides[side][agent].judge

    async def _effects(self, side: int, rules: Sequence[RuleInForce], subject: Subject) -> list[RuleEffect]:
        self._surroundings[side].apply_to(subject.context)
        effects = []
        for in_force in rules:
            rule = in_force.rule
            if in_force.checks:
                effects += await _apply(in_force, subject)
            elif isinstance(rule, JudgedRule):
                broken = {code.partition(":")[2] for code in _recorded_violations(in_force.agent, subject)}
                codes = [f"{rule.key}:{topic.name}" for topic in rule.topics if topic.name in broken]
                effects += [RuleEffect(_violation_outcome(in_force, subject), code) for code in codes]
            elif self._tally is None and rule.key in _recorded_violations(in_force.agent, subject):
                effects.append(RuleEffect(_recorded_cap_outcome(in_force.agent, subject), rule.key))
        return effects

    def _with_caps(
        self, side: int, effects: list[RuleEffect], subject: Subject, customer: str
    ) -> list[RuleEffect]:
        """Add what one side's caps do to `effects`, and count the contact if it would have been made."""
        step, policy = subject.step, self._sides[side].get(subject.step.agent, _NO_POLICY)
        if not self._tally or _most_severe(effects).outcome == "block":
            return effects
        rules = [rule for rule in policy.caps if subject.outreach or rule.applies_to == "all"]
        enforced = [rule.cap for rule in rules if not policy.only_flags(rule)]
        flagged = [rule.cap for rule in rules if policy.only_flags(rule)]
        broken = self._tally.exceeded(side, customer, step.at, [*enforced, *flagged])
        flags = broken not in enforced
        if broken:
            reason = f"The customer had already had {describe_cap(broken)}"
            effects = [*effects, RuleEffect("flag" if flags else "block", BlockContactFrequency.key, reason)]
        if flags:
            self._tally.add(side, customer, step.at, outreach=subject.outreach)
        return effects


def _hold_effects(who: Collection[Confirm], subject: Subject) -> list[RuleEffect]:
    effects = []
    if "customer" in who and not subject.confirmed:
        effects.append(RuleEffect("confirmation", NEEDS_CONFIRMATION))
    if "human" in who and not subject.approved:
        effects.append(RuleEffect("approval", RequireApproval.key))
    return effects


def _caps_of(policies: Mapping[str, Policy]) -> dict[str, object]:
    """Everything that decides what each agent's caps do."""
    return {
        name: [(rule.cap, policy.only_flags(rule)) for rule in policy.caps]
        for name, policy in policies.items()
        if policy.caps
    }


def _rules_of(policies: Mapping[str, Policy], agents: Sequence[str], subject: Subject) -> list[RuleInForce]:
    found = []
    for agent in agents:
        if agent not in policies:
            continue
        policy = policies[agent]
        for rule in rules_in_force(policy, agent, subject):
            found.append(RuleInForce(agent, rule, policy.consequence(rule), _is_decided_by_check(rule)))
    return found


def _is_decided_by_check(rule: Rule) -> bool:
    return not isinstance(rule, JudgedRule | BlockContactFrequency)


async def _apply(in_force: RuleInForce, subject: Subject) -> list[RuleEffect]:
    """The effect of each of the rule's findings."""
    rule = in_force.rule
    try:
        answer: object = rule.check(subject)
        finding = await answer if answer is not None and inspect.isawaitable(answer) else answer
    except Exception as error:  # As on the bus: a rule that fails blocks.
        return [RuleEffect("block", "hook_error", f"The rule {rule.key} failed with {type(error).__name__}")]
    if finding is None:
        return []
    if not isinstance(finding, Finding):
        return [RuleEffect("block", "hook_error", f"The rule {rule.key} returned a {type(finding).__name__}")]
    effects = (_effect_of(each, in_force, subject) for each in (finding, *finding.also))
    return [effect for effect in effects if effect]


def _effect_of(finding: Finding, in_force: RuleInForce, subject: Subject) -> RuleEffect | None:
    rule = in_force.rule
    if finding.append is not None and subject.section == "post":
        return RuleEffect("amend", rule.key, finding.reason, finding.append)
    if finding.verify and subject.section == "tools":
        return RuleEffect("verify", rule.key, finding.reason)
    if finding.approval and subject.section == "tools":
        return None if subject.approved else RuleEffect("approval", rule.key, finding.reason)
    if finding.hand_over and subject.section == "post":
        return RuleEffect("person", hand_over_code(rule), finding.reason)
    if isinstance(rule, BlockOutsideWindow) and subject.outreach and in_force.consequence.last != "flag":
        waits = rule.zone(subject.context.state.timezone) is not None
        return RuleEffect("defer" if waits else "block", rule.key, finding.reason)
    if is_lifted(in_force.consequence.last, subject):
        return None
    return RuleEffect(_violation_outcome(in_force, subject, quiet=finding.quiet), rule.key, finding.reason)


def _violation_outcome(in_force: RuleInForce, subject: Subject, *, quiet: bool = False) -> Outcome:
    first, last = in_force.consequence
    if first == "retry" and subject.context.retries_left > 0 and not quiet:
        return "retry"
    return _OUTCOME_OF.get(last, "block")


def _recorded_cap_outcome(agent: str, subject: Subject) -> Outcome:
    """What the caps did. The log does not say which of a policy's caps it was."""
    blocking = (HOOK_PREFIX + agent, "block", BlockContactFrequency.key)
    blocked = any((check.hook, check.outcome, check.code) == blocking for check in subject.step.checks)
    return "block" if blocked else "flag"


def _recorded_violations(agent: str, subject: Subject) -> list[str]:
    checks = (check for check in subject.step.checks if check.outcome in (*VIOLATIONS, "retry"))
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
        # The outcome is the same, but the rules may add different text to the reply.
        old_texts = {effect.added: effect for effect in was if effect.added}
        new_texts = {effect.added: effect for effect in now if effect.added}
        changed = [effect for text, effect in new_texts.items() if text not in old_texts]
        changed += [effect for text, effect in old_texts.items() if text not in new_texts]
        if _SEVERITY[after.outcome] > _MAX_SEVERITY_SENT or not changed:
            return None
        cause = changed[0]
    return Difference(before.outcome, after.outcome, cause.code, cause.reason or describe_code(cause.code))


def direction(before: Outcome, after: Outcome) -> Literal["blocked", "retried", "allowed", "other"]:
    if after == "block":
        return "blocked"
    if after == "retry":
        return "retried"
    was_stopped = _SEVERITY[before] > _MAX_SEVERITY_SENT
    is_stopped = _SEVERITY[after] > _MAX_SEVERITY_SENT
    return "allowed" if was_stopped and not is_stopped else "other"
