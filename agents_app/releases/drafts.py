"""Writing a draft: starting it, saving files, rebasing it and discarding it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.engine.config import (
    ConfigError,
    Problem,
    Problems,
    Workspace,
    file_hash,
    is_config,
    normalise_text,
)
from agents_app.engine.runtime import Runtime
from agents_app.releases import hooks, live, merging, storage
from agents_app.releases.admin_only import admin_only, connections_of
from agents_app.releases.errors import (
    ChangeRefused,
    DescriptionConflict,
    EditConflict,
    MergeConflict,
    NeedsAdmin,
    Superseded,
)
from agents_app.releases.models import Draft, DraftEvent, Publication, Release
from agents_app.releases.selectors import is_outdated, live_files, workspace_of
from agents_app.releases.services import store
from agents_app.server import database
from audit_app.engine.steps import Step
from audit_app.privacy.holds import privacy_transaction
from audit_app.services import record_action
from zolva_base.encryption import clean_text

Changes = Mapping[str, str | None]
Kind = DraftEvent.Kind
MAX_TITLE = 200


def workspace(draft: Draft) -> Workspace:
    return workspace_of(draft.release)


def base_workspace(draft: Draft) -> Workspace:
    return workspace_of(draft.base.release)


def problems_in(files: Workspace) -> Problems:
    """Everything that `zolva validate` finds, against the tools deployed now. It imports plugins."""
    return live.check(files).problems


def try_text(draft: Draft, path: str, text: str, *, may_connect: bool = False) -> Problems:
    """What would be wrong with the draft if this file had this text."""
    found, before = Problems(), workspace(draft)
    try:
        after = _edited(before, {path: text})
    except ConfigError as error:
        found.extend(error.problems)
        return found
    if not may_connect:
        found.extend(needing_admin(draft, after))
    if found:
        return found
    # Checking imports plugins, and importing runs code, so a half-typed name must never get that far.
    if any(new.place == ("plugins",) for new in connections_of(after) - connections_of(before)):
        found.warn(path, None, _("A new plugin is imported, and the files checked, when you save."))
        return found
    return problems_in(after)


def runtime(draft: Draft) -> Runtime:
    """The draft assembled for a rehearsal, or `ConfigError`."""
    if is_outdated(draft) and connections_of(base_workspace(draft)) - connections_of(live_files()[1]):
        # An address or a key that an admin has since withdrawn must not live on in an old draft.
        raise ConfigError(_("The live release has other connections. Bring this change up to date first."))
    return live.assemble(workspace(draft))


def create_draft(
    *,
    title: str,
    actor: str,
    changes: Changes | None = None,
    description: str = "",
    may_connect: bool = False,
) -> Draft:
    """A draft of the live release with these files written or, for None, removed."""
    with privacy_transaction():
        base, before = live_files()
        after = _edited(before, changes or {})
        if not may_connect and (problems := admin_only(after, base=before)):
            raise NeedsAdmin(problems)
        draft = Draft.objects.create(
            title=_title(title),
            description=clean_text(description),
            base=base,
            release=store(after),
            created_by=actor,
        )
        log(draft, Kind.CREATED, actor, paths=differing(before, after))
    return draft


def save_files(
    *,
    draft: Draft,
    changes: Changes,
    actor: str,
    seen: Mapping[str, str] | None = None,
    overrule: Collection[str] = (),
    may_connect: bool = False,
) -> Draft:
    """Write files or, for None, remove them. Each is merged with what others have saved meanwhile.

    The edits are taken to be of `draft`'s files as given, unless `seen` has a file's `version`. A clash
    raises `EditConflict`, unless its `mark` is in `overrule`.
    """
    with privacy_transaction():
        given, draft = draft, locked(draft)
        before = workspace(draft)
        opened = before if given.release_id == draft.release_id else workspace(given)
        versions = {**{path: version(opened, path) for path in changes}, **(seen or {})}
        merged = _onto_newest(draft, before, _edited(before, changes), versions, overrule)
        after = _edited(before, merged)
        if not (paths := differing(before, after)):
            return draft
        if not may_connect and (problems := needing_admin(draft, after)):
            raise NeedsAdmin(problems)
        _revise(draft, after)
        log(draft, Kind.EDITED, actor, paths=paths)
    return draft


def _onto_newest(
    draft: Draft, newest: Workspace, edited: Workspace, versions: Mapping[str, str], overrule: Collection[str]
) -> Changes:
    changes = {}
    for path in differing(newest, edited):
        if versions[path] == version(newest, path):
            changes[path] = edited.get(path)
            continue
        if (opened := text_at(draft, path, versions[path])) is None:
            raise EditConflict(path)
        result = merging.merge_versions(path, opened, edited.get(path), newest.get(path))
        if isinstance(result, merging.FileConflict):
            if any(clash.mark not in overrule for clash in result.merged.clashes):
                raise EditConflict(path, result)
            result = result.take("mine")
        changes[path] = result
    return changes


def text_at(draft: Draft, path: str, wanted: str) -> str | None:
    """An earlier `version` of one of the draft's files. None if it had none such, or erasure changed it."""
    states = Release.objects.filter(pk__in=draft.events.values("release"))
    if is_config(path):
        # A file that erasure changed before it was opened is still stored under its first hash.
        hashes = [state.entries[path] for state in states if path in state.entries]
    else:
        hashes = [wanted] if storage.has_listed(states, path, wanted) else []
    return next((blob.text for blob in storage.blobs(hashes) if file_hash(blob.text) == wanted), None)


