"""One-time codes, which reach an identifying tool and no model.

A code is replaced by a marker before its message is stored, and the masker hides the marker as it hides any
personal value. A number that only may be a code is just masked, unless codes must never be stored.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from agents_app.engine.masking import Masker, Redaction

CODE_NOTE = (
    "A one-time code that the customer types is hidden from you behind a placeholder. To have it checked, "
    "pass that placeholder on as the code, at once and exactly as it is written."
)
_MARKER = re.compile(r"\[otp removed #[0-9.]+\]")
#: A number that touches other text, as in "code482913". The masker would not find it again.
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z]|\d[.,:/-])\Z")
_JOINED_AFTER = re.compile(r"[A-Za-z]|[.,:/-]\d")
#: The name of a parameter or a procedure's value that holds a code.
_CODE_NAME = re.compile(
    r"(?:\A|_)(?<!post_)(?<!postal_)(?<!zip_)(?<!sort_)(?:code|t?otp|passcode|tan)\Z", re.I
)


class CodeContext(NamedTuple):
    """What a conversation says about whether its next message holds a code."""

    #: The bank's last message, and the few before it.
    question: str
    earlier: Sequence[str]
    #: Whether the customer may yet need to verify.
    is_needed: bool
    #: Whether a procedure waits for a code, or for something else.
    is_collected: bool
    awaits_other_value: bool
    #: Whether an identifying tool was called for the customer's last message, and whether that failed.
    was_just_checked: bool
    has_just_failed: bool


class FoundCode(NamedTuple):
    start: int
    end: int
    #: Nobody asked for a code or called this one, so it may be another number.
    is_guess: bool

    def is_joined(self, text: str) -> bool:
        before = _JOINED_BEFORE.search(text, max(0, self.start - 2), self.start)
        return bool(before or _JOINED_AFTER.match(text, self.end))


class CodeFinder(Protocol):
    """Finds one-time codes in a customer's messages. `guardrails_app` implements it."""

    #: False if the workspace forbids storing a code anywhere, even until a tool has checked it.
    may_store: bool
    #: The workspace's redaction, except that it leaves codes in a message.
    redaction: Redaction

    def find(self, text: str, context: CodeContext) -> list[FoundCode]:
        """The codes in a message, in order."""

    def hide(self, masker: Masker, value: str) -> None:
        """From now on, `masker` puts a code's placeholder in place of `value`."""


def is_code_name(name: str) -> bool:
    return _CODE_NAME.search(name) is not None


def marker(turn: int, position: int) -> str:
    """What is stored in place of a turn's code. `position` counts from 1."""
    return f"[otp removed #{turn}{f'.{position}' if position > 1 else ''}]"


def has_marker(data: Any) -> bool:
    return bool(_rewritten(data, lambda text: _MARKER.sub("", text)) != data)


def is_marker(value: Any) -> bool:
    return isinstance(value, str) and _MARKER.fullmatch(value) is not None


def plain(code: str) -> str:
    """A code as a tool gets it: "482 913" is "482913", in whatever script its digits were typed."""
    if any(map(str.isalpha, code)):
        return code
    return "".join(str(unicodedata.decimal(char)) for char in code if char.isdecimal())


def with_codes(data: Any, held: Mapping[str, str], placeholders: Mapping[str, Any]) -> Any:
    """`data` with each code in its plain form. `held` has the codes by their markers."""
    typed = {
        value for name, value in placeholders.items() if name.startswith("[OTP_") and isinstance(value, str)
    }

    def restored(text: str) -> str:
        text = plain(text) if text in typed else text
        return _MARKER.sub(lambda found: held.get(found[0], found[0]), text)

    return _rewritten(data, restored)


def without_codes(data: Any, held: Mapping[str, str]) -> Any:
    """`data` with the marker in place of each held code, for a result or an error that repeats one."""
    if not held:
        return data
    markers = {code: name for name, code in held.items()}
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, markers))})(?![^\W_])")
    return _rewritten(data, lambda text: pattern.sub(lambda found: markers[found[0]], text))


def _rewritten(data: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _rewritten(value, rewrite) for key, value in data.items()}
    if isinstance(data, list):
        return [_rewritten(item, rewrite) for item in data]
    if type(data) is int:
        return data if (text := rewrite(str(data))) == str(data) else text
    return rewrite(data) if isinstance(data, str) else data
