"""The errors that stop a change from running, as its review page lists them."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents_app.releases import hooks, release_files
from agents_app.releases.review import ReviewStatus
from agents_app.releases.views.shared import file_url

_MAX_LISTED = 20


def errors_of(status: ReviewStatus) -> list[tuple[str, hooks.ShownError]]:
    """Each error with its file's title. That is empty if the change has no such file."""
    if not status.draft.is_open or not status.problems:
        return []
    files = release_files.files_of(status.after)
    problems = status.problems[:_MAX_LISTED]
    found = [("", hooks.ShownError("", "", str(each))) for each in problems if each.file not in files]
    for path in dict.fromkeys(each.file for each in problems if each.file in files):
        errors = _in_the_forms_terms(status, files[path]) or _by_line(status, path)
        found += [(files[path].title, error) for error in errors]
    return found[:_MAX_LISTED]


def _in_the_forms_terms(status: ReviewStatus, file: release_files.ReleaseFile) -> list[hooks.ShownError]:
    editor = hooks.editors.entries.get(file.kind.name) if file.kind else None
    if editor is None or editor.errors is None:
        return []
    draft, path = status.draft, file.path
    opened = hooks.OpenFile(draft, status.after, path, status.after[path], file_url(draft, path))
    return list(editor.errors(opened))


def _by_line(status: ReviewStatus, path: str) -> Iterator[hooks.ShownError]:
    for problem in status.problems:
        if problem.file == path:
            place = _("line %d") % problem.line if problem.line else ""
            yield hooks.ShownError(place, file_url(status.draft, path), problem.message)
