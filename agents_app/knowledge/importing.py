"""Importing articles into a change, for the console and for `zolva knowledge import --change`."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents_app.engine.knowledge.front_matter import Audience
from agents_app.engine.knowledge.importing.destination import Destination
from agents_app.engine.knowledge.importing.formats import convert
from agents_app.engine.knowledge.importing.plan import Convert, ImportPlan, plan_import
from agents_app.engine.knowledge.importing.sources import SourceFile
from agents_app.releases import drafts
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft
from agents_app.releases.selectors import live_files, live_publication


class NoAgent(ChangeRefused):
    """A file is an article only if an agent lists its folder."""


@dataclass(frozen=True, slots=True)
class Outcome:
    plan: ImportPlan
    #: The agents that may use the folder.
    agents: list[str]
    #: None if nothing differs, and in a dry run.
    draft: Draft | None


def import_articles(
    *,
    files: Sequence[SourceFile],
    folder: str,
    audience: Audience,
    actor: str,
    agents: Sequence[str] = (),
    draft: Draft | None = None,
    title: str = "",
    remove_missing: bool = False,
    dry_run: bool = False,
    convert: Convert = convert,
) -> Outcome:
    """Into `draft` or a new change. `agents` gain the folder. Raises `ConfigError` or `ChangeRefused`."""
    if live_publication() is None:
        raise ChangeRefused(
            _("There is no release to change yet. Run `zolva config import` on the workspace.")
        )
    before = drafts.workspace(draft) if draft else live_files()[1]
    destination = Destination(before, folder, agents)
    if not destination.agents:
        message = _(
            "No agent uses %(folder)s yet. Choose at least one, even for articles that are for staff."
        )
        raise NoAgent(message % {"folder": destination.folder})
    plan = plan_import(files, before, f"{destination.folder}/", audience, convert)
    changes = plan.changes(remove_missing) | (destination.agent_files if plan.articles else {})
    if dry_run or not changes:
        return Outcome(plan, destination.agents, None)
    if draft:
        saved = drafts.save_files(draft=draft, changes=changes, actor=actor)
    else:
        same = Draft.objects.filter(state=Draft.State.OPEN, release=before.changed(changes).release).first()
        title = title.strip() or _("Import of articles into %(folder)s") % {"folder": destination.folder}
        saved = same or drafts.create_draft(title=title, changes=changes, actor=actor)
    return Outcome(plan, destination.agents, saved)
