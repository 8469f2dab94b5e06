"""`zolva eval`, and what it shares with `zolva synthetics`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zolva.cli import (
    AppOption,
    CommandError,
    JsonOption,
    cli_actor,
    load_app,
    print_json,
    print_table,
    say,
    setup_django,
    warn,
)

if TYPE_CHECKING:
    from agents_app.engine.bridge import LLMAdapter
    from agents_app.engine.embedded import EmbeddedApp
    from agents_app.engine.tools import ToolRegistry
    from evals_app.engine import EvalReport, GateRunner
    from evals_app.engine.runner import Progress
    from evals_app.engine.suite import Suite

Target = Annotated[
    Path | None, typer.Argument(metavar="[DIR]", help="A workspace, a folder in it, or one file.")
]
Agents = Annotated[
    Path | None, typer.Option("--agents", metavar="DIR", help="The workspace, if DIR is not inside it.")
]
Gate = Annotated[bool, typer.Option("--gate", help="Exit with 1 unless every cohort meets its pass rate.")]
LiveTools = Annotated[bool, typer.Option("--live-tools", help="Run the real tools, not fixtures.py.")]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Write the JSON here, not in eval-results/.")
]
Junit = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML.")]
Record = Annotated[bool, typer.Option("--record", help="Keep the run in the server's database.")]
Concurrency = Annotated[int, typer.Option(min=1, max=256, help="How many conversations run at once.")]
JudgeProvider = Annotated[str, typer.Option(metavar="NAME", help="The provider of the model that grades.")]
JudgeModel = Annotated[str, typer.Option(metavar="NAME", help="The model that grades.")]
Hostile = Annotated[
    bool, typer.Option("--hostile", help="Run no cohort. Report what a hijacked model could do unconfirmed.")
]
FirstAgents = Annotated[
    list[str] | None,
    typer.Option("--agent", metavar="NAME", help="With --hostile: begin only at this agent."),
]
Customers = Annotated[
    list[str] | None,
    typer.Option("--customer", metavar="REF", help="With --hostile: a sample customer. Give two."),
]
Allowed = Annotated[
    list[str] | None,
    typer.Option("--allow", metavar="TOOL", help="With --hostile: this tool does not fail --gate."),
]


def register(app: typer.Typer) -> None:
    app.command("eval")(evaluate)


def evaluate(
    target: Target = None,
    agents: Agents = None,
    app_path: AppOption = None,
    gate: Gate = False,
    live_tools: LiveTools = False,
    out: Out = None,
    junit: Junit = None,
    record: Record = False,
    concurrency: Concurrency = 16,
    judge_provider: JudgeProvider = "",
    judge_model: JudgeModel = "",
    as_json: JsonOption = False,
    hostile: Hostile = False,
    agent: FirstAgents = None,
    customer: Customers = None,
    allow: Allowed = None,
) -> None:
    """Run eval cohorts. With --agents and no DIR, run those that the agents declare."""
    from evals_app.engine import EvalRunner

    job = Job(target, agents, app_path, gate, live_tools, out, junit, record, as_json)
    if hostile:
        from zolva.cli.commands import _hostile

        if live_tools or junit or record or judge_provider or judge_model:
            raise typer.BadParameter("--hostile takes no --live-tools, --junit, --record or judge.")
        search = _hostile.open_search(*job.locate(), customer or ())
        if out:
            _prepare_to_write(out)
        _hostile.run(search, agent or (), allow or (), gate=gate, out=out, as_json=as_json)
        return
    if agent or customer or allow:
        raise typer.BadParameter("--agent, --customer and --allow are for --hostile.")
    app = job.open_app_for_cohorts()
    judge = adapter_for(app, "judge", judge_provider, judge_model)
    job.run(app, EvalRunner, judge=judge, judge_model=judge_model, concurrency=concurrency)


@dataclass(frozen=True)
class Job:
    """The options that `zolva eval` and `zolva synthetics` share, and the steps that both take."""

    target: Path | None
    agents: Path | None
    app_path: str | None
    gate: bool
    live_tools: bool
    out: Path | None
    junit: Path | None
    record: bool
    as_json: bool

    def locate(self) -> "tuple[Path, EmbeddedApp | ToolRegistry | None]":
        """The workspace's folder, and whatever --app names."""
        from agents_app.engine.embedded import EmbeddedApp
        from evals_app.engine.sources import workspace_holding
        from zolva import ToolRegistry

        if self.target is not None and self.agents is None and not self.target.exists():
            raise CommandError(f"{self.target}: There is no such file or folder.")
        start = (self.target or Path()).resolve()
        folder = start if start.is_dir() else start.parent
        root = self.agents or workspace_holding(folder) or folder
        given = load_app(self.app_path, search=root) if self.app_path else None
        if given is not None and not isinstance(given, EmbeddedApp | ToolRegistry):
            raise CommandError(
                f"{self.app_path} is a {type(given).__name__}, not an AgentApp or a ToolRegistry."
            )
        return root, given

    def open_app(self, model: "LLMAdapter | None" = None) -> "EmbeddedApp":
        """`model` replaces every agent's model and every judge."""
        from agents_app.engine.embedded import EmbeddedApp
        from zolva import AgentApp, LogBackend

        root, given = self.locate()
        if isinstance(given, EmbeddedApp):
            return given
        # A rehearsal reaches no handover backend, so a pipeline need not hold their secrets.
        return AgentApp.from_config(root, registry=given, handover=LogBackend(), adapter=model, judge=model)

    def open_app_for_cohorts(self) -> "EmbeddedApp":
        """As `open_app`, but cohorts that only search need no model's key."""
        from agents_app.engine.config import ConfigError
        from evals_app.engine import EvalRunner
        from zolva.bridge.fake import FakeAdapter

        try:
            return self.open_app()
        except ConfigError as with_models:
            try:
                app = self.open_app(FakeAdapter([]))
            except ConfigError:
                raise with_models from None
            if not self._load(EvalRunner(app)).only_searches:
                raise
            return app

    def _load(self, runner: "GateRunner") -> "Suite":
        return runner.load(self.target, declared=self.target is None and self.agents is not None)

    def run(self, app: "EmbeddedApp", runner_class: "type[GateRunner]", **options: Any) -> None:
        import asyncio

        from evals_app.engine.junit import to_junit
        from evals_app.engine.sources import RESULTS_FOLDER

        started = datetime.now(UTC)
        suffix = "" if "cohort" in runner_class.kinds else "-synthetics"
        out = self.out or Path(RESULTS_FOLDER, f"{started:%Y-%m-%d}{suffix}.json")
        live_tools: bool | None = self.live_tools
        if self.app_path and not self.live_tools:
            live_tools = None  # With --app, the real tools run unless there is a fixtures.py.
        if self.record:
            setup_django()
        with _warnings_on_terminal(), _progress_bar() as progress:
            runner = runner_class(app, live_tools=live_tools, progress=progress, **options)
            suite = self._load(runner)
            if suite:
                # If the results cannot be saved, fail now, before any model is paid for.
                _prepare_to_write(out)
                if self.junit:
                    _prepare_to_write(self.junit)
            report = asyncio.run(runner.run_suite(suite))
        if self.as_json:
            print_json(report.to_dict())
        else:
            _print_report(report)
        out.write_text(report.to_json(), encoding="utf-8", newline="\n")
        warn(f"Results are in {out}")
        if self.junit:
            self.junit.write_text(to_junit(report), encoding="utf-8")
        if self.record:
            _record(report, started)
        if self.gate and not report.gate_passed:
            raise typer.Exit(1)


