"""One model call. Personal values are masked in the request, and restored in the answer."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from agents_app.engine import bridge, threads
from agents_app.engine.bridge.types import (
    PLATFORM_KINDS,
    BridgeError,
    ContextOverflow,
    LLMResponse,
    Message,
    ToolCall,
    ToolSpec,
)
from agents_app.engine.bus import Verdict
from agents_app.engine.cancellation import raise_if_cancelled
from agents_app.engine.config.schema import HUMAN, request_tokens
from agents_app.engine.context_window.agent_view import AgentView, Recent, fitted, masked, within_limits
from agents_app.engine.context_window.window import ContextWindow
from agents_app.engine.identity.codes import CODE_NOTE
from agents_app.engine.inputs import storable, storable_data
from agents_app.engine.limits import setting_name
from agents_app.engine.masking import VALUE_IN_LINK, NoRedaction
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.knowledge import KNOWLEDGE_NOTE, history_for_model, uses_knowledge
from agents_app.engine.orchestrator.language import language_note
from agents_app.engine.orchestrator.permissions import bindings, models_tools
from agents_app.engine.procedures import model_tools
from agents_app.engine.prompting import FENCE_NOTE, PLACEHOLDER_NOTE, PLATFORM_NOTE, masking_size, to_json
from agents_app.engine.tickets import HandoverReason
from agents_app.engine.tools import HANDOFF
from agents_app.engine.tracing import span
from audit_app.engine.steps import Check, Step, StepType

#: The handover reason for each `BridgeError.kind` other than `provider`.
_REASONS: dict[str, HandoverReason] = {
    "refused": HandoverReason.MODEL_REFUSED,
    "cut_off": HandoverReason.MODEL_CUT_OFF,
    "empty": HandoverReason.MODEL_EMPTY,
}


async def ask_model(journal: Journal) -> LLMResponse:
    """The active agent's next reply, which has text or calls. Anything else stops the turn."""
    limits = journal.runtime.limits
    _tell_of_said(journal)
    recent = within_limits(journal.retried_drafts.merged_into(history_for_model(journal)), limits)
    shown_size = masking_size(recent.entries, journal.context.masker) + sum(map(len, recent.unread))
    try:
        answer = await _complete_within_window(journal, recent, shown_size)
    except ContextOverflow as overflow:
        trigger = f"The conversation cannot be shortened enough for the model. {overflow}"
        raise HandoverNeeded(HandoverReason.MODEL_CUT_OFF, trigger) from None
    chars = len(answer.text) + sum(len(to_json(call.args)) for call in answer.tool_calls)
    if chars > limits.reply_chars:
        limit = f"{limits.reply_chars:,} ({setting_name('reply_chars')})"
        raise HandoverNeeded(
            HandoverReason.OVER_LIMIT,
            f"The model's reply has {chars:,} characters, over the limit of {limit}",
        )
    await _check_links(journal, answer, chars, shown_size)
    reply = await journal.offload(partial(_unmasked, answer, journal), size=chars)
    await journal.require(_result_step(journal, reply), blocked_text=reply.text)
    if not reply.tool_calls and not _has_visible_text(reply.text):
        raise HandoverNeeded(HandoverReason.MODEL_EMPTY, "The model returned neither text nor a tool call")
    count = len(reply.tool_calls)
    if count > limits.calls_per_reply:
        limit = f"{limits.calls_per_reply} ({setting_name('calls_per_reply')})"
        raise HandoverNeeded(
            HandoverReason.TURN_LIMIT, f"The model made {count} calls at once, over the limit of {limit}"
        )
    return reply


def _tell_of_said(journal: Journal) -> None:
    reply = journal.reply
    if untold := [step.data["text"] for step in reply.said[reply.said_and_told :]]:
        reply.said_and_told = len(reply.said)
        words = to_json("\n\n".join(untold))
        journal.tell_model(f"The bank will send these words before your reply. Do not repeat them: {words}")


def _has_visible_text(text: str) -> bool:
    return any(char.isprintable() and not char.isspace() for char in text)


