"""Two checks: config files hold no secrets, and text for a customer or a model holds no `${ENV:VAR}`."""

import re
from collections.abc import Iterator
from typing import Any

from agents_app.engine.config.fields import REFERENCE
from agents_app.engine.config.nodes import KeyPath, children
from agents_app.engine.config.shapes import Shape

_SECRET_KEY = re.compile("key|secret|token|password|authorization|cookie", re.IGNORECASE)
#: Keys that contain "token" but are not secrets: they count a model's tokens.
_TOKEN_COUNTS = {
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "budget_tokens",
    "context_tokens",
}
_ONLY_REFERENCE = re.compile(rf"(?:(?:Bearer|Basic|Token) )?{REFERENCE.pattern}")
_LIKE_REFERENCE = re.compile(r"\$\{|[${]ENV:", re.IGNORECASE)
_MEANT_AS_REFERENCE = re.compile(r"\$\{\s*ENV\b", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*+:([^/\s]+)@")
_URL_PARAMETER = re.compile(r"[?&]([\w.-]++)=([^&#\s]+)")


def is_secret_key(key: str | int) -> bool:
    return isinstance(key, str) and key not in _TOKEN_COUNTS and _SECRET_KEY.search(key) is not None


def secret_problems(value: Any, shape: Shape, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Each place at or below `path` that breaks a rule. No message repeats the value."""
    if shape.verbatim or value is None:
        return
    is_section = bool(shape.keys)  # A section's name, such as `turkey-sms`, may happen to contain "key".
    if path and is_secret_key(path[-1]) and not is_section:
        if not (isinstance(value, str) and _ONLY_REFERENCE.fullmatch(value)):
            variable = re.sub(r"[^A-Z0-9]+", "_", str(path[-1]).upper())[:60]
            yield path, f'must come from the environment, not from a file. Write "${{ENV:{variable}}}".'
    elif isinstance(value, dict | list):
        for part, member in children(value):
            yield from secret_problems(member, shape.child(part), (*path, part))
    elif isinstance(value, str) and (message := _text_problem(value, shape.takes_env)):
        yield path, message


def _text_problem(text: str, takes_env: bool) -> str | None:
    if not takes_env and _MEANT_AS_REFERENCE.search(text):
        return "cannot use ${ENV:...}: it is expanded only in settings that reach another system."
    # NUL is never in a file, so it can stand for each well-formed reference.
    rest = REFERENCE.sub("\0", text)
    if takes_env and _LIKE_REFERENCE.search(rest):
        return 'has a malformed reference. Write "${ENV:NAME}", with letters, digits and _ in the name.'
    if "://" in rest:
        secrets = _URL_PASSWORD.findall(rest)
        if takes_env:
            secrets += [value for name, value in _URL_PARAMETER.findall(rest) if is_secret_key(name)]
        if any(secret != "\0" for secret in secrets):  # nosec B105
            return 'is a URL with a password or key in it. Take the URL, or that part, from "${ENV:NAME}".'
    return None
