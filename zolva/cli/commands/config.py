"""`zolva config`: files to and from releases."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zolva.cli import CommandError, JsonOption, cli_actor, group, print_json, say, setup_django, warn

if TYPE_CHECKING:
    from agents_app.engine.config import Workspace
    from agents_app.releases.models import Publication

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The workspace, its agents/ folder, or a zip.")]

_MAX_MARKDOWN_FILES_LISTED = 50


def register(app: typer.Typer) -> None:
    config = group(app, "config", help="Move files to and from releases.")
    config.command("import")(import_folder)
    config.command("export")(export)
    config.command("status")(status)


@contextmanager
def _database() -> Iterator[None]:
    setup_django()
    from agents_app.releases.errors import ChangeRefused

    try:
        yield
    except ChangeRefused as error:
        raise CommandError(str(error)) from None


def _read(source: Path) -> "Workspace":
    from agents_app.engine.config import Workspace
    from agents_app.engine.config.archive import read_zip

    is_zip = source.suffix.lower() == ".zip" and not source.is_dir()
    return read_zip(source) if is_zip else Workspace.from_folder(source)


def import_folder(
    folder: Folder,
    publish: Annotated[
        bool, typer.Option("--publish", help="Go live now, for a pipeline that has its own review.")
    ] = False,
    title: Annotated[str, typer.Option(help="What the change is, such as a commit's subject.")] = "",
    after: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Refuse unless release N is the live one.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a draft of the folder's files, for review in the console."""
    files = _read(folder)
    with _database():
        from django.conf import settings

        from agents_app.releases import import_export, selectors
        from agents_app.releases.drafts import statuses
        from agents_app.releases.models import Draft

        previous = selectors.live_publication()
        title = title.strip() or f"Import of {(files.root or folder).name}"
        undone = import_export.undone_by(files) if previous else {}
        made = import_export.import_files(
            files=files, actor=cli_actor(), title=title, publish=publish, after=after
        )
        live = selectors.live_files()[0]
        changes: Mapping[str, str] = {}
        if previous and made:
            changes = statuses(selectors.workspace_of(previous.release), files)
    if made:
        _warn_of_undone(undone)
    if made is None:
        outcome = "unchanged"
        summary = f"These files are release {live.number}, which is live. Nothing to import."
    elif isinstance(made, Draft):
        link = f"{settings.ZOLVA_PUBLIC_URL}{made.get_absolute_url()}"
        outcome = "draft"
        summary = f"Change {made.pk} holds these files. Review it at {link}"
    else:
        outcome = "published"
        summary = f"Release {made.number} is live ({made.release_id[:12]})."
    if as_json:
        change = made.pk if isinstance(made, Draft) else None
        print_json({"outcome": outcome, "change": change, "live": _publication_json(live), "files": changes})
        return
    _say_changes(changes)
    if outcome == "published":
        for entry in live.evidence.get("loosens", ()):
            place = f" ({entry['path']})" if entry["path"] else ""
            warn(f"Loosens safety: {entry['text']}{place}")
    say(summary)


def export(
    target: Annotated[Path, typer.Argument(metavar="DIR", help="A folder, or a file ending in .zip.")],
    release: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=2**31 - 1, help="By default, the live release.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace config files that differ, and remove those it lacks.")
    ] = False,
) -> None:
    """Write a release's files, exactly as they were approved."""
    with _database():
        from agents_app.releases import import_export, selectors
        from agents_app.releases.models import Publication

        chosen: Publication | None = selectors.live_files()[0]
        if release is not None:
            chosen = Publication.objects.filter(number=release).first()
        if chosen is None:
            raise CommandError(f"There is no release {release}. `zolva config status` names the live one.")
        if target.suffix.lower() != ".zip":
            import_export.export_folder(
                release=chosen.release, folder=target, actor=cli_actor(), replace=force
            )
        elif target.exists() and not force:
            raise CommandError(f"{target} exists. Add --force to replace it.")
        else:
            target.write_bytes(import_export.export_zip(release=chosen.release, actor=cli_actor()))
        for path in selectors.erased_paths(chosen.release):
            warn(f"{path} lacks the cases that were erased with a customer's data.")
    count = len(chosen.release.manifest)
    say(f"Wrote the {count} files of release {chosen.number} to {target.resolve()}")


def status(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Compare this folder or zip; exit 1 if it differs.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the live release and the open changes."""
    files = None if folder is None else _read(folder)
    with _database():
        from agents_app.releases import selectors
        from agents_app.releases.drafts import statuses
        from agents_app.releases.models import Draft

        live, current = selectors.live_files()
        open_drafts = selectors.drafts_with_stage().filter(state=Draft.State.OPEN).order_by("pk")
        columns = ("id", "title", "base", "stage", "outdated")
        drafts: list[Any] = list(open_drafts.values(*columns))
        changes = {} if files is None else statuses(current, files)
    if as_json:
        print_json(
            {"live": _publication_json(live), "changes": drafts, "files": None if files is None else changes}
        )
    else:
        say(f"Release {live.number} is live ({live.release_id[:12]}).")
        say(f"Published {live.at:%Y-%m-%d %H:%M} UTC by {live.actor} ({live.how.replace('_', ' ')}).")
        for draft in drafts:
            stage = draft["stage"] or "being edited"
            if draft["outdated"]:
                stage = "out of date"
            say(f"Change {draft['id']}, {stage}: {draft['title']}")
        if files is not None:
            say(f"{folder} differs from it:" if changes else f"{folder} holds the same files.")
            _say_changes(changes)
    if changes:
        raise typer.Exit(1)


def _only_counted(paths: Iterable[str]) -> set[str]:
    """Every config file is named. Of many Markdown files, the first are named and the rest are counted."""
    from agents_app.engine.config import is_markdown

    return set(list(filter(is_markdown, paths))[_MAX_MARKDOWN_FILES_LISTED:])


def _warn_of_undone(undone: Mapping[str, int]) -> None:
    left_out = _only_counted(undone)
    named = [(number, path) for path, number in undone.items() if path not in left_out]
    counts = Counter(undone[path] for path in left_out)
    counted = [(number, f"{count:,} more of its files") for number, count in sorted(counts.items())]
    for number, what in named + counted:
        warn(f"This undoes what release {number}, made in the console, did to {what}.", style="yellow")


def _say_changes(changes: Mapping[str, str]) -> None:
    left_out = _only_counted(changes)
    for path, what in changes.items():
        if path not in left_out:
            say(f"  {what:8}{path}")
    if left_out:
        counts = Counter(changes[path] for path in left_out)
        summary = ", ".join(f"{count:,} {what}" for what, count in sorted(counts.items()))
        say(f"  More Markdown files: {summary}. --json lists every file.")


def _publication_json(live: "Publication") -> dict[str, Any]:
    return {
        "number": live.number,
        "release": live.release_id,
        "how": live.how,
        "actor": live.actor,
        "at": live.at,
    }