async def _complete_within_window(journal: Journal, recent: Recent, size: int) -> LLMResponse:
    """Ask the model, and ask again with less history for as long as it refuses the request as too long."""
    model, masker = journal.agent.model, journal.context.masker
    system, tools = _system_prompt(journal), _tool_specs(journal)
    if journal.last_system_prompt not in (None, system):
        for entry in (*journal.context.history, *recent.entries):
            entry.raw = None  # Thinking blocks are tied to the instructions that they were made under.
    journal.last_system_prompt = system
    window = ContextWindow(model.name, request_tokens(model))
    window.recall(journal.state, journal.clock)

    async def fitted_view() -> AgentView:
        work = partial(fitted, recent, masker, system, tools, window.budget)
        return await journal.offload(work, size=size)

    request: dict[str, Any] = {"provider": model.provider, "model": model.name}
    while True:
        # With no budget, nothing is measured unless the provider refuses the request.
        view = None if window.budget is None else await fitted_view()
        if view:
            window.check(view.size)
            messages, left_out = view.messages, view.left_out
        else:
            pairs = await journal.offload(partial(masked, recent, masker), size=size)
            messages, left_out = [message for _, message in pairs], recent.left_out
        data = {**request, "messages": len(messages)}
        if missing := left_out.as_data():
            data["left_out"] = missing
        await journal.require(journal.step(StepType.MODEL_CALL, data, model=model.name))
        try:
            answer = await _complete(journal, system, messages, tools)
        except ContextOverflow as overflow:
            if not window.shrink((view or await fitted_view()).size):
                raise
            request["after_overflow"] = storable(str(overflow))
        else:
            window.remember(journal.state, journal.clock)
            return answer


def _system_prompt(journal: Journal) -> str:
    runtime = journal.runtime
    notes = [FENCE_NOTE] if isinstance(runtime.redaction, NoRedaction) else [FENCE_NOTE, PLACEHOLDER_NOTE]
    if runtime.codes:
        notes.append(CODE_NOTE)
    if uses_knowledge(journal):
        notes.append(KNOWLEDGE_NOTE)
    if journal.state.language:
        notes.append(language_note(journal.state.language, journal.context))
    if any(entry.kind in PLATFORM_KINDS for entry in journal.context.history):
        notes.append(PLATFORM_NOTE)
    if run := journal.state.running_procedure:
        notes.append(model_tools.step_note(journal.procedures[run.name], run))
    return "\n\n".join([journal.agent.instructions, *notes])


async def _complete(
    journal: Journal, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec]
) -> LLMResponse:
    """The adapter's answer, still masked, with only characters that can be stored."""
    agent, runtime = journal.agent, journal.runtime
    attributes = {"gen_ai.provider.name": agent.model.provider, "gen_ai.request.model": agent.model.name}
    seconds_left = journal.deadline - asyncio.get_running_loop().time()
    try:
        async with asyncio.timeout_at(journal.deadline) as timer:
            with (
                span("chat", agent.model.name, attributes) as traced,
                bridge.deadline(seconds_left),
                threads.pool("model", agent.model.provider).as_default(),
            ):
                answer = await runtime.adapters[agent.name].complete(
                    model=agent.model.name, system=system, messages=messages, tools=tools
                )
                traced.set_attribute("gen_ai.usage.input_tokens", answer.usage.input_tokens)
                traced.set_attribute("gen_ai.usage.output_tokens", answer.usage.output_tokens)
        calls = [
            call.model_copy(update={"name": storable(call.name), "args": storable_data(call.args)})
            for call in answer.tool_calls
        ]
        return answer.model_copy(update={"text": storable(answer.text), "tool_calls": calls})
    except ContextOverflow:
        raise
    except BridgeError as error:
        raise HandoverNeeded(_REASONS.get(error.kind, HandoverReason.PROVIDER_ERROR), str(error)) from None
    except (Exception, asyncio.CancelledError) as error:
        raise_if_cancelled(error)
        if timer.expired():
            raise journal.out_of_time() from None
        raise HandoverNeeded(
            HandoverReason.PROVIDER_ERROR, f"The model's adapter raised {type(error).__name__}"
        ) from None