def reword(
    *, draft: Draft, title: str, description: str, actor: str, seen: Mapping[str, str] | None = None
) -> Draft:
    """Save the title or the description, whichever differs from `seen`. By default that is `draft`'s."""
    typed = {"title": _title(title), "description": _plain(description)}
    shown = {"title": draft.title, "description": draft.description, **(seen or {})}
    edited = {name: text for name, text in typed.items() if text != _plain(shown[name])}
    with transaction.atomic():
        draft = locked(draft)
        stored = {"title": draft.title, "description": _plain(draft.description)}
        theirs = {
            name: stored[name] for name in edited if stored[name] not in (_plain(shown[name]), typed[name])
        }
        if theirs:
            raise DescriptionConflict(theirs)
        if (facts := stored | edited) != stored:
            draft.title, draft.description = facts["title"], facts["description"]
            draft.save(update_fields=["title", "description"])
            record_action("draft_described", actor=actor, data=facts, labels={"draft": draft.pk})
    return draft


def plan_rebase(draft: Draft) -> tuple[Publication, merging.Merge]:
    """What rebasing the draft onto the live release would give. Changes nothing."""
    onto, theirs = live_files()
    return onto, merging.merge_files(base_workspace(draft), workspace(draft), theirs)


def rebase_draft(
    *,
    draft: Draft,
    actor: str,
    resolved: Changes | None = None,
    seen: tuple[int, int] | None = None,
    may_connect: bool = False,
) -> Draft:
    """Move the draft onto the live release.

    `resolved` has the chosen text of each file that conflicts. `seen` is the draft's revision and the live
    release's number at the time that those texts were chosen.
    """
    if resolved and seen is None:
        raise ChangeRefused(_("Say for which revision and release the conflicts were settled."))
    with privacy_transaction():
        draft = locked(draft)
        onto, merge = plan_rebase(draft)
        if onto.number == draft.base_id:
            return draft
        if seen and seen != (draft.revision, onto.number):
            if seen[0] == draft.revision:
                raise Superseded
            raise ChangeRefused(_("The change was edited meanwhile."))
        settled = {path: text for path, text in (resolved or {}).items() if path in merge.conflicts}
        if unsettled := [path for path in merge.conflicts if path not in settled]:
            raise MergeConflict(unsettled)
        theirs = workspace_of(onto.release)
        after = _edited(theirs, {**merge.changes, **settled})
        if not may_connect and (problems := needing_admin(draft, after, onto=theirs)):
            raise NeedsAdmin(problems)
        draft.base = onto
        _revise(draft, after)
        log(draft, Kind.CARRIED, actor)
        if settled:  # Resolving a conflict counts as an edit, so it makes the actor an author.
            log(draft, Kind.EDITED, actor, paths=sorted(settled))
    return draft


