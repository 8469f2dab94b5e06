"""A rehearsal's steps as a transcript, for people and for the judge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agents_app.engine.confirmations.pending import ConfirmationDecision
from agents_app.engine.context_window.fitting import Part
from agents_app.engine.context_window.transcript import Transcript
from agents_app.engine.masking import Masker
from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.prompting import to_json
from agents_app.engine.runtime import Runtime
from agents_app.engine.tickets import HandoverReason, reason_words
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, Step, StepType
from guardrails_app.engine import describe_code

Kind = Literal["customer", "agent", "notice", "draft", "tool_call", "tool_result", "event"]

_SPEAKERS = {"customer": "Customer", "agent": "Agent", "notice": "Notice", "event": "Event"}
_RETRIED_DRAFT = "A rule had the agent write its reply again. The customer never saw the draft."
_BLOCKED_DRAFT = "A rule blocked the agent's reply, so the customer never saw it."
#: How a run of a procedure ended, by its last event.
ENDINGS: dict[str, str] = {
    ProcedureEvent.COMPLETED: "was completed",
    ProcedureEvent.LEFT: "was left unfinished",
    ProcedureEvent.DECLINED: "ended because its call was declined",
    ProcedureEvent.HANDED_OVER: "went to a person",
    ProcedureEvent.RESTARTED: "had to start again",
}
_DECISIONS: dict[str, str] = {
    ConfirmationDecision.CONFIRMED: "The customer confirmed the call to {}.",
    ConfirmationDecision.DECLINED: "The customer declined the call to {}, so it did not run.",
}
_NOT_CONFIRMED = "The customer did not confirm the call to {}, so it did not run."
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
    #: The words or the call are a procedure's or a confirmation's, and not the model's.
    scripted: bool = False
    #: The labels of a reply's buttons.
    choices: list[str] = field(default_factory=list)
    #: The paths of the articles that a reply cites.
    citations: list[str] = field(default_factory=list)

    @property
    def was_retried(self) -> bool:
        return any(verdict.outcome == "retry" for verdict in self.verdicts)

    def masked(self, masker: Masker) -> "TranscriptEntry":
        verdicts = [
            replace(found, reason=masker.mask(found.reason), detail=masker.mask(found.detail))
            for found in self.verdicts
        ]
        text, data = masker.mask(self.text), masker.mask_data(self.data)
        choices = [masker.mask(label) for label in self.choices]
        return replace(self, text=text, data=data, verdicts=verdicts, choices=choices)


def entries(steps: Sequence[Step], runtime: Runtime) -> list[TranscriptEntry]:
    found: list[TranscriptEntry] = []
    procedures_tool = None
    for step in steps:
        if step.type == StepType.PROCEDURE:
            procedures_tool = _tool_called_at(step, runtime)
        for entry in _entries(step):
            is_procedures_call = entry.kind == "tool_call" and entry.text == procedures_tool
            found.append(replace(entry, scripted=True) if is_procedures_call else entry)
    return found


def _tool_called_at(event: Step, runtime: Runtime) -> str | None:
    """The tool that the procedure calls at the step where this event leaves it."""
    procedure = runtime.procedures_of(event.agent).get(str(event.labels["procedure"]))
    if procedure is None or event.labels["event"] in ENDINGS:
        return None
    step = procedure.by_id.get(str(event.labels["step"]))
    return step.call if step else None


def _procedure_words(step: Step) -> str:
    """Empty for an event that the entries around it already show."""
    name, event = step.labels["procedure"], str(step.labels["event"])
    if event == ProcedureEvent.ENTERED:
        return f"The procedure {name} reached its step {step.labels['step']}."
    if event == ProcedureEvent.CORRECTED:
        return f"The procedure {name} went back to its step {step.labels['step']}, after a correction."
    return f"The procedure {name} {ENDINGS[event]}." if event in ENDINGS else ""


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
        elif (source := step.labels.get("source")) in AGENT_SOURCES:
            choices = [choice["label"] for choice in data.get("choices", ())]
            cited = [citation["article"] for citation in data.get("citations", ())]
            scripted = source != ResponseSource.MODEL
            yield replace(entry("agent", data["text"]), scripted=scripted, choices=choices, citations=cited)
        else:
            yield entry("notice", data["text"])
    elif step.type == StepType.TOOL_CALL:
        # A call that waited for a yes is already listed. A judge would count a second entry as a call.
        if blocked or not (data.get("confirmed") or data.get("approved")):
            yield entry("tool_call", data["name"], data["args"])
    elif step.type == StepType.TOOL_RESULT:
        result = data["result"] if "result" in data else {"error": data["error"]}
        yield entry("tool_result", data["name"], result)
    elif step.type == StepType.HANDOFF:
        yield entry("event", f"Handed to another agent, {data['to']}: {data['reason']}")
    elif step.type == StepType.APPROVAL_REQUEST:
        yield entry("event", f"The call to {data['name']} awaits a person's approval, and has not run.")
    elif step.type == StepType.APPROVAL_DECISION:
        yield entry("event", f"Staff {step.labels['decision']} the call to {data['name']}.")
    elif step.type == StepType.CONFIRMATION_REQUEST:
        yield entry(
            "event", f"The call to {data['name']} awaits the customer's confirmation, and has not run."
        )
    elif step.type == StepType.CONFIRMATION_DECISION:
        yield entry(
            "event", _DECISIONS.get(str(step.labels["decision"]), _NOT_CONFIRMED).format(data["name"])
        )
    elif step.type == StepType.IDENTITY_VERIFIED:
        yield entry("event", f"The customer is verified, at the level {step.labels['level']}.")
    elif step.type == StepType.IDENTITY_FAILED:
        yield entry("event", "An attempt to verify the customer failed.")
    elif step.type == StepType.PROCEDURE and (words := _procedure_words(step)):
        yield entry("event", words)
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
            caller = "Tool call by the procedure" if entry.scripted else "Tool call"
            label = line(caller if entry.kind == "tool_call" else "Tool result", masker.mask(entry.text))
            part = Part(to_json(masker.mask_data(entry.data)))
            if entry.kind == "tool_result":
                part.kind = "new_result"
                part.failed = isinstance(entry.data, dict) and list(entry.data) == ["error"]
            lines.append((f"{label} ", part))
        else:
            lines.append(("", Part(line(_SPEAKERS[entry.kind], masker.mask(entry.text)))))
        if entry.choices:
            labels = to_json([masker.mask(label) for label in entry.choices])
            lines.append(("Event: ", Part(f"The reply had the buttons {labels}.")))
        if entry.citations:
            lines.append(("Event: ", Part(f"The reply cited the articles {to_json(entry.citations)}.")))
        if entry.blocked:
            lines.append(("Event: ", Part("A rule blocked that, so it had no effect.")))
    return Transcript(lines)


def escape_line_breaks(text: str) -> str:
    """Escape the line breaks that JSON allows in a string, so that a result cannot imitate a speaker."""
    return _UNICODE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def line(speaker: str, text: str) -> str:
    """A speaker's text. Its later lines are indented, so that they cannot imitate another speaker."""
    return f"{speaker}: " + "\n  ".join(text.splitlines())
