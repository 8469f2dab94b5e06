"""Everything a member of staff can be allowed to do. `zolva_site.roles` says which role holds which."""

from enum import StrEnum


class Perm(StrEnum):
    """In a template, `Perm.VIEW_DESK` is `perms.zolva.view_desk`."""

    VIEW_OVERVIEW = "zolva.view_overview"  # every role; also for things like changing one's own password
    VIEW_DESK = "zolva.view_desk"
    WORK_DESK = "zolva.work_desk"
    VIEW_CONVERSATIONS = "zolva.view_conversations"
    FLAG_CONVERSATIONS = "zolva.flag_conversations"
    LIFT_OPT_OUTS = "zolva.lift_opt_outs"
    DEMO_CHAT = "zolva.demo_chat"
    VIEW_KNOWLEDGE = "zolva.view_knowledge"  # the live articles, whatever their audience
    VIEW_CONFIG = "zolva.view_config"
    EDIT_CONFIG = "zolva.edit_config"
    APPROVE_CONFIG = "zolva.approve_config"
    PAUSE_AGENTS = "zolva.pause_agents"
    OVERRIDE_GATE = "zolva.override_gate"
    CHANGE_CONNECTIONS = "zolva.change_connections"  # secrets and the URLs they are sent to
    VIEW_EVALS = "zolva.view_evals"
    RUN_EVALS = "zolva.run_evals"
    VIEW_FAILURES = "zolva.view_failures"
    TRIAGE_FAILURES = "zolva.triage_failures"
    EXPORT_DATASET = "zolva.export_dataset"
    VIEW_SCORECARD = "zolva.view_scorecard"
    VIEW_AUDIT = "zolva.view_audit"
    VERIFY_AUDIT = "zolva.verify_audit"
    EXPORT_EVIDENCE = "zolva.export_evidence"
    ERASE_CUSTOMERS = "zolva.erase_customers"
    MANAGE_HOLDS = "zolva.manage_holds"
    ACKNOWLEDGE_BREAK = "zolva.acknowledge_break"
    MANAGE_SETTINGS = "zolva.manage_settings"


class Scope(StrEnum):
    """What an API key may call."""

    CHAT = "chat"
    DESK = "desk"
    READ = "read"
    PRIVACY = "privacy"
