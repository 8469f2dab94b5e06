"""The levels of assurance: how sure the bank is of who the customer is."""

from typing import Literal, cast, get_args

from agents_app.engine.inputs import InputError
from audit_app.engine.steps import Step

#: From the lowest to the highest.
Assurance = Literal["basic", "strong"]
LEVELS: tuple[Assurance, ...] = get_args(Assurance)
#: Who vouches for a conversation's customer. A sender's `address` names a customer, and verifies nobody.
IdentifiedBy = Literal["bank", "tool", "address"]
#: The `assurance` of a `tool_call` step whose customer is named, but not verified.
NOT_VERIFIED = "none"


def reaches(level: Assurance | None, needed: Assurance) -> bool:
    return level is not None and LEVELS.index(level) >= LEVELS.index(needed)


def check_assurance(level: object, customer_ref: object) -> Assurance | None:
    """The level that a message carries. A `customer_ref` that comes with no level is `basic`."""
    if level is None:
        return None if customer_ref is None else "basic"
    if level not in LEVELS:
        raise InputError("assurance must be basic or strong.")
    if customer_ref is None:
        raise InputError("assurance needs a customer_ref in the same request.")
    return level


def as_call_data(level: Assurance | None, customer_ref: str | None) -> dict[str, str]:
    """What a `tool_call` step records of the level. Usually the step's `customer_ref` says it all."""
    implied = "basic" if customer_ref else None
    return {} if level == implied else {"assurance": level or NOT_VERIFIED}


def assurance_of(call: Step) -> Assurance | None:
    """The level at which a `tool_call` step was made."""
    level = call.data.get("assurance", "basic" if call.customer_ref else None)
    return cast(Assurance, level) if level in LEVELS else None
