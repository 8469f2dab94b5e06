"""Zolva's public names. Importing this loads no Django, and each name is loaded when first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents_app.engine.bus import Bus, Verdict
    from agents_app.engine.channels import (
        ChannelAdapter,
        ChannelError,
        ChannelHub,
        ChannelMessage,
        WebhookChannel,
        register_channel,
        register_identifier,
    )
    from agents_app.engine.config import BLOCKED_MESSAGE, AgentConfig, ConfigError, load_agents
    from agents_app.engine.handover import HandoverBackend, LogBackend, WebhookBackend, register_backend
    from agents_app.engine.inputs import InputError
    from agents_app.engine.orchestrator import CommitError, TurnResult
    from agents_app.engine.plugins import register_hook
    from agents_app.engine.signing import SignatureError, sign_payload, verify_zolva_signature
    from agents_app.engine.tickets import Ticket
    from agents_app.engine.tools import ToolContext, ToolContractError, ToolRegistry, tool
    from audit_app.engine.log import AuditLog
    from audit_app.engine.scorecard import scorecard
    from audit_app.engine.steps import Step
    from audit_app.engine.stores import AuditStore, InMemoryAuditStore
    from evals_app.engine import EvalReport, EvalRunner, SyntheticRunner
    from feedback_app.engine import FeedbackQueue
    from guardrails_app.engine import Finding, Guardrails, Rule, Subject
    from guardrails_app.engine.redaction import Redactor, register_recogniser
    from zolva.app import AgentApp

_NAMES_BY_MODULE = {
    "agents_app.engine.bus": "Bus Verdict",
    "agents_app.engine.channels": (
        "ChannelAdapter ChannelError ChannelHub ChannelMessage WebhookChannel "
        "register_channel register_identifier"
    ),
    "agents_app.engine.config": "BLOCKED_MESSAGE AgentConfig ConfigError load_agents",
    "agents_app.engine.handover": "HandoverBackend LogBackend WebhookBackend register_backend",
    "agents_app.engine.inputs": "InputError",
    "agents_app.engine.orchestrator": "CommitError TurnResult",
    "agents_app.engine.plugins": "register_hook",
    "agents_app.engine.signing": "SignatureError sign_payload verify_zolva_signature",
    "agents_app.engine.tickets": "Ticket",
    "agents_app.engine.tools": "ToolContext ToolContractError ToolRegistry tool",
    "audit_app.engine.log": "AuditLog",
    "audit_app.engine.scorecard": "scorecard",
    "audit_app.engine.steps": "Step",
    "audit_app.engine.stores": "AuditStore InMemoryAuditStore",
    "evals_app.engine": "EvalReport EvalRunner SyntheticRunner",
    "feedback_app.engine": "FeedbackQueue",
    "guardrails_app.engine": "Finding Guardrails Rule Subject",
    "guardrails_app.engine.redaction": "Redactor register_recogniser",
    "zolva.app": "AgentApp",
}

__all__ = [
    "BLOCKED_MESSAGE",
    "AgentApp",
    "AgentConfig",
    "AuditLog",
    "AuditStore",
    "Bus",
    "ChannelAdapter",
    "ChannelError",
    "ChannelHub",
    "ChannelMessage",
    "CommitError",
    "ConfigError",
    "EvalReport",
    "EvalRunner",
    "FeedbackQueue",
    "Finding",
    "Guardrails",
    "HandoverBackend",
    "InMemoryAuditStore",
    "InputError",
    "LogBackend",
    "Redactor",
    "Rule",
    "SignatureError",
    "Step",
    "Subject",
    "SyntheticRunner",
    "Ticket",
    "ToolContext",
    "ToolContractError",
    "ToolRegistry",
    "TurnResult",
    "Verdict",
    "WebhookBackend",
    "WebhookChannel",
    "load_agents",
    "register_backend",
    "register_channel",
    "register_hook",
    "register_identifier",
    "register_recogniser",
    "scorecard",
    "sign_payload",
    "tool",
    "verify_zolva_signature",
]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names.split():
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'zolva' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
