"""`zolva knowledge import`: documents become articles, in a folder or in a change."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from zolva.cli import CommandError, JsonOption, cli_actor, print_json, setup_django, warn
from zolva.cli.commands._knowledge_report import Request, Result, report, report_as_json

_AUDIENCES = "customers (may be quoted), agent (followed, never quoted) or staff (never shown to a model)"
_NEW_CHANGE = "new"


class AudienceName(StrEnum):
    CUSTOMERS = "customers"
    AGENT = "agent"
    STAFF = "staff"


def import_sources(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="Markdown, HTML, PDF, Word or CSV files, folders or zips."),
    ],
    into: Annotated[
        Path, typer.Option(metavar="DIR", help="The articles' folder. A workspace stands for its knowledge/.")
    ],
    audience: Annotated[
        AudienceName | None,
        typer.Option(case_sensitive=False, help=f"Who they are for: {_AUDIENCES}. There is no default."),
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Let this agent use the folder. Repeatable.")
    ] = None,
    change: Annotated[
        str | None,
        typer.Option(
            metavar="new|N",
            help="Write to a new change on the server, or to open change N. DIR is then in the release.",
        ),
    ] = None,
    title: Annotated[str, typer.Option(help="The title of a new change.")] = "",
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the articles that a folder, zip or CSV no longer holds.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what differs, and write nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Turn documents into articles. If any is refused, the rest are imported and the exit code is 1."""
    if change not in (None, _NEW_CHANGE) and not (change and change.isdecimal() and len(change) < 10):
        raise typer.BadParameter('Give "new", or the number of an open change.', param_hint="--change")
    if title and change != _NEW_CHANGE:
        raise typer.BadParameter("It goes with --change new.", param_hint="--title")
    request = Request(sources, into, (audience or _ask_audience()).value, agent or [], prune, dry_run)
    result = _into_folder(request) if change is None else _into_change(request, change, title)
    if as_json:
        print_json(report_as_json(request, result))
    else:
        report(request, result)
    if result.plan.refused:
        raise typer.Exit(1)


def _ask_audience() -> AudienceName:
    if not sys.stdin.isatty():
        raise typer.BadParameter(f"Say who the articles are for: {_AUDIENCES}.", param_hint="--audience")
    warn(f"Articles are for {_AUDIENCES}.")
    while (answer := typer.prompt("Who are these for?", err=True).strip().lower()) not in list(AudienceName):
        warn("Type customers, agent or staff.")
    return AudienceName(answer)


def _into_folder(request: Request) -> Result:
    from agents_app.engine.config import Problems, Workspace
    from agents_app.engine.config.folder import find_root
    from agents_app.engine.config.loader import KNOWLEDGE_FOLDER
    from agents_app.engine.knowledge.importing import sources, target_folder
    from agents_app.engine.knowledge.importing.destination import Destination
    from agents_app.engine.knowledge.importing.plan import plan_import

    folder, root = request.into, target_folder.workspace_of(request.into)
    if root and folder.is_dir() and find_root(folder) == root:
        folder = Path(os.path.relpath(root / KNOWLEDGE_FOLDER))
    existing, destination = target_folder.ArticlesOnDisk(folder), None
    if root:
        inside = folder.resolve().relative_to(root).as_posix()
        destination = Destination(Workspace.from_folder(root, Problems()), inside, request.agents)
    elif request.agents:
        raise CommandError(f"{folder} is not inside a workspace, so --agent names nobody.")
    plan = plan_import(sources.from_paths(request.sources, folder), existing, "", request.audience)
    changes = plan.changes(request.prune)
    agent_files = destination.agent_files if destination and plan.articles else {}
    if not request.dry_run:
        target_folder.write(folder, changes)
        target_folder.write(root or folder, agent_files)
    if root is None or destination is None:
        next_step = (
            f"in a workspace, list {folder} under an agent's `knowledge`. Then run `zolva config import`."
        )
    else:
        next_step = f"`zolva config import {os.path.relpath(root)}` makes a change of them, for review."
        if not destination.agents:
            listing = f"`knowledge: [{destination.folder}/]`"
            next_step = f"no agent uses this folder, so add {listing} to an agent's file. Then {next_step}"
        elif agent_files:
            next_step = f"the folder is now listed in {', '.join(agent_files)}. {next_step}"
    agents = destination.agents if destination else []
    return Result(plan, folder, agents, f"Next: {next_step}" if changes or agent_files else "")


def _into_change(request: Request, change: str, title: str) -> Result:
    from agents_app.engine.knowledge.importing import sources

    files = sources.from_paths(request.sources)
    setup_django()
    from django.conf import settings

    from agents_app.knowledge.importing import NoAgent, import_articles
    from agents_app.releases.errors import ChangeRefused
    from agents_app.releases.models import Draft

    draft = None
    if change != _NEW_CHANGE and not (
        draft := Draft.objects.filter(state=Draft.State.OPEN, pk=change).first()
    ):
        raise CommandError(f"There is no open change {change}. `zolva config status` lists them.")
    try:
        outcome = import_articles(
            files=files,
            folder=request.into.as_posix(),
            audience=request.audience,
            actor=cli_actor(),
            agents=request.agents,
            draft=draft,
            title=title,
            remove_missing=request.prune,
            dry_run=request.dry_run,
        )
    except NoAgent as error:
        raise CommandError(f"{error} Add --agent NAME.") from None
    except ChangeRefused as error:
        raise CommandError(str(error)) from None
    if (saved := outcome.draft) is None:
        return Result(outcome.plan, None, outcome.agents, "")
    link = f"{settings.ZOLVA_PUBLIC_URL}{saved.get_absolute_url()}"
    next_step = f"Change {saved.pk} holds these articles. Review it at {link}"
    return Result(outcome.plan, None, outcome.agents, next_step, saved.pk)
