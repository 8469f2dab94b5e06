"""Keeps the Policies screen's tables in step with the audit log, in the same transaction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC

from django.db.models import F

from audit_app.engine.rows import Header
from audit_app.engine.steps import Check, Step
from guardrails_app.engine.guardrails import HOOK_PREFIX, SECTION_OF
from guardrails_app.models import DailyCount, Effect, Firing

_EFFECTS = frozenset(Effect.values)


def _fired(step: Step | Header) -> Iterator[tuple[str, str, Check]]:
    """Yield the policy's agent, the effect and the check, for each rule that acted.

    A rule that raised an error counts as a block.
    """
    for check in step.checks:
        if check.outcome == "approval" and step.labels.get("confirmed"):
            continue  # It was counted when the call was first checked, before the customer was asked.
        effect = "block" if check.outcome == "error" else check.outcome
        if effect in _EFFECTS and check.hook.startswith(HOOK_PREFIX):
            yield check.hook.removeprefix(HOOK_PREFIX), effect, check


def store_firings(steps: Sequence[Step]) -> None:
    Firing.objects.bulk_create(
        Firing(
            at=step.at,
            agent=agent,
            section=SECTION_OF[step.type],
            rule=check.code.partition(":")[0],
            code=check.code,
            rule_id=check.rule_id,
            effect=effect,
            session_id=step.session_id,
            turn=step.turn,
            reason=check.reason,
        )
        for step in steps
        for agent, effect, check in _fired(step)
    )


def count_firings(headers: Sequence[Header]) -> None:
    """This runs under the chain's lock, so no other writer can insert a day's row at the same time."""
    counts = Counter(
        (header.at.astimezone(UTC).date(), agent, SECTION_OF[header.type], check.code, check.rule_id, effect)
        for header in headers
        for agent, effect, check in _fired(header)
    )
    for values, count in counts.items():
        key = dict(zip(("day", "agent", "section", "code", "rule_id", "effect"), values, strict=True))
        if not DailyCount.objects.filter(**key).update(count=F("count") + count):
            DailyCount.objects.create(**key, count=count)
