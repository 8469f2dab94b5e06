"""The shape of a redaction file."""

import re
from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from agents_app.engine.config import NOT_SECRET, Section, did_you_mean
from guardrails_app.engine.redaction.patterns import CustomPattern
from guardrails_app.engine.redaction.recognisers import REGISTERED
from guardrails_app.engine.redaction.spans import DEFAULT_KINDS, KIND_NAME, KINDS, LITERAL, NEWER_KINDS

DEFAULT_REGIONS = ("IN", "US", "GB")


def _one_of(name: str, choices: Collection[str], what: str) -> str:
    if name not in choices:
        hint = did_you_mean(name, choices) or f" Choose from: {', '.join(choices)}."
        raise ValueError(f'"{name}" is not {what}.{hint}')
    return name


def _builtin(name: str) -> str:
    return _one_of(name, KINDS, "a built-in kind")


def _builtin_or_custom(name: str, info: ValidationInfo) -> str:
    if "custom" not in info.data:  # `custom` failed validation, so its names are not known.
        return name
    return _one_of(name, [*KINDS, *info.data["custom"]], "a built-in or custom kind")


def _custom_name(name: str) -> str:
    if not re.fullmatch(KIND_NAME, name) or name.lower() == LITERAL:
        raise ValueError(
            f'"{name}" cannot name a pattern. Use up to 64 letters, digits and underscores, '
            f'starting with a letter; "{LITERAL}" is reserved.'
        )
    return name


def _pattern(source: str) -> str:
    CustomPattern(source)
    return source


def _recogniser(name: str) -> str:
    if name not in REGISTERED:
        hint = did_you_mean(name, REGISTERED) or " A plugin must call register_recogniser first."
        raise ValueError(f'No recogniser is registered as "{name}".{hint}')
    return name


def _region(code: str) -> str:
    import phonenumbers  # slow to load

    if code.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError(f'"{code}" is not a country code. Use two letters as in ISO 3166, such as GB or IN.')
    return code.upper()


class RedactionConfig(Section):
    """Which personal values are kept from model providers, and which are never stored."""

    builtin: list[Annotated[str, AfterValidator(_builtin), Field(json_schema_extra={"enum": [*KINDS]})]] = (
        Field(
            default_factory=lambda: [*DEFAULT_KINDS],
            title="Hidden from models",
            description="The built-in kinds to mask. Default: all but names, addresses and dates of birth.",
        )
    )
    custom: Annotated[
        dict[Annotated[str, AfterValidator(_custom_name)], Annotated[str, AfterValidator(_pattern)]],
        NOT_SECRET,
    ] = Field(
        default_factory=dict,
        title="Your own kinds",
        description=r"A name and an RE2 pattern for each, as in “loan_ref: LN-\d{6}”.",
    )
    never_store: list[Annotated[str, AfterValidator(_builtin_or_custom)]] = Field(
        default_factory=list,
        title="Never stored",
        description="Kinds removed for good on arrival, before anything is written.",
    )
    recognisers: list[Annotated[str, AfterValidator(_recogniser)]] = Field(
        default_factory=list, description="Named-entity recognisers that plugins have registered."
    )
    regions: list[Annotated[str, AfterValidator(_region)]] = Field(
        default_factory=lambda: [*DEFAULT_REGIONS],
        title="Countries",
        description="Countries whose phone numbers are masked even with no country code or context word.",
    )

    def replaced(self) -> frozenset[str]:
        """The built-in kinds that are off because a custom kind has their name."""
        return NEWER_KINDS.intersection(name.lower() for name in self.custom)
