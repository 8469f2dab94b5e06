"""What releases hold about customers: cases made from their words, and playground chats in their name."""

from collections.abc import Collection, Mapping

from django.db import transaction
from django.utils.translation import gettext as _

from agents_app.engine.config import Problems
from agents_app.engine.config.failure_cases import case_sources, without_cases
from agents_app.releases import storage
from agents_app.releases.models import Blob, ErasedCase, PlaygroundChat, Release
from agents_app.releases.selectors import live_publication, workspace_of
from audit_app.registry import DataSubject


def erase(subject: DataSubject) -> int:
    if subject.customer_ref is None:
        return 0
    chats = PlaygroundChat.objects.iterator()
    theirs = [chat.pk for chat in chats if chat.data.get("customer_ref") == subject.customer_ref]
    return PlaygroundChat.objects.filter(pk__in=theirs).delete()[0]


@transaction.atomic
def erase_cases(*, sources: Collection[str]) -> int:
    """Take the cases made from these failures out of every stored file. Returns how many files held one.

    Each file keeps its hash, so each release keeps its name. A cohort left with no case becomes empty.
    """
    if not (wanted := {str(source) for source in sources}):
        return 0
    paths = {
        digest: path
        for entries in Release.objects.values_list("entries", flat=True).iterator()
        for path, digest in storage.config_entries(entries).items()
    }
    erased = 0
    for blob in storage.blobs(paths):
        if found := wanted.intersection(case_sources(blob.text, paths[blob.hash])):
            ErasedCase.objects.bulk_create([ErasedCase(source) for source in found], ignore_conflicts=True)
            # Lock and read it again. Otherwise two erasures in one file would each restore the other's case.
            locked = Blob.objects.select_for_update().get(pk=blob.pk)
            locked.text = without_cases(locked.text, paths[blob.hash], wanted)
            locked.erased = True
            locked.save()
            erased += 1
    return erased


def cohorts_emptied_by(sources: Collection[str]) -> list[str]:
    """The paths of the live release's cohorts that `erase_cases` would leave with no case."""
    if not sources or (publication := live_publication()) is None:
        return []
    wanted = {str(source) for source in sources}
    files = workspace_of(publication.release)
    affected = [path for path in files.config_files() if wanted & set(case_sources(files[path], path))]
    return [path for path in affected if not without_cases(files[path], path, wanted)]


def sources_in(files: Mapping[str, str]) -> set[str]:
    """The failures that these files' cases were made from."""
    return {source for path, text in files.items() for source in case_sources(text, path) if source}


def erased_among(sources: Collection[str]) -> set[str]:
    return set(ErasedCase.objects.values_list("source", flat=True)).intersection(sources)


def refuse_erased_cases(files: Mapping[str, str]) -> None:
    """Raise `ConfigError` if the files hold a case that was erased.

    Call it in `privacy_transaction`, or it could miss an erasure that is under way.
    """
    erased = set(ErasedCase.objects.values_list("source", flat=True))
    if not erased:
        return
    problems = Problems()
    for path, text in files.items():
        for source in erased.intersection(case_sources(text, path)):
            message = _(
                "The test whose source is %(source)s was erased with its customer's data. "
                "Remove it from your copy of this file."
            )
            problems.add(path, text.partition(source)[0].count("\n") + 1, message % {"source": source})
    problems.raise_if_any()