def _prepare_to_write(file: Path) -> None:
    if file.is_dir():
        raise CommandError(f"{file} is a folder. Give the name of a file to write.")
    file.parent.mkdir(parents=True, exist_ok=True)


def adapter_for(app: "EmbeddedApp", role: str, provider: str, name: str) -> "LLMAdapter | None":
    """The adapter for `--ROLE-provider`. If the workspace's judge uses it, its gateway and key are reused."""
    from agents_app.engine.config import ModelConfig
    from evals_app.engine.model_calls import build_model

    if not provider.strip():
        return None
    configured = app.runtime.settings.judge
    if configured is not None and configured.provider == provider:
        return build_model(configured, role).adapter
    if not name.strip():
        raise CommandError(
            f"--{role}-provider {provider} needs --{role}-model, the name of one of its models."
        )
    return build_model(ModelConfig(provider=provider, name=name), role).adapter


def _record(report: "EvalReport", started: datetime) -> None:
    from evals_app import services

    run = services.record_run(report=report, started_at=started, actor=cli_actor())
    aside = " These files are not a published release, so it stays out of the chart." if run.subject else ""
    warn(f"Recorded as run {run.pk}.{aside}")


def _print_report(report: "EvalReport") -> None:
    from evals_app.engine.results import percent

    print_table(
        ["Gate", "Name", "Agent", "Passed", "Errors", "Rate", "Needs"],
        (
            [
                "pass" if cohort.gate_passed else "FAIL",
                cohort.name,
                cohort.agent,
                f"{cohort.passed}/{cohort.total}",
                cohort.errors,
                percent(cohort.pass_rate),
                percent(cohort.min_pass_rate),
            ]
            for cohort in report.cohorts
        ),
    )
    failures = [
        [
            case.status.upper(),
            f"{cohort.file}:{case.line}" if case.line else cohort.file,
            case.name,
            case.reason,
        ]
        for cohort in report.cohorts
        for case in cohort.cases
        if not case.passed
    ]
    if failures:
        say()
        print_table(["Result", "Where", "Case", "Why"], failures)
    say()
    for procedure in report.procedures:
        say("\n".join(procedure.lines()))
        say()
    if report.live_tools:
        say("The real tools ran, not fixtures.")
    say(report.verdict(), style="bold green" if report.gate_passed else "bold red")


@contextmanager
def _progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(f"{record.levelname.capitalize()}: {record.getMessage()}", style="yellow")


@contextmanager
def _warnings_on_terminal() -> Iterator[None]:
    logger = logging.getLogger("zolva.evals")
    handler = _ToTerminal(logging.WARNING)
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
