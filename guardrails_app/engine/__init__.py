"""Policies and their rules. Nothing in this package imports Django."""

from guardrails_app.engine.ask_for_person import AskForPerson
from guardrails_app.engine.codes import describe_code
from guardrails_app.engine.contacts import Cap, Contact, ContactLedger, MemoryLedger, SqliteLedger
from guardrails_app.engine.guardrails import Guardrails
from guardrails_app.engine.outreach import OutreachGate
from guardrails_app.engine.policy import Policy, load_policy, policy_json_schema
from guardrails_app.engine.rule import Finding, Rule, Subject, ToolName, registered_rules
from guardrails_app.engine.text import Phrase

__all__ = [
    "AskForPerson",
    "Cap",
    "Contact",
    "ContactLedger",
    "Finding",
    "Guardrails",
    "MemoryLedger",
    "OutreachGate",
    "Phrase",
    "Policy",
    "Rule",
    "SqliteLedger",
    "Subject",
    "ToolName",
    "describe_code",
    "load_policy",
    "policy_json_schema",
    "registered_rules",
]
