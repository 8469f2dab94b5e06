"""What an evidence pack says about the release behind a reply."""

from collections.abc import Collection
from typing import Any

from agents_app.releases.models import Release
from agents_app.releases.release_files import files_of
from agents_app.releases.selectors import workspace_of

_KEPT = ("change", "title", "authors", "approver", "approved_at", "checks", "override", "loosens", "based_on")


def release_evidence(release_hash: str, articles: Collection[str] = ()) -> dict[str, Any] | None:
    """The files that governed replies, and each time that they went live. None if they never did.

    Of the articles, only those whose paths are in `articles` are included.
    """
    release = Release.objects.filter(hash=release_hash).first()
    if release is None or not (publications := list(release.publications.order_by("number"))):
        return None
    files = workspace_of(release)
    governing = [file for file in files_of(files).named.values() if file.kind and file.kind.in_evidence_packs]
    paths = [*(file.path for file in governing), *sorted(path for path in articles if path in files)]
    return {
        "release": release.hash,
        "manifest": release.manifest,
        "files": {path: files[path] for path in paths},
        "publications": [
            {
                "number": publication.number,
                "how": publication.how,
                "actor": publication.actor,
                "at": publication.at.isoformat(),
                "note": publication.note,
                "restores": publication.restores_id,
                **{key: publication.evidence.get(key) for key in _KEPT},
            }
            for publication in publications
        ],
    }
