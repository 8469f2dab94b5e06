"""The bus shows each step to the hooks, and any hook may stop the step."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, get_args

from agents_app.engine.cancellation import raise_if_cancelled
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import Check, Label, Outcome, Step, StepType

logger = logging.getLogger(__name__)

#: The steps that have not taken effect when hooks see them. Any other can only be observed.
VETOABLE: frozenset[str] = frozenset(
    {
        StepType.USER_MSG,
        StepType.MODEL_CALL,
        StepType.MODEL_RESULT,
        StepType.TOOL_CALL,
        StepType.TOOL_RESULT,
        StepType.HANDOFF,
        StepType.RESPONSE,
        StepType.CHANNEL,
    }
)

#: What follows a refusal, from the mildest to the strictest. See `Verdict.then`.
Then = Literal["confirmation", "approval", "retry", "verify", "block", "person", "escalate"]
STRICTNESS: dict[Then, int] = {then: rank for rank, then in enumerate(get_args(Then))}
_OUTCOME: dict[Then, Outcome] = {
    "confirmation": "confirmation",
    "verify": "verify",
    "approval": "approval",
    "retry": "retry",
    "block": "block",
    "person": "person",
    "escalate": "block",
}
#: The labels that a refusal adds to its step.
_LABELS: dict[Then, dict[str, Label]] = {
    "retry": {"blocked": True, "retried": True},
    "verify": {"blocked": True, "unverified": True},
    "block": {"blocked": True},
    "escalate": {"blocked": True},
}


@dataclass(frozen=True, slots=True)
class Verdict:
    """A hook's answer. `Verdict(allow=False, reason=...)` stops the step and hands over to a person."""

    #: False stops the step.
    allow: bool = True
    #: A sentence for staff.
    reason: str | None = None
    _: KW_ONLY
    #: A stable name such as `never:threats`. It can never be erased from the audit log, so it must hold
    #: nothing personal.
    code: str = ""
    #: Evidence for staff, such as a judge's reasoning.
    detail: str = ""
    #: What follows a refusal: a ticket (`escalate`), no ticket (`block`), a ticket with no rule broken
    #: (`person`), or, for a tool call, a wait for staff (`approval`) or for the customer (`confirmation`).
    #: With `verify`, the model is told `reason`, and that it should have the customer verify who they are.
    #: With `retry`, the model is told `reason` and `detail`, and writes its reply or call again. If it has no
    #: tries left, a ticket opens.
    then: Then = "escalate"
    #: With a refusal: the customer may be told once, and not again while that handover is open.
    quiet: bool = False
    #: With `allow`: record a violation, but let the step through.
    flag: bool = False
    #: With `allow`, on a `response`: send this text instead.
    text: str | None = None
    #: With `allow`, on a `response`: send the reply, and hand the conversation over to a person.
    hand_over: bool = False
    #: The same hook's other findings on this step.
    also: tuple["Verdict", ...] = ()
    #: Which of the hook's rules this is, where several share a code. The Policies screen counts by it.
    rule_id: str = ""

    def findings(self) -> Iterator["Verdict"]:
        """This verdict, then each one in `also`."""
        yield self
        for other in self.also:
            yield from other.findings()


Hook = Callable[[Step], Awaitable[Verdict | None] | Verdict | None]


@dataclass(frozen=True, slots=True)
class HookResults:
    """The result of running the hooks. `step.checks` has their answers, and `refusal` the strictest veto."""

    step: Step
    refusal: Verdict | None = None
    #: A hook raised, so the step is stopped although no rule is known to be broken.
    errored: bool = False
    #: The verdict, if there is one, that allows a reply but wants a person to follow it up.
    follow_up: Verdict | None = None

    @property
    def allow(self) -> bool:
        return self.refusal is None


@dataclass(frozen=True, slots=True)
class _Subscription:
    hook: Hook
    name: str
    vetoes: frozenset[str]
    steps: frozenset[str] | None
    when: Callable[[Step], bool] | None


