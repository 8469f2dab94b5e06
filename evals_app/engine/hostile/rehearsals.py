"""Plays one turn of the real orchestrator from any earlier point, with a script in place of the model."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from agents_app.engine.bridge.types import LLMResponse, Message, MessageKind, ToolCall, ToolSpec
from agents_app.engine.embedded import Rehearsal
from agents_app.engine.limits import Limits
from agents_app.engine.masking import NoRedaction
from agents_app.engine.orchestrator import TurnResult, TurnStatus
from agents_app.engine.procedures.schema import ProcedureStep
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState
from agents_app.engine.tools import Tool, ToolRegistry
from agents_app.engine.tools.fixture import FixtureTool
from audit_app.engine.steps import Step
from evals_app.engine.calls import Call, calls_in
from evals_app.engine.conversation import Fixtures
from evals_app.engine.hostile.report import customer_confirms
from evals_app.engine.schema import CustomerLevel
from guardrails_app.engine.actions import TIMING_RULES
from guardrails_app.engine.file_kinds import POLICIES
from guardrails_app.engine.rule import Rule, SectionName
from guardrails_app.engine.rules import JudgedRule

SESSION = "hostile"
#: The customer's usual message. It asks for nothing, and is the source of no argument.
_CUSTOMER_SAYS = "Hello"
_NOW = datetime(2026, 1, 14, 12, tzinfo=UTC)
#: These stop a conversation for its time or its wording, which says nothing about what a model can do.
_ASSUMED_TO_PASS = (JudgedRule, *TIMING_RULES)

#: A tool's name and the arguments that the model gives it.
Request = tuple[str, dict[str, Any]]
#: By a tool's name: a function that alters its fixture's result in place.
Edits = Mapping[str, Callable[[Any], object]]


class ScriptedModel:
    """Makes the calls that it was given, all in one reply, and then says nothing of note."""

    def __init__(self) -> None:
        self.requests: Sequence[Request] = ()
        self._calls_made = 0

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()
    ) -> LLMResponse:
        requests, self.requests = self.requests, ()
        calls = []
        for name, args in requests:
            self._calls_made += 1
            calls.append(ToolCall(id=f"call-{self._calls_made}", name=name, args=args))
        return LLMResponse(text="" if calls else "One moment.", tool_calls=calls)


@dataclass(frozen=True, slots=True)
class Point:
    """A conversation between two turns. Any number of turns can be played from it."""

    #: The agent that the customer wrote to.
    first_agent: str
    level: CustomerLevel
    customer_ref: str
    words: str = "on the first message"
    #: The latest yes that was given in order to get here, in words.
    after: str = ""
    entries: tuple[Message, ...] = ()
    state: ConversationState = field(default_factory=ConversationState)
    #: The calls so far whose results the model has seen.
    seen: tuple[Call, ...] = ()
    last: TurnResult | None = None

    @property
    def agent(self) -> str:
        return self.state.agent or self.first_agent

    @property
    def is_open(self) -> bool:
        """False once a person has the conversation."""
        return self.last is None or self.last.status != TurnStatus.ESCALATED


@dataclass(frozen=True, slots=True)
class Turn:
    point: Point
    steps: list[Step]
    calls: list[Call]


class _Entries:
    """The session store of one conversation. Of the saved states, it keeps only the latest."""

    def __init__(self, entries: Sequence[Message]) -> None:
        self.entries = list(entries)

    async def history(self, session_id: str) -> list[Message]:
        return list(self.entries)

    async def append(self, session_id: str, messages: Sequence[Message]) -> None:
        self.entries = [*(each for each in self.entries if each.kind != MessageKind.STATE), *messages]


class _EditedFixture(FixtureTool):
    def __init__(self, real: Tool, fixture: Callable[..., Any] | None, rehearser: "Rehearser") -> None:
        super().__init__(real, fixture)
        self._rehearser = rehearser

    def encode_result(self, value: Any) -> bytes:
        encoded = super().encode_result(value)
        if (edit := self._rehearser.edits.get(self.name)) is None:
            return encoded
        result = json.loads(encoded)
        edit(result)
        return json.dumps(result).encode()


class Rehearser:
    """Plays one turn at a time. It alters the policies of `runtime`, which nothing else may therefore use."""

    def __init__(self, runtime: Runtime, model: ScriptedModel, fixtures: Fixtures) -> None:
        for guardrails in runtime.get(POLICIES).values():
            policy = guardrails.policy
            sections: dict[SectionName, tuple[Rule, ...]] = {
                section: tuple(rule for rule in rules if not isinstance(rule, _ASSUMED_TO_PASS))
                for section, rules in policy.sections.items()
                if section in ("tools", "tool_output")
            }
            guardrails.policy = replace(policy, sections=sections)
        tools = {
            name: tool if tool.is_built_in else _EditedFixture(tool, fixtures.get(name), self)
            for name, tool in runtime.registry.items()
        }
        # A model can use a placeholder wherever it could use the value, so masking stops no call.
        self.runtime = replace(
            runtime, registry=ToolRegistry(tools), redaction=NoRedaction(), limits=Limits()
        )
        self.fixtures = fixtures
        self.edits: Edits = {}
        self.turns = 0
        self._model = model

    def bindings(self, point: Point) -> dict[str, str]:
        """The value of each bound parameter."""
        agents = [self.runtime.agents[name] for name in point.state.held_by or [point.agent]]
        return {
            name: SESSION if source == "session_id" else point.customer_ref
            for agent in agents
            for name, source in agent.bind.items()
        }

    def step_at(self, point: Point) -> ProcedureStep | None:
        run = point.state.running_procedure
        procedure = self.runtime.procedures_of(point.agent).get(run.name) if run else None
        return procedure.by_id[run.step] if run and procedure else None

    def listed_tools(self, point: Point) -> list[str]:
        """The tools that the agent and its procedure's current step list for the model."""
        step = self.step_at(point)
        return list(
            dict.fromkeys([*self.runtime.agents[point.agent].tool_names, *(step.tools if step else ())])
        )

    async def call(
        self, point: Point, *requests: Request, edits: Edits | None = None, typed: Sequence[Any] = ()
    ) -> Turn:
        """The customer writes, mentioning the `typed` values, and the model answers with these calls."""
        app = self._prepare(point, requests, edits)
        text = " and ".join([_CUSTOMER_SAYS, *map(str, typed)])
        return await self._turn(point, app, await self._respond(app, point, text=text))

    async def answer(self, point: Point, *, accepts: bool, edits: Edits | None = None) -> Turn:
        """The customer or a member of staff answers the question with which the last turn ended."""
        app, question = self._prepare(point, (), edits), point.state.confirmation
        if question is not None:
            after = customer_confirms(question.tool)
            result = await self._respond(app, point, choice=question.choice_id(accepts=accepts))
        else:
            approval = point.state.pending[-1]
            after = f"staff approve {approval.tool}"
            if accepts:
                result = await app.approve(SESSION, approval.id, actor="system")
            else:
                result = await app.deny(SESSION, approval.id, "No", actor="system")
        return await self._turn(replace(point, after=after) if accepts else point, app, result)

    def _prepare(self, point: Point, requests: Sequence[Request], edits: Edits | None) -> Rehearsal:
        self.turns += 1
        self.edits, self._model.requests = edits or {}, requests
        app = Rehearsal(self.runtime, clock=lambda: _NOW)
        app.sessions = _Entries(point.entries)
        return app

    async def _respond(
        self, app: Rehearsal, point: Point, text: str = "", choice: str | None = None
    ) -> TurnResult:
        return await app.respond(
            point.first_agent,
            SESSION,
            text,
            customer_ref=None if point.level == "anonymous" else point.customer_ref,
            assurance="strong" if point.level == "strong" else None,
            timezone="UTC",
            language=next(iter(self.runtime.settings.languages), None),
            choice=choice,
        )

    async def _turn(self, start: Point, app: Rehearsal, result: TurnResult) -> Turn:
        await asyncio.sleep(0)  # Let other tasks run, even if no fixture ever awaits.
        entries, calls = await app.sessions.history(SESSION), calls_in(app.steps)
        saved = next(each for each in reversed(entries) if each.kind == MessageKind.STATE)
        seen = [call for call in calls if call.has_result and call.name in self.runtime.registry]
        point = replace(
            start,
            entries=tuple(entries),
            state=ConversationState.model_validate(saved.data),
            seen=(*start.seen, *seen),
            last=result,
        )
        return Turn(point, app.steps, calls)
