"""Training examples from corrected failures, one JSON object a line."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, get_args

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.knowledge.markers import marker, read_markers
from agents_app.engine.masking import Masker, NoRedaction, Redaction
from agents_app.engine.prompting import model_view
from agents_app.engine.tools import HANDOFF
from feedback_app.engine.failures import Failure, FeedbackError, is_agents_reply
from feedback_app.engine.stores import FailureStore

Format = Literal["sft", "dpo"]
FORMATS: tuple[Format, ...] = get_args(Format)

#: JSON allows these unescaped, and many readers take them for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
#: The corrected reply, which may be empty, of each accepted failure, by session and turn.
Corrections = Mapping[tuple[str, int], str]


def lines(store: FailureStore, format: str, redaction: Redaction | None = None) -> Iterator[str]:
    """A line for each accepted failure that has a corrected reply. For DPO, it needs a bad reply too."""
    if format not in FORMATS:
        raise FeedbackError(f"The format must be {' or '.join(FORMATS)}.")
    corrections: dict[tuple[str, int], str] = {}
    for failure in store.scan("accepted"):
        turn = failure.session_id, failure.turn
        corrections[turn] = failure.corrected_reply or corrections.get(turn, "")
    for failure in store.scan("accepted"):
        masker = (redaction or NoRedaction()).masker({})
        if not failure.corrected_reply:
            continue
        if example := _example(failure, format, masker, corrections):
            yield json.dumps(example, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"


def left_out_warning(store: FailureStore, format: str, written: int) -> str | None:
    """A warning, if the export holds fewer examples than whoever asked for it may expect."""
    scripted = [_is_scripted(failure) for failure in store.scan("accepted")]
    accepted = len(scripted)
    if not accepted:
        return "The export is empty, because no failure has been accepted."
    if accepted <= written:
        return None
    lacking = "a corrected reply" if format == "sft" else "a corrected reply, or a bad one"
    reasons = {
        f"for lack of {lacking}": accepted - written - sum(scripted),
        "whose reply was the bank's fixed words, which no model wrote": sum(scripted),
    }
    return " ".join(f"Left out {n} accepted failure(s) {why}." for why, n in reasons.items() if n > 0)


def _is_scripted(failure: Failure) -> bool:
    """Whether the turn ended in a procedure's or a confirmation's words, and not in a model's draft."""
    reply = failure.reply_entry
    return reply is not None and reply.kind == MessageKind.SCRIPTED and not failure.blocked_draft


def _after_said(text: str, reply: Message | None) -> str:
    """`text` without a procedure's words that were sent before the model's own in `reply`."""
    said = "\n\n".join(reply.data.get("said", ())) if reply else ""
    return text.partition(said)[2].lstrip() if said and said in text else text


def _example(failure: Failure, format: str, masker: Masker, known: Corrections) -> dict[str, Any] | None:
    corrected = _after_said(failure.corrected_reply, failure.reply_entry)
    if _is_scripted(failure) or not corrected:
        return None
    bad = failure.blocked_draft or _after_said(failure.reply, failure.reply_entry)
    history = list(_history_before_reply(failure, known))
    # A first pass finds the values, so that one recognised late is masked in earlier messages too.
    model_view(history, masker)
    masker.mask_data([corrected, bad])
    prompt = [_chat_message(message, format) for message in model_view(history, masker)]
    if not any(message["role"] == "user" for message in prompt):
        return None
    if failure.instructions:
        prompt.insert(0, {"role": "system", "content": failure.instructions})
    cited = failure.reply_entry.data.get("sources", ()) if failure.reply_entry else ()
    chosen = {"role": "assistant", "content": masker.mask(_with_citations(corrected, cited))}
    if format == "sft":
        return {"messages": [*prompt, chosen]}
    if bad.strip() in ("", corrected):
        return None
    rejected = {"role": "assistant", "content": masker.mask(_with_citations(bad, cited))}
    return {"prompt": prompt, "chosen": [chosen], "rejected": [rejected]}


def _with_citations(reply: str, cited: Iterable[Mapping[str, str]]) -> str:
    """A model that was trained on replies without markers would stop citing. A reviewer's own are kept."""
    # With no article given as known, every marker in the reply is listed as unknown.
    if read_markers(reply, ()).unknown:
        return reply
    return " ".join([reply, *(marker(each["article"]) for each in cited)])


def _history_before_reply(failure: Failure, known: Corrections) -> Iterator[Message]:
    """The history that the corrected reply follows, without any reply that a person judged wrong."""
    failed = {entry.tool_call_id for entry in failure.transcript if entry.is_error}
    for entry in failure.transcript:
        judged = (failure.session_id, entry.turn) in known
        if entry.turn == failure.turn and (
            entry.kind in (MessageKind.STAFF, MessageKind.RESUME) or is_agents_reply(entry)
        ):
            continue
        if judged and is_agents_reply(entry) and entry.kind != MessageKind.SCRIPTED:
            if corrected := known[failure.session_id, entry.turn]:
                yield entry.model_copy(update={"content": corrected})
        elif judged and entry.tool_calls:
            if calls := [call for call in entry.tool_calls if call.name != HANDOFF and call.id not in failed]:
                yield entry.model_copy(update={"content": "", "tool_calls": calls})
        elif judged and entry.role == "user":
            # A rule may have blocked the message wrongly, so it is shown as an ordinary one.
            yield entry.model_copy(update={"kind": MessageKind.ORDINARY})
        else:
            yield entry


def _chat_message(message: Message, format: str) -> dict[str, Any]:
    """`sft` is OpenAI's fine-tuning format. `dpo` is TRL's, whose templates want arguments as objects."""
    chat: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.role == "tool":
        chat["tool_call_id"] = message.tool_call_id
    if message.role == "assistant" and format == "sft":
        chat["weight"] = 0  # It is context. Only the corrected reply is known to be right.
    if message.tool_calls:
        chat["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(call.args, ensure_ascii=False) if format == "sft" else call.args,
                },
            }
            for call in message.tool_calls
        ]
    return chat
