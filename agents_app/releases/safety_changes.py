"""The ways in which a change is less safe than what it replaces. Each kind of file names its own."""

import logging

from django.utils.translation import gettext as _

from agents_app.engine.config import Workspace
from agents_app.engine.file_kinds import LoadedWorkspace, Sentence, all_kinds
from agents_app.engine.knowledge.file_kind import ARTICLES
from agents_app.releases.admin_only import connection_changes, unclaimed_changes

logger = logging.getLogger(__name__)


def find_safety_changes(before: Workspace, after: Workspace) -> list[Sentence]:
    """Either workspace may hold files that have errors."""
    return safety_changes_in(LoadedWorkspace.without_code(before), LoadedWorkspace.without_code(after))


def safety_changes_in(old: LoadedWorkspace, new: LoadedWorkspace) -> list[Sentence]:
    unchecked = _("Part of this change could not be checked for safety. Read the changed lines with care.")
    found: list[Sentence] = []
    only_articles = _only_articles_differ(old, new)
    for kind in [ARTICLES] if only_articles else all_kinds():
        try:
            found += kind.safety_changes(old.get(kind), new.get(kind))
        except Exception:
            logger.exception("The safety changes of the kind %s could not be listed", kind.name)
            found.append(Sentence("", unchecked))
    if only_articles:
        return found
    text = _("What the platform connects to changes: a provider, URL, header, plugin or secret.")
    found += [Sentence(problem.file, text) for problem in sorted(connection_changes(old, new), key=str)]
    text = _("Zolva does not recognise this file, so it could not check the change to it.")
    found += [Sentence(path, text) for path in unclaimed_changes(old, new)]
    return list(dict.fromkeys(found))


def _only_articles_differ(old: LoadedWorkspace, new: LoadedWorkspace) -> bool:
    """Then no other kind need be loaded, which is most of the work.

    A new article also makes a new folder, to which a path in an unchanged file may then lead.
    """
    if old.claims.named != new.claims.named:
        return False
    differing = {path for path, _text in old.workspace.items() ^ new.workspace.items()}
    return all(differing & side.workspace.keys() <= side.claims.in_folders for side in (old, new))
