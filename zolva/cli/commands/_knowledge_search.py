"""`zolva knowledge search`: the passages that a model would be given."""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from zolva.cli import CommandError, JsonOption, print_json, say, warn

if TYPE_CHECKING:
    from agents_app.engine.knowledge.results import SearchResult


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
