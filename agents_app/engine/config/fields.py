"""The building blocks of every config file's schema."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

REFERENCE = re.compile(r"\$\{ENV:([A-Za-z_][A-Za-z0-9_]*)\}")


def has_reference(text: str) -> bool:
    return REFERENCE.search(text) is not None


class Section(BaseModel):
    """Base of everything read from a config file: an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


@dataclass(frozen=True, slots=True)
class Origin:
    """The file that a section came from, and the line of each variable in it. Equality ignores both."""

    file: str = field(default="", compare=False)
    lines: dict[str, int] = field(default_factory=dict, compare=False)


class EnvSection(Section):
    """Settings for reaching another system. Any of them may use `${ENV:VAR}`."""

    _origin: Origin = PrivateAttr(default_factory=Origin)


class _NotSecret:
    """`Annotated[T, NOT_SECRET]`: the field holds names or prose, so the checks on secrets skip it."""


NOT_SECRET = _NotSecret()


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty.")
    return text


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number.")
    return value


def _web_address(url: str) -> str:
    if has_reference(url):
        return url  # checked again once resolved
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise ValueError("must be a URL that begins with https:// or http:// and has no spaces.")
    return url


def matching(pattern: str, complaint: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(complaint)
        return text

    return AfterValidator(check)


Text = Annotated[str, AfterValidator(_not_blank)]
Url = Annotated[str, AfterValidator(_web_address)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_boolean)]
Count = Annotated[int, BeforeValidator(_not_boolean)]
HeaderName = Annotated[str, matching(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", "is not a valid name for a header.")]
HeaderValue = Annotated[str, matching(r"[ -~]*", "must be one line of ASCII text.")]
