"""Files in and out: a folder becomes a draft or a release, and a release becomes a folder or a zip."""

import io
import sys
import zipfile
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from agents_app.engine.config import ConfigError, Problems, Workspace
from agents_app.releases import drafts, live, review, services, storage
from agents_app.releases.errors import ChangeRefused, Superseded
from agents_app.releases.models import Draft, Publication, Release
from agents_app.releases.selectors import live_files, live_publication, workspace_of
from audit_app.services import record_action


def import_files(
    *, files: Workspace, actor: str, title: str, publish: bool = False, after: int | None = None
) -> Draft | Publication | None:
    """A draft, or with `publish` a release that had no review here. None if these files are live already.

    Whoever can run a command on the server can do whatever an admin can, so no admin check is made.
    """
    files = Workspace(files, settings.ZOLVA_WORKSPACE or files.root)
    try:
        return _import(files, actor, title, publish, after)
    except ConfigError:
        _refuse_for_lack_of_python(files)
        raise


def _refuse_for_lack_of_python(files: Workspace) -> None:
    """An export holds no Python, which would otherwise show as an error for each plugin and tool."""
    has_python = files.root is not None and any(files.root.glob("*.py"))
    if has_python and not settings.ZOLVA_WORKSPACE:
        return
    checked = live.check(files)
    modules = [name.partition(".")[0] for name in checked.config.settings.plugins]
    tools = {name for agent in checked.config.agents.values() for name in agent.tool_names}
    tools.update(*(checked.config.tools_of_procedures(agent) or () for agent in checked.config.agents))
    absent = [name for name in modules if name not in sys.modules and find_spec(name) is None]
    unknown_tools = [] if has_python else sorted(tools.difference(checked.registry))
    if not (missing := absent or unknown_tools):
        return
    if settings.ZOLVA_WORKSPACE:
        cause = _("ZOLVA_WORKSPACE is %(folder)s, which lacks that code") % {
            "folder": settings.ZOLVA_WORKSPACE
        }
    else:
        cause = _("these files come with no Python")
    message = _(
        "%(names)s could not be imported, because %(cause)s. "
        "Set ZOLVA_WORKSPACE to the folder that the server runs, which holds tools.py and the plugins."
    )
    raise ChangeRefused(message % {"names": ", ".join(missing), "cause": cause})


def _import(
    files: Workspace, actor: str, title: str, publish: bool, after: int | None
) -> Draft | Publication | None:
    if live_publication() is None:
        how = Publication.How.PIPELINE if publish else Publication.How.FIRST_START
        return services.publish(workspace=files, after=0, how=how, actor=actor, note=title)
    current, before = live_files()
    if after not in (None, current.number):
        raise Superseded
    if files.release == before.release or not (paths := drafts.differing(before, files)):
        return None
    drafts.problems_in(files).raise_if_any()
    if publish:
        return services.publish(
            workspace=files,
            after=current.number,
            how=Publication.How.PIPELINE,
            actor=actor,
            note=title,
            evidence=review.unreviewed_evidence(before, files),
        )
    same_draft = Draft.objects.filter(state=Draft.State.OPEN, base=current, release=files.release).first()
    changes = {path: files.get(path) for path in paths}
    return same_draft or drafts.create_draft(title=title, actor=actor, changes=changes, may_connect=True)


def undone_by(files: Workspace) -> dict[str, int]:
    """The files that would go back to how they were before a release made in the console, with its number."""
    undone: dict[str, int] = {}
    now = live_files()[0].release.manifest
    newest_first = Publication.objects.select_related("release").order_by("-number").iterator()
    given = files.manifest()
    for made, previous in pairwise(newest_first):
        if made.how not in (Publication.How.REVIEW, Publication.How.ROLLBACK):
            break
        was, became = storage.unshared_entries(previous.release, made.release)
        for path in drafts.differing(was, became):
            if given.get(path) == was.get(path) != now.get(path):
                undone.setdefault(path, made.number)
    return undone


def export_zip(*, release: Release, actor: str) -> bytes:
    """The same release always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in workspace_of(release).items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, text.encode(), zipfile.ZIP_DEFLATED)
    _record(release, actor, "zip")
    return buffer.getvalue()


def export_folder(*, release: Release, folder: Path, actor: str, replace: bool = False) -> None:
    """Make the folder's config files this release's. Its Python and whatever else it holds stay."""
    files, root = workspace_of(release), folder.resolve()
    present = Workspace.from_folder(root, Problems()) if root.exists() else Workspace({}, root)
    if present.root != root:
        raise ConfigError(_("Give the workspace's own folder, not its agents folder."))
    stale = [path for path in present if path not in files]
    for path in [*files, *stale]:
        if not (root / path).resolve().is_relative_to(root):
            raise ChangeRefused(_("%(path)s is a link that leads out of the folder.") % {"path": path})
    differs = [p for p in files if (root / p).exists() and (root / p).read_bytes() != files[p].encode()]
    if (lost := sorted([*differs, *stale])) and not replace:
        message = _("Exporting would replace or remove these files. Add --force to do so:\n  %(paths)s")
        raise ChangeRefused(message % {"paths": "\n  ".join(lost)})
    _record(release, actor, "folder")
    for path in stale:
        (root / path).unlink()
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())


def _record(release: Release, actor: str, form: str) -> None:
    record_action("config_exported", actor=actor, release=release.hash, labels={"form": form})
