"""A clock that can be set back, so that the real runtime can produce two weeks of history in seconds."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from unittest.mock import patch

#: The product gets the time of day only from these modules. Only the demo shifts it, by patching them.
_MODULES_THAT_READ_THE_TIME = ("django.utils.timezone", "audit_app.engine.steps")


@contextmanager
def set_back() -> Iterator[Callable[[datetime], None]]:
    """Yield a function that sets the clock to a moment, from which it keeps running."""
    shift = timedelta()

    class Shifted(datetime):
        @classmethod
        def now(cls, tz: tzinfo | None = None) -> Any:
            return datetime.now(tz) + shift

    def move_to(moment: datetime) -> None:
        nonlocal shift
        wanted = moment - datetime.now(UTC)
        shift = max(shift, wanted) if shift else wanted  # Once set, it never runs backwards.

    with ExitStack() as stack:
        for module in _MODULES_THAT_READ_THE_TIME:
            stack.enter_context(patch(f"{module}.datetime", Shifted))
        yield move_to
