"""Tells the metrics of each customer's message that was refused, since none leaves a turn or an audit row."""

import re
from collections.abc import Callable

_SOURCES = {"api": re.compile(r"/api/v1/agents/[^/]+/messages"), "channel": re.compile(r"/channels/.+")}

#: Each is called with where the message came from, and the code of its refusal.
observers: list[Callable[[str, str], object]] = []


def note(source: str, code: str) -> None:
    for observe in observers:
        observe(source, code)


def note_request(path: str, code: str) -> None:
    """Note a refused request, if its route takes messages."""
    for source, pattern in _SOURCES.items():
        if pattern.fullmatch(path):
            note(source, code)
