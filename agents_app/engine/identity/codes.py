"""One-time codes, which reach an identifying tool and no model.

The masker hides a code as it hides any personal value. If codes must not be stored, the code is first
replaced by a marker, and the marker is what the masker hides. The code then exists only in the turn's memory.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from agents_app.engine.masking import Masker, Redaction

CODE_NOTE = (
    "A one-time code that the customer types is hidden from you behind a placeholder. To have it checked, "
    "pass that placeholder on as the code, at once and exactly as it is written."
)
_MARKER = re.compile(r"\[otp removed #[0-9.]+\]")
_GROUPED_DIGITS = re.compile(r"[\d\s-]+")
#: The name of a parameter or a procedure's value that holds a code.
_CODE_NAME = re.compile(
    r"(?:\A|_)(?<!post_)(?<!postal_)(?<!zip_)(?<!sort_)(?:code|t?otp|passcode|tan)\Z", re.I
)


class CodeFinder(Protocol):
    """Finds one-time codes in a customer's messages. `guardrails_app` implements it."""

    #: Whether a code may stay in the stored message.
    may_store: bool
    #: The workspace's redaction, except that it leaves codes in a message.
    redaction: Redaction

    def find(self, text: str, question: str, *, is_asked: bool, is_possible: bool) -> list[tuple[int, int]]:
        """The start and end of each code, in order. `question` is the bank's last message.

        `is_asked`: a procedure waits for a code. `is_possible`: the customer may yet need to verify.
        """

    def hide(self, masker: Masker, value: str) -> None:
        """From now on, `masker` puts a code's placeholder in place of `value`."""


def is_code_name(name: str) -> bool:
    return _CODE_NAME.search(name) is not None


def marker(turn: int, position: int) -> str:
    """What is stored in place of a turn's code. `position` counts from 1."""
    return f"[otp removed #{turn}{f'.{position}' if position > 1 else ''}]"


def has_marker(data: Any) -> bool:
    return bool(_rewritten(data, lambda text: _MARKER.sub("", text)) != data)


def plain(code: str) -> str:
    """A code as a tool gets it: "482 913" is "482913", in whatever script its digits were typed."""
    if not _GROUPED_DIGITS.fullmatch(code):
        return code
    return "".join(str(unicodedata.decimal(char)) for char in code if char.isdecimal())


def with_codes(data: Any, held: Mapping[str, str], placeholders: Mapping[str, Any]) -> Any:
    """`data` with each code in its plain form. `held` has this turn's codes, by their markers."""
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
