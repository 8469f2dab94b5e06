"""Contacts with customers, the times that rules fired, and impact previews."""

from datetime import timedelta

from django.db import models
from django.utils.translation import gettext_lazy as _

from agents_app.releases.draft_run import DraftRun
from guardrails_app.engine.impact.comparison import direction
from zolva_base.fields import PrivateTextField


class ContactRecord(models.Model):
    customer_ref = models.CharField(max_length=320)
    contact_id = models.CharField(max_length=200)
    at = models.DateTimeField()
    outreach = models.BooleanField()
    session_id = models.CharField(max_length=300, blank=True)
    agent = models.CharField(max_length=200, blank=True)
    channel = models.CharField(max_length=100, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["customer_ref", "contact_id"], name="contact_once")]
        indexes = [models.Index(fields=["customer_ref", "at"]), models.Index(fields=["session_id"])]


class Stage(models.TextChoices):
    """The sections of a policy."""

    PRE = "pre", _("Customer messages")
    POST = "post", _("Replies and outreach")
    TOOLS = "tools", _("Tool calls")
    TOOL_OUTPUT = "tool_output", _("Tool results")


class Effect(models.TextChoices):
    BLOCK = "block", _("Blocked")
    FLAG = "flag", _("Flagged")
    RETRY = "retry", _("Retried")
    AMEND = "amend", _("Text added")
    APPROVAL = "approval", _("Held for approval")
    CONFIRMATION = "confirmation", _("Held for the customer")
    VERIFY = "verify", _("Held until verified")


class Firing(models.Model):
    """One rule acting on one step. It is erased with its conversation."""

    at = models.DateTimeField()
    #: The agent whose policy holds the rule. After a handoff, another may have been speaking.
    agent = models.CharField(max_length=200)
    section = models.CharField(max_length=20, choices=Stage)
    rule = models.CharField(max_length=64)
    code = models.CharField(max_length=130)
    #: Which rule of that kind it was. Empty if that was not recorded.
    rule_id = models.CharField(max_length=64, default="", db_default="")
    effect = models.CharField(max_length=20, choices=Effect)
    session_id = models.CharField(max_length=300)
    turn = models.PositiveIntegerField(null=True)
    reason = PrivateTextField(blank=True, default="")

    class Meta:
        indexes = [
            models.Index(fields=["at", "id"]),
            models.Index(fields=["agent", "at", "id"]),
            models.Index(fields=["rule", "at", "id"]),
            models.Index(fields=["effect", "at", "id"]),
            models.Index(fields=["session_id"]),
        ]


class DailyCount(models.Model):
    """How often a rule acted on one UTC day. It holds nothing personal, so erasure changes no figure."""

    day = models.DateField()
    agent = models.CharField(max_length=200)
    section = models.CharField(max_length=20, choices=Stage)
    code = models.CharField(max_length=130)
    #: Which rule of that kind it was. Empty if that was not recorded.
    rule_id = models.CharField(max_length=64, default="", db_default="")
    effect = models.CharField(max_length=20, choices=Effect)
    count = models.PositiveBigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["day", "agent", "section", "code", "rule_id", "effect"], name="one_daily_count"
            )
        ]


class Preview(DraftRun):
    """A replay of a draft's rules over past conversations.

    A preview with a `parent` runs the draft's judged rules over a sample from that parent. A preview holds
    nothing personal, so erasure changes no figure.
    """

    ABANDONED_AFTER = timedelta(seconds=45)

    release = models.ForeignKey("releases.Release", models.PROTECT, related_name="+")
    base = models.ForeignKey("releases.Publication", models.PROTECT, related_name="+")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    days = models.PositiveSmallIntegerField()
    since = models.DateTimeField()
    actor = models.CharField(max_length=200)

    done = models.PositiveBigIntegerField(default=0)
    planned = models.PositiveBigIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    #: The number of steps that were checked, by section. Handoffs are counted separately.
    checked = models.JSONField(default=dict)
    #: Each kind of difference: its number, agent, section, code, outcomes before and after, and count.
    groups = models.JSONField(default=list)
    #: The number of steps that a new judged topic applies to.
    judgeable = models.PositiveBigIntegerField(default=0)
    #: A sample of those steps in random order, each as `[audit row number, model calls]`.
    sample = models.JSONField(default=list)
    calls = models.PositiveIntegerField(default=0)
    unclear = models.PositiveIntegerField(default=0)

    @property
    def total_checked(self) -> int:
        return sum(self.checked.values())

    @property
    def totals(self) -> dict[str, int]:
        """The differences by `direction`. It has `retried` only if some step would be."""
        totals = {"blocked": 0, "allowed": 0, "other": 0}
        for group in self.groups:
            way = direction(group["before"], group["after"])
            totals[way] = totals.get(way, 0) + group["count"]
        return totals


class PreviewHit(models.Model):
    """A step that the draft would treat differently. Its text stays in the audit log, at `seq`."""

    preview = models.ForeignKey(Preview, models.CASCADE, related_name="hits", db_index=False)
    group = models.PositiveIntegerField()
    seq = models.BigIntegerField()
    session_id = models.CharField(max_length=300)
    reason = PrivateTextField(blank=True, default="")

    class Meta:
        indexes = [models.Index(fields=["preview", "group", "seq"]), models.Index(fields=["session_id"])]
