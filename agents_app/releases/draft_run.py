"""The base of the models that track background work on a draft."""

from datetime import timedelta
from typing import ClassVar

from django.db import models
from django.utils import timezone


class DraftRun(models.Model):
    """Work that a worker does on one revision of a draft."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        STOPPED = "stopped"

    UNDER_WAY = (Status.QUEUED, Status.RUNNING)
    #: A run counts as abandoned if its worker has not reported for this long.
    ABANDONED_AFTER: ClassVar[timedelta]

    draft = models.ForeignKey("releases.Draft", models.PROTECT, related_name="+")
    revision = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    @property
    def under_way(self) -> bool:
        if self.status == self.Status.RUNNING:
            return timezone.now() - self.heartbeat_at < self.ABANDONED_AFTER
        return self.status == self.Status.QUEUED