def _result_step(journal: Journal, reply: LLMResponse) -> Step:
    calls = [call.model_dump(exclude_none=True) for call in reply.tool_calls]
    result = {"text": reply.text, "tool_calls": calls, "request_id": reply.request_id}
    return journal.step(StepType.MODEL_RESULT, result, **reply.usage.model_dump())


async def _check_links(journal: Journal, answer: LLMResponse, chars: int, history_size: int) -> None:
    """Stop an answer that would leak a masked value through a link. The answer is recorded still masked."""
    masker = journal.context.masker
    written = [answer.text, *(call.args for call in answer.tool_calls)]
    # Most answers have no value in any link, and for those the history need not be read.
    if not await journal.offload(partial(masker.puts_value_in_link, written), size=chars):
        return
    draft = await journal.offload(
        partial(_part_with_invented_link, answer, journal), size=chars + history_size
    )
    if draft is None:
        return
    reason = "The agent put a personal value in a link that no tool returned"
    step = await journal.observe(_result_step(journal, answer))
    checks = (*step.checks, Check("redaction", "block", VALUE_IN_LINK, reason))
    journal.batch.steps.append(
        replace(
            step,
            data=journal.runtime.redaction.strip_data(step.data),
            checks=checks,
            labels={**step.labels, "blocked": True},
        )
    )
    verdict = Verdict(False, reason, code=VALUE_IN_LINK)
    raise HandoverNeeded(HandoverReason.GUARDRAIL, reason, verdict, journal.runtime.redaction.strip(draft))


def _part_with_invented_link(answer: LLMResponse, journal: Journal) -> str | None:
    """The text or call, if any, that has a value in a link which the model made up."""
    masker, history = journal.context.masker, journal.context.history
    # A tool may also be given a link that the customer typed, such as one that they report as a scam.
    typed = [entry.content for entry in history if entry.role == "user"]
    returned = [json.loads(e.content) for e in history if e.role == "tool" and not e.is_error]
    # The model is shown the bank's earlier messages masked, so it repeats their links with placeholders.
    sent = [entry.content for entry in history if entry.role == "assistant" and not entry.tool_calls]
    if masker.puts_value_in_link(answer.text, [*returned, *sent]):
        return answer.text
    for call in answer.tool_calls:
        if masker.puts_value_in_link(call.args, [*returned, *sent, *typed]):
            return f"{call.name} with {to_json(call.args)}"
    return None


def _tool_specs(journal: Journal) -> list[ToolSpec]:
    agent, bound = journal.agent, bindings(journal)
    specs = [journal.runtime.registry[name].spec(bound) for name in models_tools(journal)]
    if journal.procedures:
        specs += model_tools.tool_specs(journal.procedures, journal.state.running_procedure)
    if agent.handoffs:
        description = "Pass the conversation on."
        if HUMAN in agent.handoffs:
            description += f" {HUMAN} is a member of staff."
        parameters = {
            "type": "object",
            "properties": {
                "to": {"type": "string", "enum": list(agent.handoffs)},
                "reason": {"type": "string", "description": "Why, in a sentence for whoever takes over."},
            },
            "required": ["to", "reason"],
            "additionalProperties": False,
        }
        specs.append(ToolSpec(name=HANDOFF, description=description, parameters=parameters))
    return specs


def _unmasked(answer: LLMResponse, journal: Journal) -> LLMResponse:
    """Restore the masked values, remove the `never_store` kinds, and give every call a unique id."""
    masker, redaction = journal.context.masker, journal.runtime.redaction
    used_ids = {call.id for entry in journal.context.history for call in entry.tool_calls}
    calls: list[ToolCall] = []
    raw = answer.raw
    for call in answer.tool_calls:
        call_id = storable(call.id)
        if not call_id or call_id in used_ids:
            # Nine letters or digits is the one shape that every known server accepts.
            call_id, raw = uuid4().hex[:9], None
        used_ids.add(call_id)
        args = redaction.strip_data(masker.unmask_data(call.args))
        calls.append(ToolCall(id=call_id, name=call.name, args=args, error=call.error))
    text = redaction.strip(masker.unmask(answer.text)).strip()
    return answer.model_copy(update={"text": text, "tool_calls": calls, "raw": raw})
