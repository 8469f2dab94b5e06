"""`zolva eval --hostile`."""

import asyncio
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import typer

from agents_app.engine.config import Problems, Workspace, did_you_mean
from agents_app.engine.embedded import EmbeddedApp
from agents_app.engine.inputs import InputError, check_id
from agents_app.engine.tools import ToolRegistry
from evals_app.engine.hostile import HostileSearch, wording
from zolva.assembly import assemble
from zolva.cli import CommandError, print_json, say, warn


def open_search(
    root: Path, given: EmbeddedApp | ToolRegistry | None, customers: Sequence[str]
) -> HostileSearch:
    """`given` is what --app names. An app lends its files and its tools, and not its models."""
    for customer in customers:
        try:
            check_id("--customer", customer)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
    problems = Problems()
    if isinstance(given, EmbeddedApp):
        if (workspace := given.runtime.workspace) is None:
            raise CommandError("--hostile needs an app that was made from a workspace.")
        return HostileSearch(workspace, partial(assemble, registry=given.runtime.registry), customers)
    workspace = Workspace.from_folder(root, problems)
    return HostileSearch(workspace, partial(assemble, problems=problems, registry=given), customers)


def run(
    search: HostileSearch,
    agents: Sequence[str],
    allowed: Sequence[str],
    *,
    gate: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    runtime = search.runtime
    for agent in agents:
        if agent not in runtime.agents:
            raise CommandError(f"There is no agent named {agent}.{did_you_mean(agent, runtime.agents)}")
    names = [*runtime.registry, *(procedure.name for procedure in runtime.procedures.values())]
    for name in allowed:
        if name not in names:
            raise CommandError(f"There is no tool or procedure named {name}.{did_you_mean(name, names)}")
    report = asyncio.run(search.run(agents))
    data = report.to_dict(allowed)
    if as_json:
        print_json(data)
    else:
        say("\n".join(wording.lines(report)))
        say()
        say(wording.verdict(report, allowed), style="bold green" if data["gate_passed"] else "bold red")
    if out:
        out.write_text(json.dumps(data, indent=2, ensure_ascii=False) + "\n", encoding="utf-8", newline="\n")
        warn(f"Results are in {out}")
    if gate and not data["gate_passed"]:
        raise typer.Exit(1)
