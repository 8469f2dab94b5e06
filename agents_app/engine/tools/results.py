"""Recognises the results that say that a call did not do its work."""

import re
from typing import Any

#: What stands as the result of a call that waits for staff, and of one that waits for the customer.
AWAITING_STAFF = {"status": "Not run yet: it waits for a colleague's approval. Do not repeat it."}
AWAITING_CUSTOMER = {"status": "Not run yet: the bank is asking the customer to confirm it."}

_SUCCESS_KEYS = ("ok", "success", "successful", "succeeded", "done", "result")
_ERROR_KEYS = ("error", "errors", "failed")
_STATUS_KEYS = ("status", "outcome", "result")
_FAILURE = re.compile(
    r"\s{0,8}(?:false|error|fail(?:ed|ure)?|unsuccessful|denied|declined|rejected|refused|not[ _]found)"
    r"(?![a-z0-9])",
    re.IGNORECASE,
)


def _is_failure(value: Any) -> bool:
    return value is False or (isinstance(value, str) and _FAILURE.match(value) is not None)


def reports_failure(result: Any) -> bool:
    """True for results such as `false`, `{"ok": false}`, `{"error": "..."}` and `{"status": "failed"}`."""
    if not isinstance(result, dict):
        return _is_failure(result)
    has_error = any(result.get(key) for key in _ERROR_KEYS)
    return has_error or any(_is_failure(result.get(key)) for key in (*_SUCCESS_KEYS, *_STATUS_KEYS))
