"""Makes and stores the comparison of what a hijacked model could do before and after a change."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from agents_app.engine.config import ConfigError, Problems, Workspace, load_workspace_config
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.releases import drafts, storage
from agents_app.releases.models import Draft
from evals_app.engine.hostile import HostileReport, HostileSearch, comparison
from evals_app.engine.hostile.search import sample_customers
from evals_app.heartbeat import run_with_heartbeat
from evals_app.models import Comparison, Run

logger = logging.getLogger(__name__)

_INVALID = "{} cannot be loaded with the tools that are deployed now."


class _Failed(Exception):
    """Its message is for the review page."""


def of(draft: Draft) -> QuerySet[Comparison]:
    """The comparisons of exactly these files with exactly this base, newest first."""
    same_files = {"base_hash": draft.base.release_id, "workspace_hash": draft.release_id}
    return Comparison.objects.filter(**same_files).order_by("-id")


def may_matter(draft: Draft) -> bool:
    return comparison.may_matter(*_sides(draft))


def is_required(draft: Draft) -> bool:
    """Whether the gate makes a comparison unasked, and the approver is warned if there is none."""
    sides = _sides(draft)
    return comparison.may_matter(*sides) and any(map(comparison.relies_on_safeguards, sides))


def _sides(draft: Draft) -> tuple[LoadedWorkspace, LoadedWorkspace]:
    return storage.load(drafts.base_workspace(draft)), storage.load(drafts.workspace(draft))


@transaction.atomic
def queue(*, draft: Draft) -> Comparison:
    """A new comparison, unless one is under way. Raises `ChangeRefused` if the draft is closed."""
    draft = drafts.locked(draft)
    if (latest := of(draft).first()) and latest.under_way:
        return latest
    return Comparison.objects.create(base_hash=draft.base.release_id, workspace_hash=draft.release_id)


def perform_for_gate(draft: Draft, is_wanted: Callable[[], bool]) -> None:
    """Compare here and now, if that is required and these files have no result yet."""
    latest = of(draft).first()
    if (latest is None or latest.status != Run.Status.FINISHED) and is_required(draft):
        own = Comparison.objects.create(base_hash=draft.base.release_id, workspace_hash=draft.release_id)
        perform(comparison_id=own.pk, draft=draft, is_wanted=is_wanted)


def perform(*, comparison_id: int, draft: Draft, is_wanted: Callable[[], bool] = lambda: True) -> None:
    """Do a queued comparison, unless another worker has. `is_wanted` is asked at each heartbeat."""
    row = Comparison.objects.filter(pk=comparison_id)
    if not row.filter(status=Run.Status.QUEUED).update(
        status=Run.Status.RUNNING, heartbeat_at=timezone.now()
    ):
        return

    def beat() -> bool:
        row.update(heartbeat_at=timezone.now())
        return is_wanted()

    try:
        if not of(draft).filter(pk=comparison_id).exists():
            raise _Failed("The change was edited before the comparison began.")
        result = _compare(drafts.base_workspace(draft), drafts.workspace(draft), beat)
    except _Failed as failure:
        row.update(status=Run.Status.FAILED, error=str(failure))
    except Exception as error:
        logger.exception("Comparison %s failed", comparison_id)
        row.update(status=Run.Status.FAILED, error=f"It was cut short by {type(error).__name__}.")
    else:
        row.update(status=Run.Status.FINISHED, result=result)


def _compare(before: Workspace, after: Workspace, beat: Callable[[], bool]) -> dict[str, Any]:
    # Both sides get the same customers, so that editing a test makes no difference.
    customers = [*sample_customers(before), *sample_customers(after)]
    new = _report(after, "The change", customers, beat)
    old = _report(before, "The live release", customers, beat)
    files = {
        agent: document.file
        for side in (before, after)
        for agent, document in load_workspace_config(side, Problems()).documents.items()
    }

    def stored(differences: Sequence[comparison.Difference]) -> Iterator[dict[str, str]]:
        return ({**asdict(each), "file": files.get(each.agent, "")} for each in differences)

    return {
        "widened": list(stored(comparison.widened(old, new))),
        "narrowed": list(stored(comparison.narrowed(old, new))),
        "possible": list(stored(comparison.possible(new))),
        "assumptions": new.assumptions,
    }


def _report(files: Workspace, name: str, customers: Sequence[str], beat: Callable[[], bool]) -> HostileReport:
    workspace = Workspace(files, root=settings.ZOLVA_WORKSPACE, release=files.release)
    try:
        search = HostileSearch(workspace, import_string(settings.ZOLVA_ASSEMBLY), customers)
    except ConfigError:
        # Its message is left out, since it may quote a test.
        raise _Failed(_INVALID.format(name)) from None
    if (report := run_with_heartbeat(search.run(), beat)) is None:
        raise _Failed("The test run was stopped.")
    return report
