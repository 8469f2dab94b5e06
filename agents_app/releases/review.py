"""From a draft to a live release: the checks, approval by a second person, publishing and rolling back.

The `draft` given to a service is the revision that its caller saw. If it has moved on, the step is refused.
"""

import logging
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents_app.engine.config import Problem, Workspace
from agents_app.engine.file_kinds import Sentence
from agents_app.engine.knowledge.listed import stranded_articles
from agents_app.releases import drafts, hooks, services
from agents_app.releases.admin_only import admin_only
from agents_app.releases.descriptions import Difference
from agents_app.releases.errors import ChangeRefused, NeedsAdmin, Superseded
from agents_app.releases.hooks import GATE, CheckOutcome
from agents_app.releases.models import Draft, DraftEvent, Publication
from agents_app.releases.safety_changes import find_safety_changes, safety_changes_in
from agents_app.releases.selectors import (
    REVIEWING,
    USER,
    authors_of,
    is_author,
    is_outdated,
    is_withdrawn_override,
    live_files,
    workspace_of,
)

logger = logging.getLogger(__name__)

Kind = DraftEvent.Kind


@dataclass(frozen=True)
class CheckResult:
    key: str
    label: str
    required: bool
    outcome: CheckOutcome


class ReviewStatus:
    """The state of one revision's review. Each property is computed when it is first read."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @cached_property
    def before(self) -> Workspace:
        return drafts.base_workspace(self.draft)

    @cached_property
    def after(self) -> Workspace:
        return drafts.workspace(self.draft)

    @cached_property
    def difference(self) -> Difference:
        return Difference(self.before, self.after)

    @cached_property
    def paths(self) -> list[str]:
        return list(self.difference.statuses)

    @cached_property
    def problems(self) -> list[Problem]:
        # An agent whose file has errors may still list its articles, so those errors come first.
        errors = drafts.problems_in(self.after).errors
        return errors or stranded_articles(self.difference.old.config, self.difference.new.unclaimed)

    @cached_property
    def safety_changes(self) -> list[Sentence]:
        return [*safety_changes_in(self.difference.old, self.difference.new), *self.later_safety_changes]

    @cached_property
    def later_safety_changes(self) -> list[Sentence]:
        """Those that other features find in the background, which can arrive while the page is open."""
        found: list[Sentence] = []
        for key, feature in hooks.review_hooks.entries.items():
            try:
                found += feature.safety_changes(self.draft) if feature.safety_changes else ()
            except Exception:
                logger.exception("The safety changes from %s could not be read", key)
                found.append(Sentence("", _("Part of this change could not be checked for safety.")))
        return found

    @cached_property
    def authors(self) -> list[str]:
        return authors_of(self.draft)

    @property
    def has_no_console_author(self) -> bool:
        """True if only commands wrote it. The approver could then be its author without our knowing."""
        return not any(author.startswith(USER) for author in self.authors)

    @cached_property
    def outdated(self) -> bool:
        return is_outdated(self.draft)

    @cached_property
    def results(self) -> list[CheckResult]:
        checks = {key: each.check for key, each in hooks.review_hooks.entries.items() if each.check}
        found = []
        for key, check in checks.items():
            is_required = check.required or key == GATE
            if outcome := self._outcome(key, check, is_required):
                found.append(CheckResult(key, str(check.label), is_required, outcome))
        if GATE not in checks:
            absent = CheckOutcome("failed", _("No gate is installed, so nothing can pass it."))
            found.insert(0, CheckResult(GATE, _("Gate"), True, absent))
        return found

    def _outcome(self, key: str, check: hooks.ReleaseCheck, is_required: bool) -> CheckOutcome | None:
        unreadable = CheckOutcome("failed", _("This check could not be read, which counts as failing."))
        try:
            outcome = check.outcome(self.draft)
        except Exception:
            logger.exception("The check %s could not be read", key)
            return unreadable
        return unreadable if outcome is None and is_required else outcome

    @cached_property
    def _events(self) -> list[DraftEvent]:
        """This revision's events, newest first. So an edit or a rebase voids any approval or override."""
        draft = self.draft
        bound = draft.events.filter(revision=draft.revision, release=draft.release_id, base=draft.base_id)
        return list(bound.order_by("-pk"))

    @cached_property
    def stage(self) -> DraftEvent | None:
        return next((event for event in self._events if event.kind in REVIEWING), None)

    @cached_property
    def override(self) -> DraftEvent | None:
        """An admin's override, if the gate still needs one."""
        if any(result.key == GATE and result.outcome.state == "passed" for result in self.results):
            return None
        return next((event for event in self._events if event.kind == Kind.OVERRIDDEN), None)

    @cached_property
    def approval(self) -> DraftEvent | None:
        """An approval given on a green gate does not cover an override that came after it."""
        stage, override = self.stage, self.override
        if stage is None or stage.kind != Kind.APPROVED or (override and override.pk > stage.pk):
            return None
        return stage

    @cached_property
    def failing(self) -> list[CheckResult]:
        return [
            result
            for result in self.results
            if result.required
            and result.outcome.state != "passed"
            and not (result.key == GATE and self.override)
        ]

    @cached_property
    def why_unreviewable(self) -> str:
        """Why the files cannot be reviewed at all, if they cannot."""
        if not self.draft.is_open:
            return _("This change is closed.")
        if self.outdated:
            return _("Another release has gone live since. Bring this change up to date first.")
        if not self.paths:
            return _("This change does not differ from the live release.")
        if self.problems:
            return _("The files have errors. The first is: %(problem)s") % {"problem": self.problems[0]}
        return ""

    @property
    def is_held_by_gate(self) -> bool:
        return any(result.key == GATE for result in self.failing)

    @property
    def running(self) -> bool:
        return any(result.outcome.state == "running" for result in self.results)

    @property
    def blocker(self) -> str:
        """Why it cannot be approved or published, if it cannot."""
        return self.why_unreviewable or self.failing_summary

    @property
    def failing_summary(self) -> str:
        return " ".join(f"{result.label}: {result.outcome.summary}" for result in self.failing)

    def evidence(self) -> dict[str, Any]:
        approval, override = self.approval, self.override
        return {
            "change": self.draft.pk,
            "title": self.draft.title,
            "based_on": self.draft.base.release_id,
            "paths": self.paths,
            "authors": self.authors,
            "approver": approval and approval.actor,
            "approved_at": approval and approval.at.isoformat(),
            "checks": [{"key": r.key, "label": r.label, **asdict(r.outcome)} for r in self.results],
            "override": override and {"actor": override.actor, "reason": override.note},
            "loosens": [asdict(entry) for entry in self.safety_changes],
        }


