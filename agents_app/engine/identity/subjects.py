"""The names under which failed attempts are counted across conversations.

A failure names its subject, such as a phone number, but a success may name only the customer. So a failure
is also counted under the argument that held its subject, and a success is checked against its arguments.
"""

import json
import unicodedata
from collections.abc import Mapping
from typing import Any

from agents_app.engine.identity.claims import Identified


def subject_key(subject: str) -> str:
    return f"subject:{_normalised(subject)}"


def keys_of_failure(subject: str | None, args: Mapping[str, Any]) -> list[str]:
    if subject is None or not _normalised(subject):
        return []
    argument = _argument_keys(args).get(_normalised(subject))
    return [subject_key(subject), *filter(None, [argument])]


def keys_of_success(claim: Identified, args: Mapping[str, Any]) -> list[str]:
    named = filter(None, [claim.customer_ref, claim.subject])
    return [*map(subject_key, named), *_argument_keys(args).values()]


def _argument_keys(args: Mapping[str, Any]) -> dict[str, str]:
    """A key for each value, made of it and of every parameter that holds it.

    Without the parameters, giving "sms" as a phone number would lock out all who choose the method "sms".
    """
    holders: dict[str, list[str]] = {}
    for name, value in _scalars(args):
        holders.setdefault(_normalised(str(value)), []).append(name)
    return {value: f"argument:{json.dumps(sorted(names))}:{value}" for value, names in holders.items()}


def _scalars(args: Mapping[str, Any], prefix: str = "") -> list[tuple[str, str | int]]:
    found: list[tuple[str, str | int]] = []
    for name, value in args.items():
        if isinstance(value, Mapping):
            found += _scalars(value, f"{prefix}{name}.")
        elif isinstance(value, str | int):
            found.append((f"{prefix}{name}", value))
    return found


def _normalised(text: str) -> str:
    """Only letters and digits count, so that a space or a capital does not buy three more attempts."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(str(unicodedata.decimal(char, char)) for char in folded if char.isalnum())
