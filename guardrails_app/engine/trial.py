"""Tries one text against a live policy. No tool runs, and nothing is stored or counted."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from agents_app.engine.bridge.types import Message, ToolCall
from agents_app.engine.bus import Bus, HookResults, Verdict
from agents_app.engine.orchestrator.retries import RETRIES_IN_A_TURN
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState, TurnContext
from audit_app.engine.steps import ResponseSource, Step, StepType, utc_now
from guardrails_app.engine.ask_for_person import AskForPerson
from guardrails_app.engine.file_kinds import POLICIES
from guardrails_app.engine.guardrails import Guardrails
from guardrails_app.engine.policy import Policy

Kind = Literal["reply", "message", "outreach", "tool_call", "tool_result"]


@dataclass(frozen=True)
class Trial:
    agent: str
    kind: Kind
    #: A text, or a tool's arguments or result.
    content: Any
    tool: str = ""
    #: What came before a reply: the customer's words, and what `tool` returned.
    asked: str = ""
    returned: Any = None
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

    async def policy(seen: Step) -> Verdict:
        verdict = await guardrails.review(seen, rules="all" if trial.judged else "plain")
        if trial.kind == "tool_call" and trial.tool in runtime.agents[trial.agent].needs_approval:
            reason = "The agent's own settings require it"
            held = Verdict(False, reason, code="require_approval", then="approval")
            return replace(verdict, also=(*verdict.also, held))
        return verdict

    # A new bus, because a bank's own hooks on the runtime's bus may have side effects.
    bus = Bus()
    AskForPerson(runtime.settings.handover.phrases, runtime.settings.handover.extra_phrases).attach(bus)
    bus.on(policy)
    return TrialResult(
        ruling=await bus.emit(step),
        unjudged=0 if trial.judged else guardrails.judge_calls(step),
        original=_shown(trial.content),
        stored=_shown(kept),
        masked=_shown(redaction.masker({}).mask_data(kept)),
    )


def _context(runtime: Runtime, trial: Trial, at: datetime) -> TurnContext:
    """The conversation in which the text is the model's first attempt."""
    redaction, languages = runtime.redaction, runtime.settings.languages
    history = []
    if trial.asked:
        history.append(Message(role="user", content=redaction.strip(trial.asked), at=at))
    if trial.returned is not None:
        call = ToolCall(id="trial", name=trial.tool)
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
        retries_left=0 if trial.kind == "outreach" else RETRIES_IN_A_TURN,
    )


def _step(trial: Trial, content: Any) -> Step:
    if trial.kind in ("tool_call", "tool_result"):
        field = "args" if trial.kind == "tool_call" else "result"
        return Step(trial.kind, "trial", trial.agent, {"name": trial.tool, field: content})
    if trial.kind == "message":
        return Step(StepType.USER_MSG, "trial", trial.agent, {"text": content})
    source = ResponseSource.OUTREACH if trial.kind == "outreach" else ResponseSource.MODEL
    return Step(StepType.RESPONSE, "trial", trial.agent, {"text": content}, labels={"source": source})


def _shown(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