def submit(*, draft: Draft, actor: str, note: str = "") -> None:
    """Ask for approval, which puts the draft on the Overview of those who may give it.

    Whoever asks for a draft that was written only by command becomes its author.
    """
    _refuse_if(ReviewStatus(draft).blocker)
    with transaction.atomic():
        status = ReviewStatus(_lock_unchanged(draft))
        if status.has_no_console_author:
            drafts.log(draft, Kind.ADOPTED, actor)
        if not status.approval:
            drafts.log(draft, Kind.SUBMITTED, actor, note=note)


def send_back(*, draft: Draft, reason: str, actor: str) -> None:
    """Ask for changes. It withdraws any approval."""
    _require_text(reason, _("Say what should change."))
    with transaction.atomic():
        drafts.log(_lock_unchanged(draft), Kind.RETURNED, actor, note=reason)


def override_gate(*, draft: Draft, reason: str, actor: str) -> None:
    """Let this revision past the gate. It still needs valid files and a second person."""
    _require_text(reason, _("Give the reason for overriding the gate."))
    status = ReviewStatus(draft)
    _refuse_if(status.why_unreviewable)
    if not status.is_held_by_gate:
        raise ChangeRefused(_("The gate does not hold this change back."))
    with transaction.atomic():
        drafts.log(_lock_unchanged(draft), Kind.OVERRIDDEN, actor, note=reason, gate=status.failing_summary)


