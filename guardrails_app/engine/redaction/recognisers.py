"""The hook for a bank's own named-entity recogniser."""

import re
from collections.abc import Callable, Iterable, Iterator

from guardrails_app.engine.redaction.spans import KIND_NAME, LITERAL, Span

#: Given a text, yields `(start, end, kind)` for each personal value in it.
Recogniser = Callable[[str], Iterable[tuple[int, int, str]]]

REGISTERED: dict[str, Recogniser] = {}


def register_recogniser(name: str, recogniser: Recogniser) -> None:
    """Let a redaction file list `name` under `recognisers`. Registering a name again replaces it.

    `recogniser(text)` yields `(start, end, kind)` for each personal value.
    """
    if not callable(recogniser):
        raise TypeError(f'The recogniser "{name}" must be a function of the text.')
    REGISTERED[name] = recogniser


def recognise(name: str, recogniser: Recogniser, text: str) -> Iterator[Span]:
    """Run a recogniser. An invalid result raises, because skipping it would send the value to a provider."""
    for start, end, kind in recogniser(text):
        if not 0 <= start < end <= len(text):
            raise ValueError(
                f'The recogniser "{name}" gave {start} to {end} in a text of length {len(text)}.'
            )
        if not re.fullmatch(KIND_NAME, kind) or kind.lower() == LITERAL:
            raise ValueError(f'The recogniser "{name}" gave a kind that is not a name such as "person".')
        yield Span(start, end, kind.lower())
