"""Counts customers' messages that were refused. They leave no turn or audit row from which to count them."""

import re

from prometheus_client import Counter

#: The site adds this to the registry that it serves at /metrics.
REFUSED_MESSAGES = Counter(
    "zolva_messages_refused", "Messages answered with an error.", ["source", "code"], registry=None
)

_SOURCES = {"api": re.compile(r"/api/v1/agents/[^/]+/messages"), "channel": re.compile(r"/channels/.+")}


def count(source: str, code: str) -> None:
    """Count one refused message, by where it came from and the code of the error."""
    REFUSED_MESSAGES.labels(source, code).inc()


def count_request(path: str, code: str) -> None:
    """Count a refused request, if its route is one that takes customers' messages."""
    for source, pattern in _SOURCES.items():
        if pattern.fullmatch(path):
            count(source, code)
