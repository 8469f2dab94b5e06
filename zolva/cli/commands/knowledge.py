"""`zolva knowledge`: import documents as articles, and try a search."""

import os
import sys
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zolva.cli import CommandError, JsonOption, cli_actor, group, print_json, say, setup_django, warn

if TYPE_CHECKING:
    from agents_app.engine.knowledge.front_matter import Audience
    from agents_app.engine.knowledge.importing.plan import ImportPlan
    from agents_app.engine.knowledge.results import SearchResult

_AUDIENCES = "customers (may be quoted), agent (followed, never quoted) or staff (never shown to a model)"
_NEW_CHANGE = "new"
_MISSING_LISTED = 20


class AudienceName(StrEnum):
    CUSTOMERS = "customers"
    AGENT = "agent"
    STAFF = "staff"


@dataclass(frozen=True)
class _Request:
    sources: list[Path]
    into: Path
    audience: "Audience"
    agents: list[str]
    prune: bool
    dry_run: bool


@dataclass(frozen=True)
class _Result:
    plan: "ImportPlan"
    #: What the plan's paths are relative to. None for a release's root.
    folder: Path | None
    agents: list[str]
    next_step: str
    change: int | None = None


def register(app: typer.Typer) -> None:
    knowledge = group(app, "knowledge", help="Import articles, and try a search.")
    knowledge.command("import")(import_sources)
    knowledge.command("search")(search)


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
    request = _Request(sources, into, (audience or _ask_audience()).value, agent or [], prune, dry_run)
    result = _into_folder(request) if change is None else _into_change(request, change, title)
    if as_json:
        print_json(_as_json(request, result))
    else:
        _report(request, result)
    if result.plan.refused:
        raise typer.Exit(1)


def _ask_audience() -> AudienceName:
    if not sys.stdin.isatty():
        raise typer.BadParameter(f"Say who the articles are for: {_AUDIENCES}.", param_hint="--audience")
    warn(f"Articles are for {_AUDIENCES}.")
    while (answer := typer.prompt("Who are these for?", err=True).strip().lower()) not in list(AudienceName):
        warn("Type customers, agent or staff.")
    return AudienceName(answer)


def _into_folder(request: _Request) -> _Result:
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
    return _Result(plan, folder, agents, f"Next: {next_step}" if changes or agent_files else "")


def _into_change(request: _Request, change: str, title: str) -> _Result:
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
        return _Result(outcome.plan, None, outcome.agents, "")
    link = f"{settings.ZOLVA_PUBLIC_URL}{saved.get_absolute_url()}"
    next_step = f"Change {saved.pk} holds these articles. Review it at {link}"
    return _Result(outcome.plan, None, outcome.agents, next_step, saved.pk)


def _shown(result: _Result, path: str) -> str:
    return (result.folder / path).as_posix() if result.folder else path


def _report(request: _Request, result: _Result) -> None:
    plan = result.plan
    for article in plan.articles:
        if article.status != "unchanged":
            say(f"  {article.status:9}{_shown(result, article.path)}")
            for note in article.notes:
                say(f"{'':11}{note}")
    for path in plan.missing if request.prune else ():
        say(f"  {'removed':9}{_shown(result, path)}")
    for refused in plan.refused:
        warn(f"Refused {refused.source}: {refused.cause}", style="red")
    counts = [f"{len(plan.with_status(status)):,} {status}" for status in ("new", "changed", "unchanged")]
    counts += [f"{len(plan.missing):,} removed"] if request.prune else []
    say(f"{', '.join(counts)}, {len(plan.refused):,} refused.")
    if narrower := sum(article.audience != request.audience for article in plan.articles):
        say(f'Kept for a narrower audience than "{request.audience}": {narrower:,}.')
    if plan.skipped:
        say(f"Pictures, styles and scripts, which were passed over: {len(plan.skipped):,}.")
    if plan.missing and not request.prune:
        say(f"Kept, though not in the source: {len(plan.missing):,}. Add --prune to remove them.")
        for path in plan.missing if len(plan.missing) <= _MISSING_LISTED else ():
            say(f"  {'kept':9}{_shown(result, path)}")
    if request.dry_run:
        say("This was a dry run: nothing was written.")
    elif result.next_step:
        say(result.next_step)


def _as_json(request: _Request, result: _Result) -> dict[str, Any]:
    plan = result.plan

    def entries(status: str) -> list[dict[str, Any]]:
        return [
            {
                "article": _shown(result, each.path),
                "title": each.title,
                "audience": each.audience,
                "source": each.source,
                "notes": each.notes,
            }
            for each in plan.with_status(status)
        ]

    missing = [_shown(result, path) for path in plan.missing]
    return {
        "new": entries("new"),
        "changed": entries("changed"),
        "unchanged": len(plan.with_status("unchanged")),
        "refused": [asdict(each) for each in plan.refused],
        "skipped": plan.skipped,
        "missing": [] if request.prune else missing,
        "removed": missing if request.prune else [],
        "agents": result.agents,
        "change": result.change,
        "dry_run": request.dry_run,
    }


def search(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A workspace, or its agents folder.")],
    query: Annotated[str, typer.Argument(metavar="QUERY", help="A question, or keywords.")],
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search only this agent's folders. By default, all.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="The most passages to show.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Show the passages that a model would be given today, best first. No model's key is needed."""
    if not query.strip():
        raise CommandError("The query is empty.")
    found = _search(folder, query, agent, top)
    if found.fault:
        warn(f"Searched by keywords alone. {found.fault}", style="yellow")
    if as_json:
        print_json(found.passages)
        return
    for number, passage in enumerate(found.passages, start=1):
        only_for_agent = "" if passage.audience == "customers" else ", never to be quoted"
        say(f"{number}. {passage.title} ({passage.article}{only_for_agent})", style="bold")
        say(indent(passage.text, "   ") + "\n")
    if not found.passages:
        say("Nothing relevant was found.")


def _search(folder: Path, query: str, agent: str | None, top: int) -> "SearchResult":
    """It builds only the articles and the masking, so the workspace's Python is not imported."""
    import asyncio
    from datetime import UTC, datetime

    from agents_app.engine.config import Problems, Workspace, did_you_mean, load_workspace_config, quoted
    from agents_app.engine.file_kinds import BuildOptions, LoadedWorkspace, RuntimeBuilder
    from agents_app.engine.knowledge.file_kind import ARTICLES
    from agents_app.engine.knowledge.scope import Scope, day_of
    from agents_app.engine.masking import NoRedaction
    from guardrails_app.engine.file_kinds import REDACTION

    problems = Problems()
    config = load_workspace_config(Workspace.from_folder(folder), problems)
    problems.raise_if_any()
    if agent is not None and agent not in config.agents:
        raise CommandError(f"There is no agent {quoted(agent)}.{did_you_mean(agent, config.agents)}")
    builder = RuntimeBuilder(LoadedWorkspace(config, problems), BuildOptions())
    knowledge, redaction = builder.get(ARTICLES), builder.get(REDACTION) or NoRedaction()
    problems.raise_if_any()
    if knowledge is None or (agent is not None and agent not in knowledge.folders):
        raise CommandError(
            f"{agent or 'This workspace'} has no articles. "
            "List their folder in an agent's file, as in `knowledge: [knowledge/]`."
        )
    day = day_of(datetime.now(UTC))
    scope = Scope(day) if agent is None else knowledge.scope_of(agent, day)
    return asyncio.run(knowledge.search(query, scope, masker=redaction.masker({}), top=top))
