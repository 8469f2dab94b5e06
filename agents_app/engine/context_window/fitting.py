"""Decides what gives way when a masked conversation is over its budget.

Old tool results go first, then the end of the newest results, then old turns. The current request stays.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.context_window.cutting import cut_result, cut_text, result_note, share
from agents_app.engine.context_window.tokens import estimate_tokens

#: A result or draft of this many tokens is never shortened. So "waits for approval", "was not run" and
#: "outcome unknown" are always shown as they are.
SHORT_TOKENS = 80
#: The fewest tokens to which a result is cut. With less room it is left out, unless it is a new one.
CUT_TOKENS = 200
#: The part of the room that new results keep against old turns, and old results against oversized new ones.
RESERVED_SHARE = 0.25

#: `words` are never cut. A `new_result` is one that the model has yet to read. A `draft` is a refused reply.
PartKind = Literal["words", "new_result", "old_result", "draft"]


@dataclass(slots=True)
class Part:
    """One message or line of a conversation."""

    #: Masked, and not yet fenced. For a result, it is JSON.
    text: str
    kind: PartKind = "words"
    turn: int = 0
    #: The tokens for what is sent with `text`, such as tags and tool calls.
    overhead: int = 0
    #: For a result: the tool's name, and whether the call failed.
    tool: str = ""
    failed: bool = False


@dataclass(slots=True)
class LeftOut:
    """What a model was not shown. Results are listed by their tool and turn."""

    turns: list[int] = field(default_factory=list)
    results: list[dict[str, Any]] = field(default_factory=list)
    cut_results: list[dict[str, Any]] = field(default_factory=list)
    cut_drafts: int = 0

    def plus(self, later: "LeftOut") -> "LeftOut":
        turns = self.turns + later.turns
        results = [result for result in self.results + later.results if result["turn"] not in turns]
        return LeftOut(
            turns, results, self.cut_results + later.cut_results, self.cut_drafts + later.cut_drafts
        )

    def as_data(self) -> dict[str, Any]:
        """For the audit log. It is empty if nothing was left out."""
        return {name: getattr(self, name) for name in self.__slots__ if getattr(self, name)}


@dataclass(frozen=True, slots=True)
class Size:
    """A request's estimated tokens, and the fewest to which it could be brought."""

    tokens: int
    least: int


@dataclass(frozen=True, slots=True)
class Fit:
    #: The text to show for each part. None if the part's turn is left out.
    texts: list[str | None]
    size: Size
    left_out: LeftOut


def request_turn(history: Sequence[Message]) -> int:
    """The first turn of what the customer is waiting for: their last message, and any unanswered before it.

    After staff hand a conversation back, a notice does not count as an answer.
    """
    turn, is_backlog = None, False
    for entry in reversed(history):
        if entry.role == "user" and entry.kind != MessageKind.BLOCKED:
            turn = entry.turn
        elif turn is None:
            is_backlog = is_backlog or entry.kind == MessageKind.ANSWER_BACKLOG
        elif entry.kind in (MessageKind.NOTICE, MessageKind.RESUME):
            if not is_backlog:
                break
        elif entry.role == "assistant":
            break
    if turn is None:
        return history[-1].turn if history else 0
    return turn


def fit(parts: Sequence[Part], budget: int | None, *, fixed: int = 0, keep_from: int = 0) -> Fit:
    """Shorten `parts` to `budget` tokens, of which `fixed` are taken. Turns from `keep_from` on all stay.

    If they cannot be made to fit, the result is the shortest that they can be.
    """
    full = [estimate_tokens(part.text) for part in parts]
    least = [_least(part, tokens) for part, tokens in zip(parts, full, strict=True)]
    costs: dict[int, int] = {}
    for part, tokens in zip(parts, least, strict=True):
        costs[part.turn] = costs.get(part.turn, 0) + part.overhead + tokens
    smallest = fixed + sum(cost for turn, cost in costs.items() if turn >= keep_from)
    whole = fixed + sum(full) + sum(part.overhead for part in parts)
    if budget is None or whole <= budget:
        return Fit([part.text for part in parts], Size(whole, smallest), LeftOut())

    needs = {index: full[index] - least[index] for index in range(len(parts)) if full[index] > least[index]}
    new_need = sum(need for index, need in needs.items() if parts[index].kind == "new_result")
    reserved = min(new_need, int(max(budget - smallest, 0) * RESERVED_SHARE))
    room = budget - fixed - sum(costs.values())
    left_out = LeftOut()
    for turn in sorted(costs):
        if turn < keep_from and room < reserved:
            room += costs.pop(turn)
            left_out.turns.append(turn)

    needs = {index: need for index, need in needs.items() if parts[index].turn in costs}
    extra = _divide(max(room, 0), needs, parts, keep_from)
    texts: list[str | None] = []
    tokens = fixed
    for index, part in enumerate(parts):
        if part.turn not in costs:
            texts.append(None)
            continue
        allowed = least[index] + extra.get(index, 0)
        text = part.text if allowed >= full[index] else _shorten(part, allowed, left_out)
        texts.append(text)
        tokens += part.overhead + min(estimate_tokens(text), allowed)
    return Fit(texts, Size(tokens, smallest), left_out)


def _least(part: Part, tokens: int) -> int:
    if part.kind == "words" or tokens <= SHORT_TOKENS:
        return tokens
    if part.kind == "old_result":
        return estimate_tokens(result_note(part.failed))
    return min(tokens, CUT_TOKENS if part.kind == "new_result" else SHORT_TOKENS)


def _divide(room: int, needs: dict[int, int], parts: Sequence[Part], keep_from: int) -> dict[int, int]:
    """How many tokens each part gets beyond its least. `needs` has what each needs in order to be whole."""
    new = {index: need for index, need in needs.items() if parts[index].kind == "new_result"}
    old = {index: need for index, need in needs.items() if index not in new}
    new_need = sum(new.values())
    # If the new results must be cut anyway, a little more of them is worth less than short old results.
    for_old = room - new_need if new_need <= room else int(room * RESERVED_SHARE)
    extra = {}
    for index in sorted(old, reverse=True):
        if old[index] <= for_old:
            extra[index] = old.pop(index)
            for_old -= extra[index]
    # What is left shows the start of the other results that were fetched for the current request.
    current = {index: need for index, need in old.items() if parts[index].turn >= keep_from}
    extra.update(zip(current, share(list(current.values()), for_old), strict=True))
    extra.update(zip(new, share(list(new.values()), room - sum(extra.values())), strict=True))
    return extra


def _shorten(part: Part, tokens: int, left_out: LeftOut) -> str:
    if part.kind == "draft":
        left_out.cut_drafts += 1
        return cut_text(part.text, tokens)
    result = {"tool": part.tool, "turn": part.turn}
    if tokens < CUT_TOKENS:
        left_out.results.append(result)
        return result_note(part.failed)
    left_out.cut_results.append(result)
    return cut_result(part.text, tokens, part.failed)
