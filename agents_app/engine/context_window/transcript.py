"""A conversation as lines of text for a judge, fitted to a budget."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from agents_app.engine.bridge.types import ContextOverflow, Message
from agents_app.engine.context_window.fitting import Part, Size, fit, request_turn
from agents_app.engine.context_window.tokens import estimate_tokens
from agents_app.engine.context_window.window import ContextWindow
from agents_app.engine.masking import Masker
from agents_app.engine.offload import offload
from agents_app.engine.prompting import transcript_lines

T = TypeVar("T")

_TURNS_LEFT_OUT = "(Earlier messages are left out.)"


@dataclass(frozen=True, slots=True)
class Transcript:
    """Masked lines. Each is a label, which is never cut, and a part."""

    lines: Sequence[tuple[str, Part]]
    #: Turns from this one on are never left out.
    keep_from: int = 0

    @classmethod
    def of(cls, history: Sequence[Message], masker: Masker) -> "Transcript":
        lines = []
        for entry, label, text in transcript_lines(history, masker):
            part = Part(text, turn=entry.turn, failed=entry.is_error)
            if entry.role == "tool":
                part.kind = "new_result" if entry.turn == history[-1].turn else "old_result"
            lines.append((label, part))
        return cls(lines, request_turn(history))

    def whole(self) -> str:
        return "\n".join(label + part.text for label, part in self.lines)

    async def ask(self, send: Callable[[str], Awaitable[T]], window: ContextWindow, rest: Sequence[str]) -> T:
        """Give `send` the text, which it must fence, and a shorter text after each overflow.

        `rest` is everything else in the request. It counts against the budget, and is never cut.
        Raises `ContextOverflow` if nothing fits.
        """
        whole = self.whole()
        measure = partial(offload, partial(self._fitted, window, rest), size=len(whole))
        while True:
            text, size = (whole, None) if window.budget is None else await measure()
            if size:
                window.check(size)
            try:
                return await send(text)
            except ContextOverflow:
                if not window.shrink(size or (await measure())[1]):
                    raise

    def _fitted(self, window: ContextWindow, rest: Sequence[str]) -> tuple[str, Size]:
        parts = [replace(part, overhead=estimate_tokens(f"{label}\n")) for label, part in self.lines]
        fixed = sum(map(estimate_tokens, (*rest, _TURNS_LEFT_OUT)))
        result = fit(parts, window.budget, fixed=fixed, keep_from=self.keep_from)
        shown = [_TURNS_LEFT_OUT] if result.left_out.turns else []
        for (label, _), text in zip(self.lines, result.texts, strict=True):
            if text is not None:
                shown.append(label + text)
        return "\n".join(shown), result.size
