"""The history that an agent's model is sent: within the limits, masked, and fitted to a budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from agents_app.engine.bridge.history import ProviderBlocks
from agents_app.engine.bridge.types import Message, MessageKind, ToolSpec
from agents_app.engine.context_window.cutting import result_note
from agents_app.engine.context_window.fitting import (
    RESERVED_SHARE,
    LeftOut,
    Part,
    PartKind,
    Size,
    fit,
    request_turn,
)
from agents_app.engine.context_window.tokens import estimate_tokens
from agents_app.engine.limits import Limits
from agents_app.engine.masking import Masker
from agents_app.engine.prompting import fence, model_messages, to_json

#: The tokens that a provider adds around a message, a call or a tool's schema.
_FRAMING = 12
#: A result of this length is never left out, so the outcome of a call that did not run is always shown.
_SHORT_CHARS = 240
_OPENING, _CLOSING = "<tool_result>\n", "\n</tool_result>"


@dataclass(frozen=True, slots=True)
class Recent:
    """The part of the stored history that is within the limits. It is not masked yet."""

    entries: list[Message]
    left_out: LeftOut
    #: The results that were left out before any model had read them.
    unread: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class AgentView:
    messages: list[Message]
    size: Size
    left_out: LeftOut


def within_limits(history: Sequence[Message], limits: Limits) -> Recent:
    """The latest `history_turns` turns. Over `history_chars`, old results give way, and then old turns.

    Nothing is cut here, so this can come before masking, and save the work of masking what is left out.
    """
    turns = [list(entries) for _, entries in groupby(history, lambda entry: entry.turn)]
    entries = [entry for turn in turns[-limits.history_turns :] for entry in turn]
    excess = sum(map(_chars, entries)) - limits.history_chars
    if excess <= 0:
        return Recent(entries, LeftOut())

    keep_from, first_unread = request_turn(entries), _first_unread(entries)
    replaced, unread = LeftOut(), []
    for index, entry in enumerate(entries):
        is_old_result = entry.role == "tool" and entry.turn != entries[-1].turn
        if is_old_result and excess > 0 and len(entry.content) > _SHORT_CHARS:
            entries[index] = entry.model_copy(update={"content": result_note(entry.is_error)})
            excess -= len(entry.content) - len(entries[index].content)
            replaced.results.append({"tool": entry.name, "turn": entry.turn})
            unread += [entry.content] if index >= first_unread else []

    # This turn's results are always sent, and they never displace what was said.
    excess -= sum(_chars(e) for e in entries if e.role == "tool" and e.turn == entries[-1].turn)
    dropped = LeftOut()
    for turn in sorted({entry.turn for entry in entries}):
        if excess > 0 and turn < keep_from:
            excess -= sum(_chars(entry) for entry in entries if entry.turn == turn)
            dropped.turns.append(turn)
    return Recent([e for e in entries if e.turn not in dropped.turns], replaced.plus(dropped), unread)


def masked(recent: Recent, masker: Masker) -> list[tuple[Message, Message]]:
    """Each message for the model, with the entry that it came from."""
    for result in recent.unread:
        masker.mask_result(
            result
        )  # Its personal values get placeholders, since other messages may hold them.
    return list(model_messages(recent.entries, masker))


def fitted(
    recent: Recent, masker: Masker, system: str, tools: Sequence[ToolSpec], budget: int | None
) -> AgentView:
    """The masked messages, shortened so that the whole request takes at most `budget` tokens if it can."""
    pairs = masked(recent, masker)
    fixed = estimate_tokens(system) + sum(_FRAMING + estimate_tokens(t.model_dump_json()) for t in tools)
    keep_from = request_turn(recent.entries)
    parts = _parts(pairs)
    least = fit(parts, None, fixed=fixed, keep_from=keep_from).size.least

    # Some providers need their reasoning back, so it goes only if it would crowd out everything else.
    reasoning = sum(_reasoning_tokens(message) for _, message in pairs)
    keeps_reasoning = budget is None or reasoning <= max(budget - least, 0) * (1 - RESERVED_SHARE)
    result = fit(parts, budget, fixed=fixed + (reasoning if keeps_reasoning else 0), keep_from=keep_from)

    messages = []
    for (entry, message), part, text in zip(pairs, parts, result.texts, strict=True):
        if text is None:
            continue
        if text != part.text and entry.role == "tool":
            message.content = message.content.partition(_OPENING)[0] + fence("tool_result", text)
        elif text != part.text:
            message.content = text
        if not keeps_reasoning:
            message.raw = None
        messages.append(message)
    return AgentView(messages, Size(result.size.tokens, least), recent.left_out.plus(result.left_out))


def _chars(entry: Message) -> int:
    if not entry.tool_calls:
        return len(entry.content)
    return len(entry.content) + sum(len(str(call.args)) for call in entry.tool_calls)


def _first_unread(entries: Sequence[Message]) -> int:
    """The position after the model's own last message."""
    for index in reversed(range(len(entries))):
        if entries[index].role == "assistant" and entries[index].kind == MessageKind.ORDINARY:
            return index + 1
    return 0


def _parts(pairs: Sequence[tuple[Message, Message]]) -> list[Part]:
    entries = [entry for entry, _ in pairs]
    # After a refused draft, the model needs the results that the draft was based on.
    last_call = max((index for index, entry in enumerate(entries) if entry.tool_calls), default=-1)
    parts = []
    for index, (entry, message) in enumerate(pairs):
        kind: PartKind
        if entry.role == "tool":
            preface, _, result = message.content.removesuffix(_CLOSING).partition(_OPENING)
            kind = "new_result" if index > last_call and entry.turn == entries[-1].turn else "old_result"
            overhead = _FRAMING + estimate_tokens(f"{preface}{_OPENING}{_CLOSING}{message.tool_call_id}")
            parts.append(Part(result, kind, entry.turn, overhead, entry.name or "", entry.is_error))
            continue
        is_draft = index + 1 < len(entries) and entries[index + 1].kind == MessageKind.OBJECTION
        kind = "draft" if is_draft and entry.role == "assistant" else "words"
        calls = sum(_FRAMING + estimate_tokens(to_json([c.id, c.name, c.args])) for c in message.tool_calls)
        parts.append(Part(message.content, kind, entry.turn, _FRAMING + calls))
    return parts


def _reasoning_tokens(message: Message) -> int:
    return estimate_tokens(to_json(message.raw.blocks)) if isinstance(message.raw, ProviderBlocks) else 0
