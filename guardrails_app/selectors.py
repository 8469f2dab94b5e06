"""What the Policies screen reads. Figures come from daily counts, so they cost the same at any volume."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.db.models import QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.engine.runtime import Runtime
from guardrails_app.action_labels import own_action_label
from guardrails_app.engine import Guardrails, Policy, Rule
from guardrails_app.engine.file_kinds import POLICIES
from guardrails_app.engine.rule import SECTIONS, SectionName, rule_id
from guardrails_app.engine.rules import BlockOutsideWindow, JudgedRule
from guardrails_app.models import DailyCount, Effect, Firing, Stage

VIOLATIONS = (Effect.BLOCK, Effect.FLAG)


class FiringCounts(NamedTuple):
    agent: str
    section: str
    code: str
    rule_id: str
    times: int


@dataclass(frozen=True)
class RuleRow:
    key: str
    #: Empty for the only rule of its kind. None for the row that counts rules since edited or removed.
    rule_id: str | None
    title: str
    sentence: str
    fired: int
    #: The section that the count is of, or "" if it spans several.
    only_section: str
    #: For a judged rule: each topic's words, description and count.
    topics: list[tuple[str, str, int]]
    #: The rule's own action in words, if it has one.
    action: str = ""


@dataclass(frozen=True)
class AgentPolicy:
    agent: str
    policy: Policy | None
    sections: list[tuple[Stage, list[RuleRow]]]
    #: Tools that the agent's own file holds for approval.
    confirmed: list[str]
    #: Tools that the agent's own file makes the customer confirm.
    confirmed_by_customer: list[str]
    #: Each procedure's step that has `confirm`: the procedure's name, the tool, and who must agree.
    confirmed_steps: list[tuple[str, str, str]]

    @property
    def has_own_actions(self) -> bool:
        return any(row.action for _stage, rows in self.sections for row in rows)


def guardrails_of(runtime: Runtime, agent: str) -> Guardrails | None:
    return runtime.get(POLICIES).get(agent)


def first_day(days: int) -> date:
    return timezone.now().date() - timedelta(days=days - 1)


def _counts(days: int, agent: str | None) -> QuerySet[DailyCount]:
    counts = DailyCount.objects.filter(day__gte=first_day(days))
    return counts.filter(agent=agent) if agent else counts


def agent_policies(runtime: Runtime, *, days: int, agent: str | None = None) -> list[AgentPolicy]:
    """Each agent's rules, with how often they fired. Agents that have a policy come first."""
    totals = _counts(days, agent).values_list("agent", "section", "code", "rule_id").annotate(Sum("count"))
    fired = [FiringCounts(*row) for row in totals]
    found = []
    for name in [agent] if agent else sorted(runtime.agents):
        guardrails = guardrails_of(runtime, name)
        policy = guardrails.policy if guardrails else None
        sections = []
        for section in SECTIONS:
            if policy and (rows := _rows(name, policy, section, fired)):
                sections.append((Stage(section), rows))
        confirmed = sorted(runtime.agents[name].needs_approval)
        by_customer = sorted(tool for tool, who in runtime.agents[name].confirms.items() if who == "customer")
        steps = [
            (procedure.name, step.call, str(step.confirm))
            for procedure in runtime.procedures_of(name).values()
            for step in procedure.steps
            if step.call and step.confirm
        ]
        found.append(AgentPolicy(name, policy, sections, confirmed, by_customer, list(dict.fromkeys(steps))))
    return sorted(found, key=lambda each: each.policy is None)


def _rows(agent: str, policy: Policy, section: SectionName, fired: list[FiringCounts]) -> list[RuleRow]:
    kinds: dict[str, list[Rule]] = {}
    for rule in policy.rules(section):
        kinds.setdefault(rule.key, []).append(rule)
    rows = []
    for key, rules in kinds.items():
        where = {section}
        if key == BlockOutsideWindow.key and not any(each.key == key for each in policy.rules("post")):
            where.add("post")  # A window in `pre` stops outreach too.
        codes = {code for rule in rules for code in rule.codes()}
        counts = [
            each for each in fired if each.agent == agent and each.section in where and each.code in codes
        ]
        rows += _rows_of_kind(rules, section, counts, section if len(where) == 1 else "")
    return rows


def _rows_of_kind(
    rules: list[Rule], section: SectionName, counts: list[FiringCounts], only: str
) -> list[RuleRow]:
    """One row for each rule of one kind, and one for the counts of earlier versions.

    The only rule of its kind keeps its count when it is edited. Several rules are counted by their ids.
    """
    key, title = rules[0].key, rules[0].title
    by_id = {rule_id(rule): rule for rule in rules} if len(rules) > 1 else {"": rules[0]}
    rows = []
    for wanted, rule in by_id.items():
        own = [each for each in counts if wanted in ("", each.rule_id)]
        topics = []
        if isinstance(rule, JudgedRule):
            for topic in rule.topics:
                times = _total(each for each in own if each.code == f"{key}:{topic.name}")
                topics.append((topic.words, topic.description, times))
        sentence, action = rule.sentence(section), own_action_label(rule)
        rows.append(RuleRow(key, wanted, title, sentence, _total(own), only, topics, action))
    if earlier := _total(counts) - sum(row.fired for row in rows):
        words = _("Earlier versions of the “%(title)s” rules.") % {"title": title}
        rows.append(RuleRow(key, None, title, words, earlier, only, []))
    return rows


def _total(counts: Iterable[FiringCounts]) -> int:
    return sum(each.times for each in counts)


def totals_by_effect(*, days: int, agent: str | None = None) -> Counter[str]:
    return Counter(dict(_counts(days, agent).values_list("effect").annotate(Sum("count"))))


def violations_by_day(*, days: int, agent: str | None = None) -> dict[date, int]:
    counts = _counts(days, agent).filter(effect__in=VIOLATIONS).values_list("day").annotate(Sum("count"))
    start, found = first_day(days), dict(counts)
    return {day: found.get(day, 0) for day in (start + timedelta(days=n) for n in range(days))}


def counted_names() -> tuple[set[str], set[str]]:
    """The agents and rule keys that have ever fired, including those since removed."""
    pairs = list(DailyCount.objects.values_list("agent", "code").distinct())
    return {agent for agent, _code in pairs}, {code.partition(":")[0] for _agent, code in pairs}


def firings(
    *,
    agent: str = "",
    rule: str = "",
    rule_id: str = "",
    section: str = "",
    effect: str = "",
    days: int | None = None,
) -> QuerySet[Firing]:
    """With no `effect`, violations only; with "any", also retries, added text and held calls."""
    chosen = {
        "agent": agent,
        "rule": rule,
        "rule_id": rule_id,
        "section": section,
        "effect": "" if effect == "any" else effect,
    }
    found = Firing.objects.filter(**{name: value for name, value in chosen.items() if value})
    if days:
        found = found.filter(at__gte=datetime.combine(first_day(days), time.min, UTC))
    return found if effect else found.filter(effect__in=VIOLATIONS)