class Bus:
    """Shows each step of a conversation to the registered hooks, any of which may stop the step."""

    def __init__(self) -> None:
        self._subscriptions: list[_Subscription] = []
        #: The step types that some hook wants. None means every type.
        self._wanted_types: frozenset[str] | None = frozenset()

    def on(
        self,
        hook: Hook,
        *,
        name: str | None = None,
        vetoes: Collection[str] = VETOABLE,
        steps: Collection[str] | None = None,
        when: Callable[[Step], bool] | None = None,
    ) -> Hook:
        """Register `hook`. It sees every step, unless `steps` lists some types or `when` filters them.

        It can stop only the step types in `vetoes`. Its refusal of any other step is recorded as a flag.
        """
        if unknown := set(vetoes) - VETOABLE:
            raise ValueError(f"A hook cannot veto {sorted(unknown)}. It can veto {sorted(VETOABLE)}.")
        name = name or getattr(hook, "__name__", type(hook).__name__)
        step_types = None if steps is None else frozenset(steps)
        self._subscriptions.append(_Subscription(hook, str(name), frozenset(vetoes), step_types, when))
        if step_types is None or self._wanted_types is None:
            self._wanted_types = None
        else:
            self._wanted_types |= step_types
        return hook

    def hears(self, step: Step) -> bool:
        """False if no hook would be shown this step."""
        return self._wanted_types is None or step.type in self._wanted_types

    async def emit(self, step: Step, *, binding: bool = True) -> HookResults:
        """Run every hook, in order. With `binding` off, the step goes ahead whatever they say."""
        binding = binding and step.type in VETOABLE
        checks: list[Check] = []
        refusals: list[Verdict] = []
        errored = False
        follow_up = None
        for subscription in self._subscriptions:
            if subscription.steps is not None and step.type not in subscription.steps:
                continue
            try:
                if subscription.when and not subscription.when(step):
                    continue
                verdict = await _call_hook(subscription.hook, step)
            except (Exception, asyncio.CancelledError) as error:
                raise_if_cancelled(error)
                # The exception's text may quote the customer, so it goes in the payload and not the log.
                logger.error(
                    "Hook %s raised %s on a %s step", subscription.name, type(error).__name__, step.type
                )
                reason = f"The check {subscription.name} failed with {type(error).__name__}"
                checks.append(Check(subscription.name, "error", "hook_error", reason, str(error)))
                if binding:
                    errored = True
                    refusals.append(Verdict(False, reason, code="hook_error", detail=str(error)))
                continue
            may_veto = binding and step.type in subscription.vetoes
            for finding in verdict.findings():
                outcome: Outcome = "flag" if finding.flag or not finding.allow else "allow"
                if may_veto and not finding.allow:
                    if finding.then == "retry" and not may_retry(step):
                        finding = replace(finding, then="escalate")
                    outcome = _OUTCOME[finding.then]
                    refusals.append(finding)
                elif may_veto and step.type == StepType.RESPONSE:
                    if finding.text is not None:
                        outcome = "amend"
                        data = {"draft": step.data["text"], **step.data, "text": finding.text}
                        step = replace(step, data=data)
                    if finding.hand_over:
                        outcome, follow_up = "person", finding
                reason = finding.reason or ""
                checks.append(
                    Check(subscription.name, outcome, finding.code, reason, finding.detail, finding.rule_id)
                )
        if not checks:
            return HookResults(step)
        if not refusals:
            return HookResults(replace(step, checks=tuple(checks)), follow_up=follow_up)
        refusal = max(refusals, key=lambda finding: STRICTNESS[finding.then])
        if refusal.then not in ("retry", "verify"):  # A stricter refusal stops the step for good.
            checks = [replace(each, outcome="block") if each.outcome == "retry" else each for each in checks]
        labels = {**step.labels, **_LABELS.get(refusal.then, {})}
        return HookResults(replace(step, checks=tuple(checks), labels=labels), refusal, errored)


def may_retry(step: Step) -> bool:
    """Whether the model could be asked to write this step again."""
    is_models = step.type in (StepType.RESPONSE, StepType.TOOL_CALL)
    return is_models and isinstance(step.context, TurnContext) and step.context.retries_left > 0


_ALLOW = Verdict()


async def _call_hook(hook: Hook, step: Step) -> Verdict:
    answer: object = hook(step)
    if inspect.isawaitable(answer):
        answer = await answer
    if answer is None:
        return _ALLOW
    if not isinstance(answer, Verdict):
        raise TypeError(f"A hook returns a Verdict or None, not {type(answer).__name__}")
    return answer
