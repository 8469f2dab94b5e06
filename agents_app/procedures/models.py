"""What the funnel has counted. All of it comes from row headers, so none of it is personal."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit_app.models import KeyField


class Stop(models.TextChoices):
    """Why a run got no further than a step."""

    COMPLETED = "completed", _("Completed")
    LEFT = "left", _("Left")
    DECLINED = "declined", _("Declined")
    HANDED_OVER = "handed_over", _("Handed over")
    ABANDONED = "abandoned", _("Abandoned")
    RESTARTED = "restarted", _("Restarted")
    RUNNING = "running", _("Still running")


#: The `StepCount.figure` for the runs that got as far as a step. Every other figure is a `Stop`.
REACHED = "reached"


class CountedRun(models.Model):
    """One run of a procedure."""

    id = KeyField(primary_key=True)
    procedure = KeyField()
    agent = KeyField()
    #: The audit log's random id for the conversation.
    conversation = KeyField()
    first_turn = models.PositiveIntegerField()
    started_at = models.DateTimeField()
    #: The id of each step that it has reached, between spaces.
    reached = models.TextField(default=" ")
    #: The step at which it stands or stopped.
    step = KeyField()
    #: Stays `running` until a row ends the run, which may never come.
    stop = models.CharField(max_length=12, choices=Stop, default=Stop.RUNNING)
    #: After this a running run counts as abandoned. Null once it has ended.
    quiet_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["procedure", "started_at"], name="counted_run_started"),
            models.Index(
                fields=["procedure", "quiet_at"],
                name="counted_run_quiet",
                condition=models.Q(quiet_at__isnull=False),
            ),
        ]


class StepCount(models.Model):
    """How many of the runs that began on one day reached a step, or stopped there for one reason."""

    procedure = KeyField()
    #: In UTC.
    day = models.DateField()
    agent = KeyField()
    step = KeyField()
    figure = models.CharField(max_length=12)
    count = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["procedure", "day", "agent", "step", "figure"], name="one_step_count"
            )
        ]
