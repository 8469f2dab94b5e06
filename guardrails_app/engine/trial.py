"""Tries one text against a live policy. No tool runs, and nothing is stored or counted."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from agents_app.engine.bridge.types import Message, ToolCall
from agents_app.engine.bus import Bus, HookResults, Verdict
from agents_app.engine.identity.levels import Assurance, as_call_data
from agents_app.engine.orchestrator.retries import RETRIES_IN_A_TURN
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState, TurnContext
from audit_app.engine.steps import ResponseSource, Step, StepType, utc_now
from guardrails_app.engine.ask_for_person import AskForPerson
from guardrails_app.engine.codes import NEEDS_CONFIRMATION
from guardrails_app.engine.file_kinds import POLICIES
from guardrails_app.engine.guardrails import Guardrails
from guardrails_app.engine.knowledge.hook import CitationChecks
from guardrails_app.engine.knowledge.trial import with_articles
from guardrails_app.engine.policy import Policy

Kind = Literal["reply", "message", "outreach", "tool_call", "tool_result"]


@dataclass(frozen=True)
class Trial:
    agent: str
    kind: Kind
    #: A text, or a tool's arguments or result.
    content: Any
    tool: str = ""
    #: What came before: the customer's words, and what `earlier_tool`, or else `tool`, returned.
    asked: str = ""
    returned: Any = None
    earlier_tool: str = ""
    #: The arguments of that earlier call.
    given: dict[str, Any] | None = None
    #: How well the customer is verified. None for an anonymous one.
    assurance: Assurance | None = None
    #: By default, the next time that the contact windows are open.
    at: datetime | None = None
    timezone: str = "UTC"
    judged: bool = False
    #: The conversation's language. By default, the workspace's first.
    language: str = ""


@dataclass(frozen=True)
class TrialResult:
    ruling: HookResults
    #: The number of judged topics that apply to this step, but that the judge was not asked about.
    unjudged: int
    original: str
    #: The same text as it is stored, and as a model provider gets it.
    stored: str
    masked: str


async def run_trial(runtime: Runtime, trial: Trial) -> TrialResult:
    guardrails: Guardrails = runtime.get(POLICIES).get(trial.agent) or Guardrails(Policy(), agent=trial.agent)
    redaction = runtime.redaction
    kept = redaction.strip_data(trial.content)
    now = utc_now()
    opening = guardrails.policy.next_contact_time(now, trial.timezone, outreach=trial.kind == "outreach")
    at = trial.at or opening or now
    step = replace(_step(trial, kept), at=at, context=_context(runtime, trial, at))
    if trial.kind == "reply":
        step = await with_articles(runtime, step)

    async def policy(seen: Step) -> Verdict:
        verdict = await guardrails.review(seen, rules="all" if trial.judged else "plain")
        held = _own_terms(runtime, trial) if trial.kind == "tool_call" else ()
        return replace(verdict, also=(*verdict.also, *held))

    # A new bus, because a bank's own hooks on the runtime's bus may have side effects.
    bus = Bus()
    AskForPerson(runtime.settings.handover.phrases, runtime.settings.handover.extra_phrases).attach(bus)
    CitationChecks(runtime.knowledge, {trial.agent: guardrails.policy}).attach(bus)
    bus.on(policy)
    return TrialResult(
        ruling=await bus.emit(step),
        unjudged=0 if trial.judged else guardrails.judge_calls(step),
        original=_shown(trial.content),
        stored=_shown(kept),
        masked=_shown(redaction.masker({}).mask_data(kept)),
    )


def _own_terms(runtime: Runtime, trial: Trial) -> Iterator[Verdict]:
    """What `confirm` asks of the call: on the agent's tool or, if only procedures call it, on their steps."""
    agent = runtime.agents[trial.agent]
    terms = [("The agent's own settings require it", agent.confirms.get(trial.tool))]
    if trial.tool not in agent.tool_names:
        for name, procedure in runtime.procedures_of(agent.name).items():
            calls = (step for step in procedure.steps if step.call == trial.tool)
            terms += [(f"The procedure {name} requires it", step.confirm) for step in calls]
    for reason, who in dict.fromkeys(terms):
        if who == "human":
            yield Verdict(False, reason, code="require_approval", then="approval")
        elif who == "customer":
            yield Verdict(False, reason, code=NEEDS_CONFIRMATION, then="confirmation")


def _context(runtime: Runtime, trial: Trial, at: datetime) -> TurnContext:
    """The conversation in which the text is the model's first attempt."""
    redaction, languages = runtime.redaction, runtime.settings.languages
    history = []
    if trial.asked:
        history.append(Message(role="user", content=redaction.strip(trial.asked), at=at))
    if trial.returned is not None:
        call = ToolCall(id="trial", name=trial.earlier_tool or trial.tool, args=trial.given or {})
        returned = json.dumps(redaction.strip_data(trial.returned))
        history.append(Message(role="assistant", tool_calls=[call], at=at))
        history.append(Message(role="tool", name=call.name, tool_call_id=call.id, content=returned, at=at))
    language = trial.language or next(iter(languages), None)
    return TurnContext(
        ConversationState(
            agent=trial.agent, held_by=[trial.agent], timezone=trial.timezone, language=language
        ),
        history,
        masker=redaction.masker({}),
        rehearsal=True,
        languages=languages,
        instructions=runtime.instructions,
        procedures=runtime.procedures_by_agent,
        retries_left=0 if trial.kind == "outreach" else RETRIES_IN_A_TURN,
    )


def _step(trial: Trial, content: Any) -> Step:
    if trial.kind in ("tool_call", "tool_result"):
        field = "args" if trial.kind == "tool_call" else "result"
        customer = "trial" if trial.assurance else None
        data = {"name": trial.tool, field: content, **as_call_data(trial.assurance, customer)}
        return Step(trial.kind, "trial", trial.agent, data, customer_ref=customer)
    if trial.kind == "message":
        return Step(StepType.USER_MSG, "trial", trial.agent, {"text": content})
    source = ResponseSource.OUTREACH if trial.kind == "outreach" else ResponseSource.MODEL
    return Step(StepType.RESPONSE, "trial", trial.agent, {"text": content}, labels={"source": source})


def _shown(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
