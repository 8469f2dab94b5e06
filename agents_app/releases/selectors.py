"""Reading releases and drafts."""

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils.translation import gettext as _

from agents_app.engine.config import Workspace
from agents_app.releases import storage
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft, DraftEvent, Publication, Release

USER = "user:"
WRITING = (DraftEvent.Kind.CREATED, DraftEvent.Kind.EDITED, DraftEvent.Kind.ADOPTED)
REVIEWING = (DraftEvent.Kind.SUBMITTED, DraftEvent.Kind.RETURNED, DraftEvent.Kind.APPROVED)


def live_publication() -> Publication | None:
    return Publication.objects.order_by("-number").first()


def workspace_of(release: Release) -> Workspace:
    """The release's config files, with the workspace folder of the Python that is deployed now."""
    return storage.read(release)


def live_files() -> tuple[Publication, Workspace]:
    if (publication := live_publication()) is None:
        raise ChangeRefused(_("No release is live yet. Start the server on a workspace first."))
    return publication, workspace_of(publication.release)


def erased_paths(release: Release) -> list[str]:
    hashes = storage.config_entries(release.entries)
    erased = {blob.hash for blob in storage.blobs(hashes.values()) if blob.erased}
    return sorted(path for path, digest in hashes.items() if digest in erased)


def authors_of(draft: Draft) -> list[str]:
    """Whoever started the draft or wrote any of it, even if their edit has since been undone."""
    events = draft.events.filter(kind__in=WRITING)
    return list(dict.fromkeys(events.order_by("pk").values_list("actor", flat=True)))


def names_of(actor: str) -> list[str]:
    """The actor names that count as this person. A console user is also the CLI user of the same name."""
    return [actor, f"cli:{actor.removeprefix(USER)}"] if actor.startswith(USER) else [actor]


def is_author(draft: Draft, actor: str) -> bool:
    return draft.events.filter(kind__in=WRITING, actor__in=names_of(actor)).exists()


def is_outdated(draft: Draft) -> bool:
    return draft.is_open and Publication.objects.filter(number__gt=draft.base_id).exists()


def is_withdrawn_override(release: Release) -> bool:
    """Whether the release only ever went live by overriding the gate, and was last ended by a rollback."""
    times = list(release.publications.order_by("number"))
    overridden = [
        bool(time.evidence.get("override")) for time in times if time.how != Publication.How.ROLLBACK
    ]
    ended = Publication.objects.filter(number=times[-1].number + 1, how=Publication.How.ROLLBACK)
    return all(overridden) and ended.exists()


def drafts_with_stage() -> QuerySet[Draft]:
    """Drafts annotated with `stage`, the last review event on their current revision, and `outdated`."""
    steps = DraftEvent.objects.filter(draft=OuterRef("pk"), revision=OuterRef("revision"), kind__in=REVIEWING)
    return Draft.objects.annotate(
        stage=Subquery(steps.order_by("-pk").values("kind")[:1]),
        outdated=Exists(Publication.objects.filter(number__gt=OuterRef("base_id"))),
    )


def awaiting(actor: str) -> QuerySet[Draft]:
    """The drafts whose approval has been asked for, and which this person may approve."""
    asked = {"stage": DraftEvent.Kind.SUBMITTED, "outdated": False}
    return drafts_with_stage().filter(~_written_by(actor), state=Draft.State.OPEN, **asked)


def returned_to(actor: str) -> QuerySet[Draft]:
    """This person's drafts that were sent back, and have not been edited or submitted since."""
    returned = {"stage": DraftEvent.Kind.RETURNED}
    return drafts_with_stage().filter(_written_by(actor), state=Draft.State.OPEN, **returned)


def _written_by(actor: str) -> Exists:
    return Exists(
        DraftEvent.objects.filter(draft=OuterRef("pk"), actor__in=names_of(actor), kind__in=WRITING)
    )
