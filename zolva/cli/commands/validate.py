"""`zolva validate`: every check that start-up makes, short of needing a secret."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zolva.cli import AppOption, CommandError, JsonOption, load_app, print_json, say, warn

if TYPE_CHECKING:
    from agents_app.engine.config import Problems
    from agents_app.engine.file_kinds import LoadedWorkspace
    from agents_app.engine.tools import ToolRegistry

UNCHECKED = (
    "Tool names went unchecked: there are no tools to import. Add tools.py, or pass --app MODULE:ATTR."
)


def register(app: typer.Typer) -> None:
    app.command("validate")(validate)


def validate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A workspace, or its agents folder.")],
    app_path: AppOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a workspace's files. No secret needs to be set."""
    from agents_app.engine.config import ConfigError, Problems, Workspace
    from zolva.assembly import check

    problems, checked = Problems(), None
    try:
        workspace = Workspace.from_folder(folder, problems)
        registry = _registry(app_path, workspace.root) if app_path else None
        checked = check(workspace, problems, registry=registry)
    except ConfigError as error:
        problems.extend(error.problems)
    except CommandError as error:
        problems.add("", None, str(error))
    if checked and not problems:
        _warn_of_idle_policies(checked)
    (_report_json if as_json else _report)(checked, problems)
    if problems:
        raise typer.Exit(1)


def _registry(app_path: str, root: Path | None) -> "ToolRegistry":
    from agents_app.engine.embedded import EmbeddedApp
    from agents_app.engine.tools import ToolRegistry

    found = load_app(app_path, search=root)
    if isinstance(found, ToolRegistry):
        return found
    if isinstance(found, EmbeddedApp):
        return found.runtime.registry
    raise CommandError(f"{app_path} is a {type(found).__name__}, not an AgentApp or a ToolRegistry.")


def _warn_of_idle_policies(checked: "LoadedWorkspace") -> None:
    """Leaving out `guardrails:` is valid, and looks exactly like being protected."""
    from guardrails_app.engine.file_kinds import POLICIES

    config = checked.config
    used = {config.settings.redaction, *(agent.guardrails for agent in config.agents.values())}
    for path in config.workspace.config_files("policies"):
        if path not in used:
            message = 'No agent\'s "guardrails" names this file, nor does "redaction", so it is not in force.'
            checked.problems.warn(path, None, message)
    for policy in checked.get(POLICIES).written_policies().values():
        if not any(policy.entries()):
            checked.problems.warn(policy.path, None, "This policy has no rules.")


def _report(checked: "LoadedWorkspace | None", problems: "Problems") -> None:
    from agents_app.engine.config import ConfigError

    for warning in problems.warnings:
        warn(f"Warning: {warning}", style="yellow")
    if problems or checked is None:
        warn(ConfigError(problems.errors))
        warn(f"FAILED: {len(problems)} problem(s)", style="bold red")
        return
    say(f"OK: {len(checked.config.agents)} agent(s) valid", style="green")
    if not checked.check_tools:
        say(UNCHECKED)


def _report_json(checked: "LoadedWorkspace | None", problems: "Problems") -> None:
    print_json(
        {
            "ok": not problems,
            "release": checked.config.workspace.release if checked and not problems else None,
            "agents": sorted(checked.config.agents) if checked else [],
            "tools_checked": bool(checked and checked.check_tools),
            "problems": [asdict(problem) for problem in problems.errors],
            "warnings": [asdict(problem) for problem in problems.warnings],
        }
    )