def discard_draft(*, draft: Draft, actor: str, reason: str = "") -> Draft:
    with database.atomic():
        draft = locked(draft)
        close(draft, Draft.State.DISCARDED)
        log(draft, Kind.DISCARDED, actor, note=reason)
    return draft


def needing_admin(draft: Draft, after: Workspace, onto: Workspace | None = None) -> list[Problem]:
    """Why going from the draft's saved files to `after` needs an admin. `onto` is a newer base."""
    base = base_workspace(draft)
    return admin_only(after, base=base if onto is None else onto, already_made=(base, workspace(draft)))


def version(files: Workspace, path: str) -> str:
    return file_hash(files[path]) if path in files else ""


def differing(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _text in before.items() ^ after.items()})


def statuses(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """Whether each file that differs was `added`, `removed` or `edited`."""

    def status(path: str) -> str:
        if path not in before:
            return "added"
        return "edited" if path in after else "removed"

    return {path: status(path) for path in differing(before, after)}


def locked(draft: Draft) -> Draft:
    """The draft as it is now, held until the transaction ends."""
    current = Draft.objects.select_for_update().get(pk=draft.pk)
    if current.state == Draft.State.PUBLISHED:
        raise ChangeRefused(_("This change has been published. Start another to edit further."))
    if current.state == Draft.State.DISCARDED:
        raise ChangeRefused(_("This change has been discarded. Start another to edit further."))
    return current


def close(draft: Draft, state: Draft.State, publication: Publication | None = None) -> None:
    draft.state, draft.publication, draft.updated_at = state, publication, timezone.now()
    draft.save()
    draft.chats.all().delete()
    for feature in hooks.review_hooks:
        if feature.on_closed:
            feature.on_closed(draft)


def add_event(draft: Draft, kind: Kind, actor: str, paths: Sequence[str] = (), note: str = "") -> None:
    draft.events.create(
        kind=kind,
        actor=actor,
        revision=draft.revision,
        release_id=draft.release_id,
        base_id=draft.base_id,
        paths=list(paths),
        note=clean_text(note),
    )


def log(
    draft: Draft, kind: Kind, actor: str, *, paths: Sequence[str] = (), note: str = "", **facts: Any
) -> None:
    """The step in the draft's own history and in the audit log, which gets paths but no file's text."""
    add_event(draft, kind, actor, paths, note)
    step = Step(
        f"draft_{kind}",
        "",
        "",
        actor=actor,
        release=draft.release_id,
        data={"title": draft.title, "paths": list(paths), "note": note, **facts},
        labels={"draft": draft.pk, "revision": draft.revision, "base": draft.base_id},
    )
    database.audit([step])


def _edited(before: Workspace, changes: Changes) -> Workspace:
    """A file that does not parse is refused, since nobody could tell what it would reach."""
    after, problems = before.changed(changes), Problems()
    for path in differing(before, after):
        if path in after and is_config(path):
            after.document(path, problems)
    problems.raise_if_any()
    return after


def _revise(draft: Draft, files: Workspace) -> None:
    draft.release, draft.updated_at = store(files), timezone.now()
    draft.revision += 1
    draft.save()


def _plain(text: str) -> str:
    """A browser sends CRLF line ends, whatever it was given."""
    return normalise_text(clean_text(text)).strip()


def _title(title: str) -> str:
    if not (title := " ".join(clean_text(title).split())):
        raise ChangeRefused(_("Give the change a title."))
    return title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…"
