"""The four roles, and what each may do."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm


class Role(models.TextChoices):
    """In order of precedence, for a person whose directory groups name several."""

    ADMIN = "admin", _("Admin")
    COMPLIANCE = "compliance", _("Compliance")
    SUPPORT = "support", _("Support")
    AUDITOR = "auditor", _("Auditor")


_EVERYONE = {Perm.VIEW_OVERVIEW, Perm.VIEW_CONVERSATIONS, Perm.VIEW_KNOWLEDGE}
_SUPPORT = _EVERYONE | {Perm.VIEW_DESK, Perm.WORK_DESK, Perm.FLAG_CONVERSATIONS, Perm.DEMO_CHAT}
_AUDITOR = _EVERYONE | {
    Perm.VIEW_CONFIG,
    Perm.VIEW_EVALS,
    Perm.VIEW_FAILURES,
    Perm.VIEW_SCORECARD,
    Perm.VIEW_AUDIT,
    # These two only read the log, and leave a record of having done so.
    Perm.VERIFY_AUDIT,
    Perm.EXPORT_EVIDENCE,
}
_COMPLIANCE = (_SUPPORT | _AUDITOR) | {
    Perm.EDIT_CONFIG,
    Perm.APPROVE_CONFIG,
    Perm.PAUSE_AGENTS,
    Perm.RUN_EVALS,
    Perm.TRIAGE_FAILURES,
    Perm.EXPORT_DATASET,
    Perm.ERASE_CUSTOMERS,
    Perm.MANAGE_HOLDS,
    Perm.LIFT_OPT_OUTS,
}

PERMISSIONS: dict[str, frozenset[Perm]] = {
    Role.ADMIN: frozenset(Perm),
    Role.COMPLIANCE: frozenset(_COMPLIANCE),
    Role.SUPPORT: frozenset(_SUPPORT),
    Role.AUDITOR: frozenset(_AUDITOR),
}
