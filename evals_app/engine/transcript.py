"""A rehearsal's steps as a transcript, for people and for the judge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agents_app.engine.context_window.fitting import Part
from agents_app.engine.context_window.transcript import Transcript
from agents_app.engine.masking import Masker
from agents_app.engine.prompting import to_json
from agents_app.engine.tickets import HandoverReason, reason_words
from audit_app.engine.steps import ResponseSource, Step, StepType
from guardrails_app.engine import describe_code

Kind = Literal["customer", "agent", "notice", "draft", "tool_call", "tool_result", "event"]

_SPEAKERS = {"customer": "Customer", "agent": "Agent", "notice": "Notice", "event": "Event"}
_RETRIED_DRAFT = "A rule had the agent write its reply again. The customer never saw the draft."
_BLOCKED_DRAFT = "A rule blocked the agent's reply, so the customer never saw it."
_UNICODE_BREAKS = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True, slots=True)
class RuleVerdict:
    """What one rule or hook said about an entry."""

    outcome: str
    code: str = ""
    reason: str = ""
    detail: str = ""


@dataclass(frozen=True, slots=True)
class TranscriptEntry:
    """A message, call or event. It has no id or time, so two runs that went the same way are equal."""

    #: A `draft` is a reply that a rule stopped, and that the customer never saw.
    kind: Kind
    #: What was said or, for a call or a result, the tool's name.
    text: str
    agent: str = ""
    data: Any = None
    blocked: bool = False
    verdicts: list[RuleVerdict] = field(default_factory=list)

    @property
    def was_retried(self) -> bool:
        return any(verdict.outcome == "retry" for verdict in self.verdicts)

    def masked(self, masker: Masker) -> "TranscriptEntry":
        verdicts = [
            replace(found, reason=masker.mask(found.reason), detail=masker.mask(found.detail))
            for found in self.verdicts
        ]
        return replace(self, text=masker.mask(self.text), data=masker.mask_data(self.data), verdicts=verdicts)


def entries(steps: Sequence[Step]) -> list[TranscriptEntry]:
    return [entry for step in steps for entry in _entries(step)]


def _entries(step: Step) -> Iterator[TranscriptEntry]:
    data, blocked = step.data, bool(step.labels.get("blocked"))
    verdicts = [
        RuleVerdict(check.outcome, check.code, check.reason, check.detail)
        for check in step.checks
        if check.outcome != "allow" or check.detail
    ]

    def entry(kind: Kind, text: str, facts: Any = None) -> TranscriptEntry:
        return TranscriptEntry(kind, text, step.agent, facts, blocked, verdicts)

    if step.type == StepType.USER_MSG:
        yield entry("customer", data["text"])
    elif step.type == StepType.RESPONSE:
        if blocked:
            yield entry("draft", data["text"])
        elif step.labels.get("source") == ResponseSource.MODEL:
            yield entry("agent", data["text"])
        else:
            yield entry("notice", data["text"])
    elif step.type == StepType.TOOL_CALL:
        yield entry("tool_call", data["name"], data["args"])
    elif step.type == StepType.TOOL_RESULT:
        result = data["result"] if "result" in data else {"error": data["error"]}
        yield entry("tool_result", data["name"], result)
    elif step.type == StepType.HANDOFF:
        yield entry("event", f"Handed to another agent, {data['to']}: {data['reason']}")
    elif step.type == StepType.APPROVAL_REQUEST:
        yield entry("event", f"The call to {data['name']} awaits a person's approval, and has not run.")
    elif step.type == StepType.HANDOVER:
        yield entry("event", f"Handed over to a person. {handover_words(step)}")
    elif verdicts:
        yield entry("event", f"A check spoke up on the {step.type.replace('_', ' ')}.")


def handover_words(step: Step) -> str:
    """Why the conversation was handed over, as a sentence."""
    reason, code = str(step.labels["reason"]), str(step.labels.get("code", ""))
    words = reason_words(reason)
    if reason == HandoverReason.CUSTOMER_REQUEST:
        return f"{words}."
    # A rule's own trigger may quote the draft, which the judge would take for something that was said.
    cause = describe_code(code) if reason == HandoverReason.GUARDRAIL and code else step.data["trigger"]
    return f"{words}: {str(cause).rstrip('.')}."


def render(transcript: Sequence[TranscriptEntry], masker: Masker) -> str:
    """The masked transcript as text, one entry a line. Put it in a `fence` before giving it to a model."""
    return escape_line_breaks(for_judge(transcript, masker).whole())


def for_judge(transcript: Sequence[TranscriptEntry], masker: Masker) -> Transcript:
    """The lines of `render`. Only tool results may be cut, since a judge grades all that was said."""
    lines = []
    for entry in transcript:
        if entry.kind == "draft":
            lines.append(("Event: ", Part(_RETRIED_DRAFT if entry.was_retried else _BLOCKED_DRAFT)))
            continue
        if entry.kind in ("tool_call", "tool_result"):
            label = line("Tool call" if entry.kind == "tool_call" else "Tool result", masker.mask(entry.text))
            part = Part(to_json(masker.mask_data(entry.data)))
            if entry.kind == "tool_result":
                part.kind = "new_result"
                part.failed = isinstance(entry.data, dict) and list(entry.data) == ["error"]
            lines.append((f"{label} ", part))
        else:
            lines.append(("", Part(line(_SPEAKERS[entry.kind], masker.mask(entry.text)))))
        if entry.blocked:
            lines.append(("Event: ", Part("A rule blocked that, so it had no effect.")))
    return Transcript(lines)


def escape_line_breaks(text: str) -> str:
    """Escape the line breaks that JSON allows in a string, so that a result cannot imitate a speaker."""
    return _UNICODE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def line(speaker: str, text: str) -> str:
    """A speaker's text. Its later lines are indented, so that they cannot imitate another speaker."""
    return f"{speaker}: " + "\n  ".join(text.splitlines())
