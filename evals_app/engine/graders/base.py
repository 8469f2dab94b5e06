"""What a grader is given, and what it gives back."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any

from evals_app.engine.conversation import RehearsedConversation
from evals_app.engine.model_calls import Model
from evals_app.engine.results import Status
from evals_app.engine.schema import Strictness


@dataclass(frozen=True, slots=True)
class GraderInput:
    """A conversation that has ended, and what was expected of it."""

    conversation: RehearsedConversation
    expect: str
    expect_args: dict[str, Any] = field(default_factory=dict)
    judge: Model | None = None
    strictness: Strictness = "strict"
    rubric: str = ""


@dataclass(frozen=True, slots=True)
class Grade:
    status: Status
    #: Why it did not pass, in a sentence or two.
    reason: str = ""
    judge_output: str = ""


PASSED = Grade("passed")
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def normalised(text: str) -> str:
    """Text without the differences that a reader overlooks: kinds of spacing, quotes and composed letters."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_QUOTES).split())
