"""Runs cohorts and synthetics as rehearsals, several at a time."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Iterator
from typing import ClassVar

from agents_app.engine.bridge import LLMAdapter
from agents_app.engine.config import ConfigError, Problems
from agents_app.engine.embedded import EmbeddedApp
from agents_app.engine.inputs import InputError
from agents_app.engine.masking import NoRedaction
from agents_app.engine.plugins import load_fixtures
from evals_app.engine.checks import KnownNames, check_expectations
from evals_app.engine.conversation import CaseError, Fixtures, RehearsedConversation
from evals_app.engine.coverage import BranchKey, branches_taken, coverage
from evals_app.engine.graders import Grade
from evals_app.engine.known_articles import KnownArticles
from evals_app.engine.model_calls import given_model
from evals_app.engine.plan import Plan, PlannedAttempt
from evals_app.engine.report import EvalReport
from evals_app.engine.results import Attempt, Kind
from evals_app.engine.sources import Source, read_source
from evals_app.engine.suite import Suite, declared_files, load_suite

logger = logging.getLogger("zolva.evals")

CONCURRENCY = 16
#: Called with the conversations that have ended and the number planned: once at the start, then after each.
Progress = Callable[[int, int], object]

_WHERE = {
    "cohort": "Cohorts go under evals/, or wherever an agent's evals: points.",
    "synthetic": "Synthetics go under synthetics/.",
}


class GateRunner:
    """Runs a workspace's cohorts and its synthetics, into one report.

    Tools are `fixtures` if given, else the workspace's `fixtures.py` if it has one, else the app's own.
    `live_tools=True` always runs the app's own, and `live_tools=False` never does.
    """

    #: The kinds of test that this runner runs.
    kinds: ClassVar[tuple[Kind, ...]] = ("cohort", "synthetic")

    def __init__(
        self,
        app: EmbeddedApp,
        *,
        judge: LLMAdapter | None = None,
        judge_model: str = "",
        driver: LLMAdapter | None = None,
        driver_model: str = "",
        fixtures: Fixtures | None = None,
        live_tools: bool | None = None,
        concurrency: int = CONCURRENCY,
        progress: Progress | None = None,
    ) -> None:
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1.")
        if live_tools and fixtures is not None:
            raise ValueError("Give fixtures or live_tools=True, not both.")
        self._app, self._concurrency, self._progress = app, concurrency, progress
        self._judge, self._judge_model = judge, judge_model
        self._driver, self._driver_model = driver, driver_model
        self._fixtures, self._live_tools = fixtures, live_tools

    async def run(self, source: Source = None) -> EvalReport:
        """Run the tests in a file, a folder or a `Workspace` (by default the app's). Raises `ConfigError`."""
        return await self.run_suite(self.load(source))

    def load(self, source: Source = None, *, declared: bool = False) -> Suite:
        """Read and check the tests in `source` without running them. Raises `ConfigError`.

        With `declared`, a workspace's cohorts are only those that its agents name under `evals:`.
        """
        runtime, problems = self._app.runtime, Problems()
        workspace, chosen = read_source(source, runtime.workspace, problems)
        if chosen is not None and len(self.kinds) > 1:
            raise ConfigError(
                "Give a whole workspace, or use EvalRunner or SyntheticRunner for a part of one."
            )
        cohorts = declared_files(workspace, runtime.agents.values()) if declared else chosen
        suite = load_suite(
            workspace,
            problems,
            runtime.agents,
            cohorts=cohorts if "cohort" in self.kinds else (),
            synthetics=chosen if "synthetic" in self.kinds else (),
        )
        knowledge = runtime.knowledge
        articles = KnownArticles(
            knowledge.articles if knowledge else (), knowledge.folders if knowledge else {}, runtime.agents
        )
        known = KnownNames(runtime.registry, runtime.agents, runtime.procedures.values(), articles)
        check_expectations(suite, known)
        problems.raise_if_any()
        return suite

    async def run_suite(self, suite: Suite) -> EvalReport:
        """Run tests that `load` returned. Raises `ConfigError` if there are none."""
        if not suite:
            what = " or ".join(f"{kind}s" for kind in self.kinds)
            hints = " ".join(_WHERE[kind] for kind in self.kinds)
            raise ConfigError(f"There are no {what} to run, and the gate cannot pass on nothing. {hints}")
        runtime, fixtures = self._app.runtime, self._choose_fixtures()
        plan = Plan(
            runtime,
            suite,
            judge=given_model(runtime, self._judge, self._judge_model, "judge"),
            driver=given_model(runtime, self._driver, self._driver_model, "persona"),
            judge_name=self._judge_model,
            driver_name=self._driver_model,
        )
        plan.report.live_tools = fixtures is None
        for warning in plan.report.warnings:
            logger.warning("%s", warning)
        await self._run_attempts(plan, fixtures)
        return plan.report

    def _choose_fixtures(self) -> Fixtures | None:
        """The fixtures to use, or None to run the real tools."""
        if self._live_tools or self._fixtures is not None:
            return self._fixtures
        workspace = self._app.runtime.workspace
        root = workspace.root if workspace is not None else None
        has_file = root is not None and (root / "fixtures.py").is_file()
        return load_fixtures(root) if has_file or self._live_tools is False else None

    async def _run_attempts(self, plan: Plan, fixtures: Fixtures | None) -> None:
        total, done = len(plan.attempts), 0
        taken: set[BranchKey] = set()
        report_progress = self._progress or (lambda done, total: None)

        async def work(waiting: Iterator[PlannedAttempt]) -> None:
            nonlocal done
            for planned in waiting:
                planned.case.attempts[planned.repeat] = await self._attempt(planned, fixtures, taken)
                done += 1
                report_progress(done, total)
                await asyncio.sleep(0)  # Let other tasks run, even if the model never awaits.

        report_progress(0, total)
        waiting = iter(plan.attempts)
        worker_count = 1 if plan.scripted else min(self._concurrency, total)
        async with asyncio.TaskGroup() as workers:
            for _ in range(worker_count):
                workers.create_task(work(waiting))
        procedures = coverage(self._app.runtime, taken)
        # A run of synthetics alone cannot tell whether a cohort starts a procedure.
        plan.report.procedures = [each for each in procedures if each.started or "cohort" in self.kinds]

    async def _attempt(
        self, planned: PlannedAttempt, fixtures: Fixtures | None, taken: set[BranchKey]
    ) -> Attempt:
        """`taken` gains the branches that the conversation takes."""
        try:
            conversation = RehearsedConversation(self._app, planned.agent, planned.setup, fixtures)
            try:
                grade = await planned.play(conversation)
            except (CaseError, InputError) as error:
                grade = Grade("error", str(error))
            taken.update(branches_taken(conversation.steps, conversation.runtime))
            # Real tools return real customers' details, and results are kept in git and the console.
            masker = conversation.masker if fixtures is None else NoRedaction()
            transcript = [entry.masked(masker) for entry in conversation.transcript()]
            reason = grade.reason if grade.judge_output else masker.mask(grade.reason)
            return Attempt(
                grade.status, reason, masker.mask(conversation.reply), grade.judge_output, transcript
            )
        except Exception as error:
            # Log the stack but not the message, which may quote the conversation.
            logger.error(
                "A case raised %s\n%s", type(error), "".join(traceback.format_tb(error.__traceback__))
            )
            return Attempt("error", f"The test raised {type(error).__name__}. The log has the details.")


class EvalRunner(GateRunner):
    """Runs cohorts of test cases against an app's agents, and returns an `EvalReport`."""

    kinds = ("cohort",)


class SyntheticRunner(GateRunner):
    """Runs synthetics against an app's agents, and returns an `EvalReport`.

    `driver` is the adapter that plays the persona. By default, the judge's model plays it.
    """

    kinds = ("synthetic",)
