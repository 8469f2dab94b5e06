"""What the server has counted so far. All of it comes from row headers, and can be counted again."""

from django.db import models

from audit_app.models import KeyField, RowNumberField


class Counted(models.Model):
    """The columns that filters and figures use. Lists of names are encoded by `tables.encode_names`."""

    #: Days since 1970, in UTC.
    day = models.IntegerField()
    marks = models.IntegerField()
    channel = KeyField()
    agents = KeyField()
    releases = KeyField()
    tokens = models.BigIntegerField()

    class Meta:
        abstract = True


class StoredTally(Counted):
    """One conversation. `state` is its `Tally`; the other columns repeat parts of it, for finding it."""

    id = RowNumberField(primary_key=True)
    session = KeyField()
    who = KeyField()
    started = models.BigIntegerField()
    closes = models.BigIntegerField()
    next_at = models.BigIntegerField()
    #: 1 while `marks` says pending. Not a boolean, which SQLite would not look up in an index.
    pending = models.SmallIntegerField()
    fixed_after = models.BigIntegerField(null=True)
    state = models.TextField()

    class Meta:
        db_table = "scorecard_tally"
        indexes = [
            models.Index(fields=["session"], name="tally_session"),
            models.Index(fields=["who", "next_at"], name="tally_next"),
            models.Index(fields=["started", "id", "marks", "closes"], name="tally_started"),
            models.Index(fields=["pending", "closes"], name="tally_closes"),
            models.Index(
                fields=["started"], condition=models.Q(fixed_after__isnull=False), name="tally_fixed"
            ),
        ]


class Cell(Counted):
    """The sum of the tallies with the same day, marks, channel, agents and releases.

    Pages read these, so that their work does not grow with the traffic.
    """

    id = KeyField(primary_key=True)
    conversations = models.BigIntegerField()

    class Meta:
        db_table = "scorecard_cell"
        indexes = [models.Index(fields=["day", "marks", "conversations", "tokens"], name="cell_day")]


class StoredRelease(models.Model):
    row = RowNumberField(primary_key=True)
    number = models.BigIntegerField()
    hash = models.TextField()
    at = models.BigIntegerField()

    class Meta:
        db_table = "scorecard_release"


class Progress(models.Model):
    """The one row that says how far the log is counted."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    #: Increases with every change to these tables. If two replicas read the same value, only one may write.
    revision = models.BigIntegerField(default=0)
    version = models.IntegerField(default=0)
    row = models.BigIntegerField(default=0)
    #: That row's hash. Another hash there means that the log is no longer the one that was counted.
    hash = models.TextField(default="")
    #: A digest of the damaged rows that were left out. When more are acknowledged, the log is counted again.
    left_out = models.TextField(default="", db_default="")

    class Meta:
        db_table = "scorecard_progress"
