"""Checks on what a caller passes to a turn, made before anything is stored."""

import re
from typing import Any

from agents_app.engine.languages.tags import check_tag, essential_tag
from agents_app.engine.limits import Limits, setting_name
from agents_app.engine.timezones import zone_names

ID_CHARS = 200
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class InputError(ValueError):
    """The request is not valid. The message says why."""


class UnknownAgent(InputError):
    """No agent has that name."""


class UnknownSession(InputError):
    """No conversation has that `session_id`."""


class WrongCustomer(InputError):
    """The conversation already has a different `customer_ref`."""

    def __init__(self) -> None:
        super().__init__("This conversation belongs to another customer. Use a new session_id.")


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which PostgreSQL and UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def storable_data(data: Any) -> Any:
    if isinstance(data, str):
        return storable(data)
    if isinstance(data, dict):
        return {storable_data(key): storable_data(value) for key, value in data.items()}
    if isinstance(data, list):
        return [storable_data(item) for item in data]
    return data


def check_id(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{name} must be a string that is not empty.")
    if len(value) > ID_CHARS:
        raise InputError(f"{name} is longer than {ID_CHARS} characters.")
    if not value.isprintable():
        raise InputError(f"{name} holds a control or invisible character.")
    return value


def check_text(text: object, limits: Limits, name: str = "text") -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{name} must be a string that is not empty.")
    if len(text) > limits.message_chars:
        limit = f"{limits.message_chars:,} characters ({setting_name('message_chars')})"
        raise InputError(f"{name} is longer than the limit of {limit}.")
    return storable(text)


def check_language(tag: object) -> str | None:
    """The language that a message carries, in its usual spelling. None if it carries none."""
    if tag is None:
        return None
    try:
        return essential_tag(check_tag(tag if isinstance(tag, str) else ""))
    except ValueError as error:
        raise InputError(f"language {error}") from None


def check_timezone(name: object) -> str:
    if not isinstance(name, str) or name not in zone_names():
        raise InputError("timezone must be an IANA name such as Asia/Kolkata or Europe/London.")
    return name
