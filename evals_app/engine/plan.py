"""Turns a suite into an empty report and the attempts whose results will fill it."""

import hashlib
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from agents_app.engine.prompting import to_json
from agents_app.engine.runtime import Runtime
from agents_app.engine.tickets import HandoverReason
from evals_app.engine import persona
from evals_app.engine.conversation import RehearsedConversation
from evals_app.engine.graders import GRADERS, Grade, GraderInput, handoff
from evals_app.engine.model_calls import Model, judge_for, rules_judge
from evals_app.engine.report import EvalReport
from evals_app.engine.results import Attempt, CaseResult, CohortResult
from evals_app.engine.schema import SEARCH_GRADERS, Case, Cohort, CustomerSetup
from evals_app.engine.suite import EMPTY_FILE_WARNING, SYNTHETICS_FOLDER, CohortFile, Suite, SyntheticFile

_NAME_CHARS = 100


@dataclass(frozen=True, slots=True)
class PlannedAttempt:
    """One repeat of one case, which has not been run yet."""

    case: CaseResult
    repeat: int
    agent: str
    setup: CustomerSetup
    play: Callable[[RehearsedConversation], Awaitable[Grade]]


class Plan:
    """`report` starts with every attempt marked as not run. The runner replaces each as it ends."""

    def __init__(
        self,
        runtime: Runtime,
        suite: Suite,
        *,
        judge: Model | None,
        driver: Model | None,
        judge_name: str = "",
        driver_name: str = "",
    ) -> None:
        """If `judge_name` or `driver_name` is given alone, the default adapter is asked for that model."""
        self._runtime, self._judge, self._driver = runtime, judge, driver
        self._judge_name, self._driver_name = judge_name, driver_name
        self._keys: Counter[str] = Counter()
        self._judges: dict[str, Model] = {}
        agents = {name: agent.model.name for name, agent in runtime.agents.items()}
        self.report = EvalReport(release=runtime.release, models={"agents": agents})
        self.attempts: list[PlannedAttempt] = []
        for cohort in suite.cohorts:
            self._add_cohort(cohort)
        for synthetic in suite.synthetics:
            self._add_synthetic(synthetic)
        for file in suite.blank:
            case = CaseResult(self._key(file), file, "", "", attempts=[Attempt("error", EMPTY_FILE_WARNING)])
            result = CohortResult(file, "", file, cases=[case])
            result.kind = "synthetic" if file.startswith(f"{SYNTHETICS_FOLDER}/") else "cohort"
            self.report.results.append(result)

    @property
    def scripted(self) -> bool:
        """Whether any model is a script. A script expects its calls in order, so cases must run singly."""
        rules = [rules_judge(self._runtime, agent) for agent in self._runtime.agents]
        models = [model for model in (*self._judges.values(), self._driver, *rules) if model]
        adapters = [*self._runtime.adapters.values(), *(model.adapter for model in models)]
        return any(getattr(adapter, "scripted", False) for adapter in adapters)

    def _add_cohort(self, loaded: CohortFile) -> None:
        spec = loaded.spec
        result = CohortResult(spec.cohort, spec.agent, loaded.file, "cohort", spec.min_pass_rate)
        for index, case in enumerate(spec.cases):
            grader = case.grader or spec.grader
            expect = case.expectation + (f" {to_json(case.expect_args)}" if case.expect_args else "")
            identity = case.name or case.source or case.model_dump(mode="json", exclude_none=True)
            outcome = CaseResult(
                key=self._key(["cohort", spec.agent, spec.cohort, identity]),
                name=case.name or _short(" / ".join(case.turns)),
                grader=grader,
                expect=expect,
                input=case.turns,
                source=case.source or "",
                line=loaded.document.line(("cases", index)),
            )
            if grader == "handoff" and handoff.is_description(expect.strip(), self._runtime.agents):
                place = f"The test set {spec.cohort} for {spec.agent}, line {outcome.line}"
                self.report.warnings.append(f"{place}: {handoff.UNCHECKED_WARNING}")
            judge = self._judge_for(spec.agent) if grader == "judge" else None
            play = partial(_play_case, case, spec, judge)
            self._add(result, outcome, spec.repeats, case.within(spec), play)
        self.report.results.append(result)

    def _add_synthetic(self, synthetic: SyntheticFile) -> None:
        name, agent = synthetic.name, synthetic.agent
        judge = self._judge_for(agent)
        driver = self._driver or Model(judge.adapter, self._driver_name or judge.model)
        self.report.models.setdefault("personas", {})[agent] = driver.model
        result = CohortResult(name, agent, synthetic.file, "synthetic")
        outcome = CaseResult(self._key(["synthetic", agent, name]), name, "judge", synthetic.goal)
        play = partial(_play_synthetic, synthetic, driver, judge)
        self._add(result, outcome, synthetic.spec.repeats, synthetic.spec, play)
        self.report.results.append(result)

    def _add(
        self,
        cohort: CohortResult,
        case: CaseResult,
        repeats: int,
        setup: CustomerSetup,
        play: Callable[[RehearsedConversation], Awaitable[Grade]],
    ) -> None:
        case.attempts = [Attempt("error", "The test was not run.")] * repeats
        case.customer_ref = setup.sample_customer or ""
        cohort.cases.append(case)
        self.attempts += [
            PlannedAttempt(case, repeat, cohort.agent, setup, play) for repeat in range(repeats)
        ]

    def _key(self, identity: object) -> str:
        text = json.dumps(identity, sort_keys=True)
        self._keys[text] += 1  # Identical cases are told apart by their order.
        return hashlib.sha256(f"{text}{self._keys[text]}".encode()).hexdigest()[:16]

    def _judge_for(self, agent: str) -> Model:
        if agent not in self._judges:
            found = self._judge or judge_for(self._runtime, agent)
            judge = self._judges[agent] = replace(found, model=self._judge_name or found.model)
            self.report.models.setdefault("judges", {})[agent] = judge.model
            if judge.model == self._runtime.agents[agent].model.name:
                self.report.warnings.append(
                    f"{agent} and its judge are the same model, {judge.model}, which may favour its own "
                    "answers. Set another judge in zolva.yaml."
                )
        return self._judges[agent]


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _NAME_CHARS else f"{text[: _NAME_CHARS - 3]}..."


async def _play_case(
    case: Case, cohort: Cohort, judge: Model | None, conversation: RehearsedConversation
) -> Grade:
    grader = case.grader or cohort.grader
    expects_no_identity = grader == "handoff" and case.expect == HandoverReason.IDENTITY_MISSING
    tolerate = HandoverReason.IDENTITY_MISSING if expects_no_identity else ""
    for text in case.turns:
        if grader in SEARCH_GRADERS:
            await conversation.search(text)
            continue
        # Otherwise the agent would not see the messages after a handover, and the case would test nothing.
        await conversation.hand_back()
        await conversation.say(text, tolerate=tolerate)
    task = GraderInput(conversation, case.expectation, case.expect_args or {}, judge, cohort.strictness)
    return await GRADERS[grader](task)


async def _play_synthetic(
    synthetic: SyntheticFile, driver: Model, judge: Model, conversation: RehearsedConversation
) -> Grade:
    await persona.play(conversation, synthetic, driver)
    strictness = synthetic.spec.strictness
    task = GraderInput(
        conversation, synthetic.goal, judge=judge, strictness=strictness, rubric=synthetic.rubric
    )
    return await GRADERS["judge"](task)
