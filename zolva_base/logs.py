"""Log formatters. A line names the turn that it belongs to, and never quotes a customer or a secret."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

#: The turn that this task is running.
turn_id: ContextVar[str] = ContextVar("turn_id", default="")

# These libraries put URLs, which hold session ids and tokens, and exceptions' messages in their log lines.
_LOGGERS_THAT_QUOTE_INPUT = (
    "django.request",
    "django.security",
    "daphne",
    "asyncio",
    "twisted",
    "psycopg",
    "mozilla",
)


def fields(record: logging.LogRecord) -> dict[str, Any]:
    """The parts of a record that are safe to log. Add non-personal ones with `extra={"facts": {...}}`."""
    line = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _safe_message(record),
    }
    if turn := turn_id.get():
        line["turn_id"] = turn
    error = record.exc_info[1] if record.exc_info else None
    if error is not None:
        line |= {"error": type(error).__name__, "stack": _stack_without_messages(error)}
    return line | getattr(record, "facts", {})


def _safe_message(record: logging.LogRecord) -> str:
    if not record.name.startswith(_LOGGERS_THAT_QUOTE_INPUT):
        return record.getMessage()
    if request := getattr(record, "request", None):
        match = getattr(request, "resolver_match", None)
        route = f"/{match.route}" if match else "a request"
        return f"Answered {getattr(record, 'status_code', 'an error')} to {route}"
    # Keep only the fixed start of the message's template, with its arguments left out.
    first_line = str(record.msg).partition("\n")[0]
    start = first_line.partition("(")[0]
    return start.replace("%s", "…").replace("%r", "…").strip()


def _stack_without_messages(error: BaseException) -> str:
    """Where the error and its causes were raised. It omits their messages, which may quote a customer."""
    parts = []
    current: traceback.TracebackException | None = traceback.TracebackException.from_exception(error)
    while current is not None:
        frames = (f"  {frame.filename}:{frame.lineno} in {frame.name}" for frame in current.stack)
        type_name = getattr(current, "exc_type_str", None) or current.exc_type.__name__
        parts.append("\n".join([type_name, *frames]))
        context = None if current.__suppress_context__ else current.__context__
        current = current.__cause__ or context
    return "\nafter ".join(parts)


def log_twisted_crash(event: dict[str, Any]) -> None:
    """Log Twisted's critical errors. Daphne discards its log, so a connection would drop with no trace."""
    failure = event.get("log_failure")
    if failure and event["log_level"].name == "critical":
        logging.getLogger(__name__).error("An error in the server's network code", exc_info=failure.value)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(fields(record), default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = fields(record)
        head = " ".join(line.pop(name) for name in ("time", "level", "logger", "message"))
        stack = line.pop("stack", "")
        facts = [f"{name}={value}" for name, value in line.items()]
        text = " ".join([head, *facts])
        return f"{text}\n{stack}" if stack else text
