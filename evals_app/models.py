"""Stored runs of cohorts and synthetics."""

from datetime import timedelta
from pathlib import PurePosixPath

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.engine.procedures.schema import END
from evals_app.engine.schema import names_in
from zolva_base.fields import PrivateJSONField, PrivateTextField

#: A run that has been queued for longer than this is shown as waiting for a worker.
SLOW_START = timedelta(seconds=15)
#: A worker that has been silent for this long is assumed to have died.
ABANDONED_AFTER = timedelta(seconds=45)
#: A comparison that has been queued for longer than this can be asked for again.
LONGEST_WAIT = timedelta(minutes=10)

#: What the console calls each grader.
GRADER_LABELS = {
    "judge": _("A judge model finds the expectation met"),
    "contains": _("The last reply contains the words"),
    "exact": _("The last reply is exactly the words"),
    "tool_called": _("The agent calls the tool"),
    "tool_not_called": _("The agent does not call the tool"),
    "tool_order": _("The tools are called in this order"),
    "procedure": _("A procedure reaches the step"),
    "handoff": _("The conversation goes to a person"),
    "retrieves": _("A search for the message finds the article"),
    "does_not_retrieve": _("A search for the message does not find the article"),
    "cites": _("The last reply cites the article"),
}


def expectation_in_words(grader: str, expect: str) -> str:
    """`expect` in words, since the name of a tool or a rule says little by itself."""
    if grader == "handoff":
        return _("a handover (%s)") % expect if expect else str(_("a handover"))
    if grader == "does_not_retrieve":
        return _("the search does not find %s") % expect if expect else str(_("the search finds nothing"))
    if not expect:
        return ""
    if grader == "retrieves":
        return _("the search finds %s") % expect
    if grader == "cites":
        return _("the reply cites %s") % expect
    if grader == "tool_called":
        return _("a call to %s") % expect
    if grader == "tool_not_called":
        return _("no call to %s") % expect
    if grader == "tool_order":
        return _("calls in this order: %s") % ", ".join(names_in(expect))
    if grader == "procedure":
        name, _dot, step = expect.partition(".")
        goals = {"": _("%(name)s starts"), END: _("%(name)s is completed")}
        return goals.get(step, _("%(name)s reaches its step %(step)s")) % {"name": name, "step": step}
    return expect


class Run(models.Model):
    """One run of the tests, on a release or on a draft."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        #: Every case has a result, whether or not the gate passed.
        FINISHED = "finished"
        #: It has no results. `error` says why.
        FAILED = "failed"

    UNDER_WAY = (Status.QUEUED, Status.RUNNING)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    #: Empty for a release. Otherwise what was tested, such as `draft:12`; those are not charted.
    subject = models.CharField(max_length=200, blank=True)
    workspace_hash = models.CharField(max_length=64)
    release_number = models.PositiveIntegerField(null=True)
    #: For the gate on a draft: the draft, and the revision and base release that the run is bound to.
    draft = models.ForeignKey("releases.Draft", models.PROTECT, null=True, related_name="+")
    revision = models.PositiveIntegerField(null=True)
    base_number = models.PositiveIntegerField(null=True)
    #: True if the server ran every cohort and synthetic, on fixtures. Only such a run allows publishing.
    whole = models.BooleanField(default=True)
    live_tools = models.BooleanField(default=False)
    #: The files that hold cases made from failures. The others are read from the release.
    #: These are deleted when the run ends, so that erasure need not reach them.
    files = PrivateJSONField(null=True)
    task_id = models.CharField(max_length=64, blank=True)
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    #: Progress, in conversations. A case has one conversation for each repeat.
    done = models.PositiveIntegerField(default=0)
    planned = models.PositiveIntegerField(default=0)
    gate_passed = models.BooleanField(default=False)
    total = models.PositiveIntegerField(default=0)
    passed = models.PositiveIntegerField(default=0)
    errors = models.PositiveIntegerField(default=0)
    model_names = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    #: As in a results file: the branches of each procedure that no test took. Null in older runs.
    procedures = models.JSONField(null=True)
    error = PrivateTextField(blank=True, default="")

    class Meta:
        indexes = [
            models.Index(fields=["workspace_hash", "-id"], name="eval_run_by_hash"),
            models.Index(fields=["status", "subject", "-id"], name="eval_run_by_status"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("evals:run", args=[self.pk])

    @property
    def under_way(self) -> bool:
        return self.status in self.UNDER_WAY

    @property
    def slow_to_start(self) -> bool:
        return self.status == self.Status.QUEUED and timezone.now() - self.created_at > SLOW_START

    @property
    def tested(self) -> str:
        if self.release_number:
            return _("Release %d") % self.release_number
        if self.draft_id:
            return _("Change %d") % self.draft_id
        return _("Files %s") % self.workspace_hash[:8]

    @property
    def unreached_branches(self) -> int:
        return sum(len(procedure["unreached"]) for procedure in self.procedures or ())

    @property
    def took(self) -> timedelta | None:
        return self.finished_at - self.created_at if self.finished_at else None


class CohortRun(models.Model):
    """The result of one cohort or synthetic in a run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="cohorts")
    #: `cohort` or `synthetic`.
    kind = models.CharField(max_length=10)
    agent = models.CharField(max_length=200)
    name = models.TextField()
    file = models.TextField()
    min_pass_rate = models.FloatField()
    pass_rate = models.FloatField()
    #: Its pass rate the last time that it was run on a release.
    previous_rate = models.FloatField(null=True)
    gate_passed = models.BooleanField()
    total = models.PositiveIntegerField()
    passed = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()

    class Meta:
        ordering = ["gate_passed", "pass_rate", "id"]
        indexes = [models.Index(fields=["agent", "name", "-id"], name="eval_cohort_history")]

    @property
    def title(self) -> str:
        """An empty file has no name in it, so its result is stored under its path."""
        return PurePosixPath(self.file).stem if self.name == self.file else self.name