def approve(*, draft: Draft, actor: str, accept_loosening: bool, note: str = "") -> None:
    """`accept_loosening` says that the approver has read how the change loosens safety, if it does."""
    status = ReviewStatus(draft)
    # The order matters: once a draft has a console author, any further author makes a new revision.
    if status.has_no_console_author:
        raise ChangeRefused(
            _("This change came from the command line. One person asks for approval, another gives it.")
        )
    if is_author(draft, actor):
        raise ChangeRefused(_("You are an author of this change, so someone else must approve it."))
    _refuse_if(status.blocker)
    if status.safety_changes and not accept_loosening:
        raise ChangeRefused(_("This change loosens safety. Tick the box to say that you have read how."))
    facts = {
        key: value for key, value in status.evidence().items() if key in ("checks", "override", "loosens")
    }
    with transaction.atomic():
        drafts.log(_lock_unchanged(draft), Kind.APPROVED, actor, note=note, **facts)


def publish_draft(*, draft: Draft, actor: str) -> Publication:
    status = ReviewStatus(draft)
    _refuse_if(status.blocker)
    _require_approval(status)

    def close(publication: Publication) -> None:
        # Read again under the lock: an edit, a red run or a withdrawal may have come in between.
        now = ReviewStatus(_lock_unchanged(draft))
        _refuse_if(now.failing_summary)
        _require_approval(now)
        drafts.add_event(now.draft, Kind.PUBLISHED, actor)
        drafts.close(now.draft, Draft.State.PUBLISHED, publication)

    return services.publish(
        workspace=status.after,
        after=draft.base_id,
        how=Publication.How.REVIEW,
        actor=actor,
        note=draft.title,
        evidence=status.evidence(),
        alongside=close,
    )


def roll_back(
    *,
    to: Publication,
    after: int,
    reason: str,
    actor: str,
    may_connect: bool = False,
    may_override: bool = False,
) -> Publication:
    """Make an earlier release live again under a new number, provided that `after` still is the live one."""
    _require_text(reason, _("Give the reason for rolling back."))
    current, before = live_files()
    if current.number != after:
        raise Superseded
    if current.release_id == to.release_id:
        raise ChangeRefused(_("These files are live already."))
    if not may_override and is_withdrawn_override(to.release):
        raise ChangeRefused(
            _("These files overrode the gate and were rolled back. Only an admin may restore them.")
        )
    files = workspace_of(to.release)
    if not may_connect and (problems := admin_only(files, base=before)):
        raise NeedsAdmin(problems)
    evidence = {"restores": to.number, **unreviewed_evidence(before, files)}
    return services.publish(
        workspace=files,
        after=after,
        how=Publication.How.ROLLBACK,
        actor=actor,
        note=reason,
        evidence=evidence,
        restores=to,
    )


def unreviewed_evidence(before: Workspace, after: Workspace) -> dict[str, Any]:
    """What is kept about a publication that had no review here."""
    loosens = [asdict(entry) for entry in find_safety_changes(before, after)]
    return {"based_on": before.release, "paths": drafts.differing(before, after), "loosens": loosens}


def require_revision(draft: Draft, revision: int) -> None:
    if draft.revision != revision:
        raise ChangeRefused(_("This change was edited after you opened it. Read it again first."))


def _lock_unchanged(seen: Draft) -> Draft:
    current = drafts.locked(seen)
    require_revision(current, seen.revision)
    return current


def _require_approval(status: ReviewStatus) -> None:
    if status.approval is None:
        raise ChangeRefused(_("Someone who is not an author must approve this change first."))


def _refuse_if(reason: str) -> None:
    if reason:
        raise ChangeRefused(reason)


def _require_text(text: str, complaint: str) -> None:
    if not text.strip():
        raise ChangeRefused(complaint)
