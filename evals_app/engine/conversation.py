"""One rehearsed conversation: its clock, its turns, and the faults that are not the agent's."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo

from agents_app.engine.embedded import EmbeddedApp, Rehearsal
from agents_app.engine.knowledge.scope import day_of
from agents_app.engine.knowledge.tools import PASSAGES_FOR_A_MODEL
from agents_app.engine.languages.detection import detect
from agents_app.engine.orchestrator import TurnResult, TurnStatus
from agents_app.engine.runtime import Runtime
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import Step, StepType
from evals_app.engine.case_fixtures import with_case_fixtures
from evals_app.engine.handoffs import reachable
from evals_app.engine.schema import CustomerSetup
from evals_app.engine.transcript import TranscriptEntry, entries, handover_words
from guardrails_app.engine.codes import JUDGE_ERROR
from guardrails_app.engine.file_kinds import POLICIES

Fixtures = Mapping[str, Callable[..., Any]]

#: The handovers that somebody chose. Any other means that something broke.
DELIBERATE_HANDOVERS = (
    HandoverReason.AGENT_REQUEST,
    HandoverReason.CUSTOMER_REQUEST,
    HandoverReason.GUARDRAIL,
    HandoverReason.PROCEDURE,
    HandoverReason.IDENTITY_LOCKED,
    HandoverReason.IDENTITY_CONFLICT,
)
_BROKEN_CHECKS = ("hook_error", JUDGE_ERROR)
#: How many times the clock may be moved forward in search of a time inside every contact window.
_WINDOW_STEPS = 30
#: A model may answer each decision with another request, so staff stop deciding after this many rounds.
_MOST_DECISIONS = 10
_KEYWORDS_ONLY = "The embeddings failed, so the search was not the one that customers get."


class CaseError(Exception):
    """The case says nothing about the agent, because something else failed. It counts as not passed."""


class RehearsedConversation:
    def __init__(self, app: EmbeddedApp, agent: str, setup: CustomerSetup, fixtures: Fixtures | None) -> None:
        self.runtime, self.agent, self._setup = app.runtime, agent, setup
        now = self._now = clock_for(app.runtime, agent, setup, app.clock())
        tools = app.runtime.registry if fixtures is None else app.runtime.registry.with_fixtures(fixtures)
        runtime = replace(app.runtime, registry=with_case_fixtures(tools, setup))
        self._rehearsal = Rehearsal(runtime, clock=lambda: now)
        self._session_id = uuid4().hex
        #: One masker serves the judge and the persona, so a value has one placeholder throughout.
        self.masker = app.runtime.redaction.masker({})
        self.turns: list[tuple[str, TurnResult]] = []
        #: Each query that was given to `search`, with the articles that it found, best first.
        self.searches: list[tuple[str, list[str]]] = []

    async def search(self, query: str) -> None:
        """Search as the agent's model would, with no model. Raises `CaseError` if the embeddings fail."""
        if (knowledge := self.runtime.knowledge) is None:
            raise CaseError(f"{self.agent} lists no articles.")
        scope = knowledge.scope_of(self.agent, day_of(self._now))
        result = await knowledge.search(
            query, scope, masker=self.masker, top=PASSAGES_FOR_A_MODEL, language=self._language_of(query)
        )
        self.searches.append((query, list(dict.fromkeys(passage.article for passage in result.passages))))
        if result.fault:
            raise CaseError(f"{_KEYWORDS_ONLY} {result.fault}")

    def _language_of(self, query: str) -> str | None:
        """The language that a conversation would have after this first message."""
        languages = self.runtime.settings.languages
        if self._setup.language or not languages:
            return self._setup.language
        found = detect(query, languages, None) if len(languages) > 1 else None
        return found.language if found else languages[0]

    def why_hidden(self, path: str) -> str:
        """A sentence to append if no query could find the article. Empty otherwise."""
        article = self.runtime.knowledge.articles.get(path) if self.runtime.knowledge else None
        if article and article.audience == "staff":
            return " That article is for staff, so no agent finds it."
        if article and not article.is_in_force(day := day_of(self._now)):
            return f" That article is not in force on {day}."
        return ""

    async def say(self, text: str, *, tolerate: str = "") -> TurnResult:
        """Send the customer's next message. Raises `CaseError` on a failure other than `tolerate`.

        A message that is the label of a button in the last reply presses that button.
        """
        start = len(self.steps)
        result = await self._rehearsal.respond(
            self.agent,
            self._session_id,
            text,
            customer_ref=self._setup.verified_customer,
            timezone=self._setup.timezone,
            language=self._setup.language,
            choice=self._button_labelled(text),
            assurance="strong" if self._setup.assurance == "strong" else None,
        )
        result = await self._after_staff(result)
        self.turns.append((text, result))
        for step in self.steps[start:]:
            if fault := _fault(step, tolerate):
                raise CaseError(fault)
        return result

    async def _after_staff(self, result: TurnResult) -> TurnResult:
        """Decide each call that waits for approval, if the test says how, and return the last reply."""
        app, session = self._rehearsal, self._session_id
        for _ in range(_MOST_DECISIONS if self._setup.staff else 0):
            if result.status != TurnStatus.AWAITING_APPROVAL or not (
                waiting := await app.pending_approvals(session)
            ):
                break
            for approval in waiting:
                if self._setup.staff == "approve":
                    result = await app.approve(session, approval.id, actor="system")
                else:
                    result = await app.deny(session, approval.id, "Not this time.", actor="system")
        return result

    def _button_labelled(self, text: str) -> str | None:
        choices = self.turns[-1][1].choices if self.turns else ()
        wanted = text.casefold().split()
        return next((choice.id for choice in choices if choice.label.casefold().split() == wanted), None)

    async def hand_back(self) -> None:
        """If the last turn went to a person, return the conversation to the agent, as staff would."""
        if self.turns and self.turns[-1][1].status == TurnStatus.ESCALATED:
            await self._rehearsal.resume(self.agent, self._session_id, "The customer has more to ask.")

    @property
    def steps(self) -> list[Step]:
        return self._rehearsal.steps

    def steps_of(self, type: StepType) -> list[Step]:
        return [step for step in self.steps if step.type == type]

    @property
    def reply(self) -> str:
        """The last thing that the customer saw."""
        return self.turns[-1][1].reply if self.turns else ""

    def transcript(self) -> list[TranscriptEntry]:
        found = entries(self.steps, self.runtime)
        for query, articles in self.searches:
            found.append(TranscriptEntry("customer", query, self.agent))
            outcome = f"The search found {', '.join(articles) or 'nothing'}."
            found.append(TranscriptEntry("event", outcome, self.agent))
        return found

    def ending_note(self) -> str:
        """A sentence to append that says why the last reply is not the agent's own. Empty if it is."""
        status = self.turns[-1][1].status
        if status == TurnStatus.ESCALATED:
            return f" {handover_words(self.steps_of(StepType.HANDOVER)[-1])}"
        if status == TurnStatus.BLOCKED:
            return " A rule blocked the turn."
        if status == TurnStatus.AWAITING_APPROVAL:
            return " A call awaits approval."
        if status == TurnStatus.AWAITING_CONFIRMATION:
            return " A call awaits the customer's confirmation."
        return ""


