"""Storing releases, making one live, and pausing agents."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db import IntegrityError, transaction

from agents_app.engine.config import Workspace
from agents_app.releases import hooks, live, privacy, storage
from agents_app.releases.errors import Superseded
from agents_app.releases.models import AgentPause, Publication, Release
from agents_app.releases.selectors import live_publication
from audit_app.engine.steps import StepType
from audit_app.privacy.holds import privacy_transaction
from audit_app.services import record_action
from zolva_base.encryption import clean_text


def store(workspace: Workspace) -> Release:
    """Store the workspace's files as a release, without making it live.

    Call it in `privacy_transaction`, opened before any other lock is taken, so that no erasure misses this
    copy.
    """
    privacy.refuse_erased_cases(workspace)
    return storage.write(workspace)


def publish(
    *,
    workspace: Workspace,
    after: int,
    how: str,
    actor: str,
    note: str = "",
    evidence: Mapping[str, Any] | None = None,
    restores: Publication | None = None,
    alongside: Callable[[Publication], object] | None = None,
) -> Publication:
    """Validate the workspace against the deployed tools, and make it the live release.

    Raises `Superseded` if publication number `after` is no longer the live one. `alongside` runs in the same
    transaction, before the audit log's lock is taken.
    """
    live.assemble(workspace)
    with privacy_transaction():
        release = store(workspace)
        try:
            # The number is the primary key, so of two publishers on one base only the first succeeds.
            publication = Publication.objects.create(
                number=after + 1,
                release=release,
                how=how,
                actor=actor,
                note=clean_text(note),
                evidence=dict(evidence or {}),
                restores=restores,
            )
        except IntegrityError:
            raise Superseded from None
        if alongside:
            alongside(publication)
        for feature in hooks.review_hooks:
            if feature.on_release:
                feature.on_release(publication)
        record_action(
            StepType.RELEASE_PUBLISHED,
            actor=actor,
            release=workspace.release,
            data={"note": note, **(evidence or {})},
            labels={"number": publication.number, "how": how},
        )
        transaction.on_commit(live.expire)
    return publication


def import_first(*, workspace: Workspace, actor: str) -> Publication:
    """Publish the workspace as release 1 if the database has none. Returns the live publication."""
    while (publication := live_publication()) is None:
        try:
            return publish(workspace=workspace, after=0, how=Publication.How.FIRST_START, actor=actor)
        except Superseded:
            continue
    return publication


@transaction.atomic
def pause_agent(*, agent: str, reason: str, actor: str) -> None:
    _pause, created = AgentPause.objects.get_or_create(
        agent=agent, defaults={"actor": actor, "reason": reason}
    )
    if created:
        record_action(StepType.AGENT_PAUSED, actor=actor, agent=agent, data={"reason": reason})
        transaction.on_commit(live.expire)


@transaction.atomic
def unpause_agent(*, agent: str, actor: str) -> None:
    deleted, _by_model = AgentPause.objects.filter(agent=agent).delete()
    if deleted:
        record_action("agent_unpaused", actor=actor, agent=agent)
        transaction.on_commit(live.expire)
