"""Why a step in change control was not taken. Each message is written for the person who tried."""

from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from agents_app.engine.config import Problem
from agents_app.releases.merging import FileConflict


class ChangeRefused(Exception):
    """Nothing was changed."""


class Superseded(ChangeRefused):
    def __init__(self) -> None:
        super().__init__(_("Another release was published meanwhile."))


class EditConflict(ChangeRefused):
    """Someone else changed the same thing. `conflict` is None if the version that was opened is gone."""

    def __init__(self, path: str, conflict: FileConflict | None = None) -> None:
        self.path, self.conflict = path, conflict
        super().__init__(_("%(path)s was changed while you were editing it.") % {"path": path})


class DescriptionConflict(ChangeRefused):
    """Someone else reworded the same field. `theirs` has their words, by the field's name."""

    def __init__(self, theirs: Mapping[str, str]) -> None:
        self.theirs = dict(theirs)
        super().__init__(_("Someone else reworded this while you were editing it."))


class MergeConflict(ChangeRefused):
    """The draft and a later release changed the same value or line."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = list(paths)
        message = _("This change and the live release edit the same part of %(paths)s.")
        super().__init__(message % {"paths": ", ".join(paths)})


class NeedsAdmin(ChangeRefused):
    """The edit would change what the release can reach."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, problems)))