class CaseRun(models.Model):
    """The result of one case in a run."""

    class Status(models.TextChoices):
        PASSED = "passed", _("Passed")
        FAILED = "failed", _("Failed")
        ERROR = "error", _("Error")

    class Change(models.TextChoices):
        """How the result differs from the last run of its cohort on a release."""

        BROKE = "broke", _("Broke")
        HEALED = "healed", _("Healed")
        NEW = "new", _("New")

    run = models.ForeignKey(Run, models.CASCADE, related_name="cases")
    cohort = models.ForeignKey(CohortRun, models.CASCADE, related_name="cases")
    key = models.CharField(max_length=64, db_index=True)
    #: The id of the failure that the case was made from.
    source = models.CharField(max_length=200, blank=True, db_index=True)
    customer_ref = models.CharField(max_length=200, blank=True, db_index=True)
    line = models.PositiveIntegerField(null=True)
    grader = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status)
    change = models.CharField(max_length=10, choices=Change, blank=True)
    name = PrivateTextField(blank=True, default="")
    expect = PrivateTextField(blank=True, default="")
    reason = PrivateTextField(blank=True, default="")
    #: As in a results file: each repeat's status, transcript and judge's reasoning.
    attempts = PrivateJSONField(default=list)
    erased = models.BooleanField(default=False)

    def get_absolute_url(self) -> str:
        return reverse("evals:case", args=[self.pk])

    @property
    def title(self) -> str:
        if self.erased:
            return str(_("Erased test"))
        if not self.grader:
            return str(_("Empty file"))
        return self.name

    @property
    def how_checked(self) -> str:
        return str(GRADER_LABELS.get(self.grader, ""))

    @property
    def expected(self) -> str:
        return "" if self.erased else expectation_in_words(self.grader, self.expect)


class Comparison(models.Model):
    """What a hijacked model could do with some files, against a base release. It holds no sample data."""

    base_hash = models.CharField(max_length=64)
    workspace_hash = models.CharField(max_length=64, db_index=True)
    status = models.CharField(max_length=10, choices=Run.Status, default=Run.Status.QUEUED)
    created_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(default=timezone.now)
    #: Once it has finished: sentences under `widened`, `narrowed` and `possible`, and the `assumptions`.
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    @property
    def under_way(self) -> bool:
        """False too if its worker has gone silent, or if none has taken it for a long time."""
        patience = ABANDONED_AFTER if self.status == Run.Status.RUNNING else LONGEST_WAIT
        return self.status in Run.UNDER_WAY and timezone.now() - self.heartbeat_at < patience
