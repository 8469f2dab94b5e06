"""The runtime's limits. Each is a setting: `message_chars` is `ZOLVA_LIMIT_MESSAGE_CHARS`."""

import math
import os
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, slots=True)
class Limits:
    body_bytes: int = 1_000_000
    body_seconds: float = 30
    idle_seconds: float = 75
    connections: int = 10_000
    message_chars: int = 16_000
    reply_chars: int = 32_000
    tool_result_bytes: int = 256 * 1024
    tool_seconds: float = 30
    tool_threads: int = 64
    model_calls: int = 10
    calls_per_reply: int = 20
    turn_seconds: float = 120
    history_turns: int = 30
    history_chars: int = 100_000
    waiting_messages: int = 20
    repeated_messages: int = 5
    message_burst: int = 30
    turns_in_flight: int = 4000

    @classmethod
    def from_env(cls) -> "Limits":
        values: dict[str, Any] = {}
        for limit in fields(cls):
            name = setting_name(limit.name)
            if raw := os.environ.get(name):
                try:
                    value = int(raw) if limit.type is int else float(raw)
                except ValueError:
                    value = 0
                if not 0 < value < math.inf:
                    raise ValueError(f"{name} must be a number above zero, not {raw!r}.")
                values[limit.name] = value
        return cls(**values)


def setting_name(limit: str) -> str:
    return f"ZOLVA_LIMIT_{limit.upper()}"
