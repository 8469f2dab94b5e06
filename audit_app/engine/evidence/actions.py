"""What an evidence pack's report says about confirmations, procedures and verification."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from audit_app.engine.action_words import decision_words, identity_words, procedure_words
from audit_app.engine.rows import Row
from audit_app.engine.steps import ResponseSource, StepType

#: The steps whose `summary` is a call in the bank's words.
WITH_SUMMARY = (
    StepType.CONFIRMATION_REQUEST,
    StepType.CONFIRMATION_DECISION,
    StepType.APPROVAL_REQUEST,
    StepType.APPROVAL_DECISION,
)
_OUTCOMES: dict[object, str] = {
    "ok": "The call ran, and gave a result",
    "failed": "The call started, and the tool failed",
    "unknown": "The call started, and its outcome is unknown",
    "invalid": "The call was refused, and did not run",
    "unverified": "The call did not run, because the customer was not verified well enough",
    "not_run": "The call did not run",
}


class Fact(NamedTuple):
    label: str
    words: str
    #: The row that proves it.
    row: Row


@dataclass
class Confirmation:
    """One request to confirm a call, and all that came of it."""

    tool: str
    facts: list[Fact] = field(default_factory=list)
    is_decided: bool = False


def title_of(row: Row) -> str | None:
    """The row's heading, if it is about a confirmation, a procedure or verification."""
    labels, data = row.header.labels, _data(row)
    match row.step.type:
        case StepType.CONFIRMATION_REQUEST:
            return "The customer was asked to confirm a call"
        case StepType.CONFIRMATION_DECISION:
            return decision_words(labels, "the call")
        case StepType.PROCEDURE:
            return procedure_words(labels)
        case StepType.TOOL_CALL if data.get("confirmed"):
            return "The call that the customer confirmed was put to the rules again"
        case StepType.USER_MSG if data.get("choice"):
            return "The customer pressed a button"
    return identity_words(row.step.type, labels)


def confirmations_in(rows: Sequence[Row]) -> list[Confirmation]:
    """One conversation's confirmations. An erased row names no call, so it adds nothing to them."""
    found: dict[object, Confirmation] = {}
    latest: Confirmation | None = None
    answer: Row | None = None
    for row in rows:
        kind, data = row.step.type, _data(row)
        call_id = str(data.get("call_id") or data.get("ticket_id") or "")
        if kind == StepType.CONFIRMATION_REQUEST and call_id:
            latest = found[call_id] = Confirmation(str(data.get("name")))
            call = f"{latest.tool} {json.dumps(data.get('args'), ensure_ascii=False)}"
            latest.facts.append(Fact("The call", call, row))
            answer = None
        elif kind == StepType.RESPONSE and latest and _is_question(row) and len(latest.facts) == 1:
            latest.facts.insert(0, Fact("The wording", _wording(data), row))
        elif kind == StepType.USER_MSG:
            answer = row
        elif call_id in found:
            _add(found[call_id], row, answer)
    for confirmation in found.values():
        if not confirmation.is_decided:
            asked = confirmation.facts[-1].row
            words = f"No answer is on record. The request was valid until {_data(asked).get('expires_at')}"
            confirmation.facts.append(Fact("The decision", words, asked))
    return list(found.values())


def _add(confirmation: Confirmation, row: Row, answer: Row | None) -> None:
    """Add a later row about the call. `answer` is the customer's latest message since the request."""
    labels, facts = row.header.labels, confirmation.facts
    match row.step.type:
        case StepType.CONFIRMATION_DECISION:
            if answer and labels.get("cause") != "interrupted":
                facts.append(Fact("The answer", _answer_words(_data(answer), _data(facts[0].row)), answer))
            facts.append(Fact("The decision", decision_words(labels, "the call") or "", row))
            confirmation.is_decided = True
        case StepType.TOOL_CALL if labels.get("blocked"):
            facts.append(Fact("Then", "A rule stopped the call, and it did not run", row))
        case StepType.APPROVAL_REQUEST:
            facts.append(Fact("Then", "A member of staff was asked to approve the call", row))
        case StepType.APPROVAL_DECISION:
            facts.append(
                Fact("Then", f"The approval ended: {labels.get('decision')} ({row.step.actor})", row)
            )
        case StepType.TOOL_RESULT if labels.get("outcome") in _OUTCOMES:
            facts.append(Fact("The outcome", _OUTCOMES[labels["outcome"]], row))


def _answer_words(answer: Mapping[str, Any], question: Mapping[str, Any]) -> str:
    """A pressed button decides, whatever text came with it."""
    text = answer.get("text", "")
    if not answer.get("choice"):
        return f"Wrote “{text}”"
    label = next(
        (each["label"] for each in question.get("choices", ()) if each["id"] == answer["choice"]), None
    )
    if label is None:
        return f"Pressed a button of another question (“{text}”)"
    return f"Pressed the button “{label}”" + ("" if text == label else f", with the text “{text}”")


def _is_question(row: Row) -> bool:
    labels = row.header.labels
    return labels.get("source") == ResponseSource.CONFIRMATION and not labels.get("blocked")


def _wording(data: Mapping[str, Any]) -> str:
    buttons = " ".join(f"[{choice['label']}]" for choice in data.get("choices", ()))
    return f"{data.get('text', '')}\n{buttons}".rstrip()


def _data(row: Row) -> Mapping[str, Any]:
    return row.step.data if isinstance(row.step.data, dict) else {}
