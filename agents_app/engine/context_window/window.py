"""The budget for a request to a model. It is lowered when the provider refuses the request as too long."""

from collections.abc import Callable
from datetime import datetime, timedelta

from agents_app.engine.bridge.types import ContextOverflow
from agents_app.engine.context_window.fitting import Size
from agents_app.engine.state import ConversationState, LearnedBudget

#: For each further try: how much is kept of what could have been left out of the last one.
KEPT_SHARES = (0.5, 0.5, 0.4, 0.25, 0.0)
#: A conversation on a channel may last for years, and the model's server may be given a larger window.
LEARNED_FOR = timedelta(days=1)


class ContextWindow:
    """One request and its further tries. `limit` is the model's `request_tokens`, if its config sets one."""

    def __init__(self, model: str, limit: int | None) -> None:
        self._model = model
        self._limit = limit
        #: The estimated tokens that the next try may take. None if no limit is known.
        self.budget = limit
        self.overflows = 0

    def recall(self, state: ConversationState, clock: Callable[[], datetime]) -> None:
        """Start from the budget that worked after an earlier overflow in this conversation."""
        learned = state.learned_budgets.get(self._model)
        if learned and clock() - learned.at < LEARNED_FOR:
            self.budget = min(learned.tokens, self._limit or learned.tokens)

    def check(self, request: Size) -> None:
        """Refuse a request that is over the config's limit, since some servers would silently cut it."""
        if self._limit and request.least > self._limit:
            raise ContextOverflow(
                f"The shortest possible request takes about {request.least:,} tokens, and the "
                f"`context_tokens` of {self._model} leaves room for {self._limit:,}."
            )

    def shrink(self, refused: Size) -> bool:
        """Lower the budget after an overflow. False if no shorter request can be made."""
        spare = refused.tokens - refused.least
        if spare <= 0 or self.overflows == len(KEPT_SHARES):
            return False
        self.budget = refused.least + int(spare * KEPT_SHARES[self.overflows])
        self.overflows += 1
        return True

    def remember(self, state: ConversationState, clock: Callable[[], datetime]) -> None:
        """Call this once the provider has accepted a request."""
        if self.overflows and self.budget:
            state.learned_budgets[self._model] = LearnedBudget(tokens=self.budget, at=clock())