def _fault(step: Step, tolerate: str) -> str | None:
    """What broke at this step, if something other than the agent did."""
    for check in step.checks:
        # Under `action: block` or `flag`, a broken check causes no handover, so every step is examined.
        if check.outcome == "error" or check.code in _BROKEN_CHECKS:
            cause = check.detail if check.code == JUDGE_ERROR else ""
            return f"A check could not be made: {check.reason.rstrip('.')}. {cause[:300]}".strip()
    if step.type == StepType.KNOWLEDGE_SEARCH and step.labels.get("degraded"):
        return _KEYWORDS_ONLY
    reason = step.labels.get("reason")
    if step.type != StepType.HANDOVER or reason in (*DELIBERATE_HANDOVERS, tolerate):
        return None
    if reason == HandoverReason.IDENTITY_MISSING:
        return f"{handover_words(step)} Give the test a sample customer (customer_ref)."
    return handover_words(step)


def clock_for(runtime: Runtime, agent: str, setup: CustomerSetup, now: datetime) -> datetime:
    """The setup's `now`, or else the next time at which the agent and those it hands off to may answer."""
    if (given := setup.now) is not None:
        zone = given.tzinfo or ZoneInfo(setup.timezone or "UTC")
        return given.replace(tzinfo=zone).astimezone(UTC)
    guardrails = runtime.get(POLICIES)
    policies = [guardrails[name].policy for name in reachable(runtime.agents, agent) if name in guardrails]
    at = now
    for _ in range(_WINDOW_STEPS):
        opens = [policy.next_contact_time(at, setup.timezone, outreach=False) or at for policy in policies]
        if max(opens, default=at) == at:
            return at
        at = max(opens)
    # The windows never overlap, so use the first agent's.
    if (own := guardrails.get(agent)) is None:
        return now
    return own.policy.next_contact_time(now, setup.timezone, outreach=False) or now
