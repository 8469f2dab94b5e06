"""Releases: immutable sets of config files, the record of which one is live, and drafts of the next."""

from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from audit_app.engine.steps import StoredEnum
from zolva_base.fields import PrivateJSONField, PrivateTextField


class Blob(models.Model):
    """A file's text, keyed by its hash. Erasure may remove cases from a cohort's text, but keeps the hash."""

    hash = models.CharField(primary_key=True, max_length=64)
    text = PrivateTextField(blank=True, default="")
    #: Erasure has taken cases out, so the text no longer has this hash.
    erased = models.BooleanField(default=False)


class ErasedCase(models.Model):
    """A case that erasure took out, so that an open editor or a checkout cannot put it back."""

    #: The random id of the failure that it was made from.
    source = models.CharField(primary_key=True, max_length=200)


class ManifestPart(models.Model):
    """Some of a large release's Markdown files, named by the hash of its contents. Releases share parts."""

    hash = models.CharField(primary_key=True, max_length=64)
    #: Each path with its blob's hash. Empty if there are so many that they are in `parts`.
    entries = models.JSONField()
    #: The hashes of smaller parts.
    parts = models.JSONField()


class Release(models.Model):
    """A set of files. Each saved state of a draft is one too; only a `Publication` makes one live."""

    hash = models.CharField(primary_key=True, max_length=64)
    #: Each path with its blob's hash, except for those in `parts`. Every config file is here.
    entries = models.JSONField(db_column="manifest")
    #: If it has many Markdown files, the hashes of the `ManifestPart` rows that list them.
    parts = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @cached_property
    def manifest(self) -> dict[str, str]:
        """Every path with its blob's hash. It takes a query for each level of parts: three at most."""
        manifest, level = dict(self.entries), self.parts
        while level:
            parts = ManifestPart.objects.in_bulk(level)
            below = []
            for digest in level:  # A missing part raises, so that no release is ever read in part.
                manifest.update(parts[digest].entries)
                below += parts[digest].parts
            level = below
        return manifest


class Publication(models.Model):
    """A release going live. The highest number is the live one; a rollback is a new number."""

    class How(StoredEnum):
        """The way in which a release went live."""

        FIRST_START = "first_start"
        REVIEW = "review"
        PIPELINE = "pipeline"
        ROLLBACK = "rollback"

    number = models.PositiveIntegerField(primary_key=True)
    release = models.ForeignKey(Release, models.PROTECT, related_name="publications")
    #: One of `How`.
    how = models.CharField(max_length=20)
    actor = models.CharField(max_length=200)
    note = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)
    #: For a rollback, the publication whose files came back.
    restores = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    #: The record of its review: authors, approver, each check's result, any override and any safety changes.
    evidence = models.JSONField(default=dict, blank=True)

    def get_absolute_url(self) -> str:
        return reverse("changes:release", args=[self.number])


class Draft(models.Model):
    """A change on its way to becoming a release."""

    class State(models.TextChoices):
        OPEN = "open"
        PUBLISHED = "published"
        DISCARDED = "discarded"

    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.OPEN, db_index=True)
    base = models.ForeignKey(Publication, models.PROTECT, related_name="drafts_on")
    #: The draft's current files. The release keeps this hash when it goes live.
    release = models.ForeignKey(Release, models.PROTECT, related_name="drafts")
    #: Increases with every edit and rebase. An approval, an override or a test run is valid for one revision.
    revision = models.PositiveIntegerField(default=1)
    publication = models.OneToOneField(Publication, models.PROTECT, null=True, blank=True)
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("changes:detail", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN


class DraftEvent(models.Model):
    """One step in a draft's life. Authors, approval and override are read from these."""

    class Kind(models.TextChoices):
        CREATED = "created"
        EDITED = "edited"
        CARRIED = "carried"
        ADOPTED = "adopted"
        SUBMITTED = "submitted"
        RETURNED = "returned"
        OVERRIDDEN = "overridden"
        APPROVED = "approved"
        PUBLISHED = "published"
        DISCARDED = "discarded"

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=20, choices=Kind)
    actor = models.CharField(max_length=200)
    at = models.DateTimeField(default=timezone.now)
    #: The draft's revision, files and base after this event.
    revision = models.PositiveIntegerField()
    release = models.ForeignKey(Release, models.PROTECT, related_name="+")
    base = models.ForeignKey(Publication, models.PROTECT, related_name="+")
    paths = models.JSONField(default=list, blank=True)
    note = models.TextField(blank=True)


class PlaygroundChat(models.Model):
    """One person's trial conversation with a draft, or with the live release. Nothing else reads it."""

    owner = models.CharField(max_length=200)
    draft = models.ForeignKey(Draft, models.CASCADE, null=True, blank=True, related_name="chats")
    #: The agent, the customer, the clock, the history and what each turn did.
    data = PrivateJSONField(default=dict)
    turns = models.PositiveIntegerField(default=0)


class AgentPause(models.Model):
    """While this row exists, the agent's traffic goes to the desk. It outlasts releases."""

    agent = models.CharField(primary_key=True, max_length=200)
    actor = models.CharField(max_length=200)
    reason = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)
