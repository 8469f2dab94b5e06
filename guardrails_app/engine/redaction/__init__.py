"""Finds personal values in text and JSON data, and keeps them from model providers."""

from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.redaction.recognisers import Recogniser, register_recogniser
from guardrails_app.engine.redaction.redactor import Redactor
from guardrails_app.engine.redaction.spans import DEFAULT_KINDS, KINDS, Span

__all__ = [
    "DEFAULT_KINDS",
    "KINDS",
    "Recogniser",
    "RedactionConfig",
    "Redactor",
    "Span",
    "register_recogniser",
]
