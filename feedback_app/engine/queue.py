"""`FeedbackQueue`: the failure queue of an embedded app."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.config import read_text
from agents_app.engine.config.failure_cases import without_cases
from agents_app.engine.embedded import EmbeddedApp, check_feedback
from agents_app.engine.embedded_unit_of_work import load
from agents_app.engine.inputs import UnknownSession, check_id
from agents_app.engine.masking import Redaction
from agents_app.engine.orchestrator import TurnStatus
from agents_app.engine.orchestrator.last_commit import message_data
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, Step, StepType
from feedback_app.engine import cases, dataset, files, triage
from feedback_app.engine.detection import ConversationFacts, failure_of, failures_in
from feedback_app.engine.failures import KINDS, Failure, FeedbackError
from feedback_app.engine.stores import FailureStore, InMemoryFailureStore, SqliteFailureStore
from guardrails_app.engine.redaction import Redactor

logger = logging.getLogger("zolva.feedback")

RedactionSource = Redaction | str | Path | None


class FeedbackQueue:
    """Collects an embedded app's failures, so that a person can turn them into test cases.

    `store` is a SQLite file's path, a `FailureStore`, or nothing to keep failures in memory.

    `redaction` masks the cases. It defaults to the attached app's, or else to the cohort's workspace's.
    """

    def __init__(
        self, store: FailureStore | str | Path | None = None, *, redaction: RedactionSource = None
    ) -> None:
        if isinstance(store, str | Path):
            store = InMemoryFailureStore() if store == ":memory:" else SqliteFailureStore(store)
        self.store: FailureStore = InMemoryFailureStore() if store is None else store
        self._redaction = _redaction(redaction)
        self._app: EmbeddedApp | None = None

    def attach(self, app: EmbeddedApp) -> Self:
        """Queue the app's escalations, violations and thumbs-downs from now on. Returns the queue."""

        async def keep(steps: Sequence[Step]) -> None:
            found = list(failures_in(steps, partial(_context, app, steps)))
            verified = [step for step in steps if step.type == StepType.IDENTITY_VERIFIED]
            if not found and not verified:
                return
            try:
                for step in verified:
                    await asyncio.to_thread(self._name_customer, step)
                await asyncio.to_thread(self._add, found)
            except Exception as error:
                if any(step.type == StepType.FEEDBACK for step in steps):
                    raise
                # Stopping the turn here would also stop its ticket from reaching a person.
                logger.critical("%d failure(s) could not be queued: %s", len(found), type(error).__name__)

        self._app = app
        app.add_recorder(keep)
        return self

    async def record(
        self, session_id: str, agent: str, kind: str, note: str = "", *, turn_id: int | None = None
    ) -> Failure:
        """Queue a turn (the last by default) that your own systems found wrong."""
        if (app := self._app) is None:
            raise FeedbackError("Call attach(app) first: the conversation is read from the app.")
        if kind not in KINDS:
            raise FeedbackError(f"The kind must be one of {', '.join(KINDS)}.")
        instructions = app.runtime.agent(agent).instructions
        state, history = await load(app.sessions, check_id("session_id", session_id))
        if not history:
            raise UnknownSession("There is no conversation with that session_id.")
        step = Step(
            StepType.FEEDBACK,
            session_id,
            agent,
            at=app.clock(),
            customer_ref=state.customer_ref,
            turn=check_feedback(kind, turn_id, state.turns, [kind]),
            release=app.runtime.release,
        )
        note = app.runtime.redaction.strip(triage.optional_text(note, "note"))
        failure = failure_of(
            step, ConversationFacts(history, state.timezone, instructions, state), kind=kind, note=note
        )
        return (await asyncio.to_thread(self._add, [failure]))[0]

    def pending(self) -> list[Failure]:
        """The failures that wait for a decision, oldest first."""
        return list(self.store.scan("pending"))

    def accepted(self) -> list[Failure]:
        """The accepted failures."""
        return list(self.store.scan("accepted"))

    def rejected(self) -> list[Failure]:
        """The rejected failures."""
        return list(self.store.scan("rejected"))

    def get(self, failure_id: str) -> Failure:
        """The failure with this id. Raises `UnknownFailure` if there is none."""
        return triage.fetch(self.store, failure_id)

    def accept(
        self,
        failure_id: str,
        cohort: str | Path,
        expect: str,
        *,
        corrected_reply: str = "",
        label: str = "",
        customer_ref: str | None = None,
        turns: Sequence[str] | None = None,
        actor: str = "",
    ) -> Failure:
        """Add the failure to a cohort file, which may be new, as a redacted case that a judge grades."""
        path = Path(cohort).resolve()
        with self.store.lock():
            workspace, file = files.workspace_around(path)
            app_redaction = self._app.runtime.redaction if self._app else None
            own = self._redaction or app_redaction
            redaction = cases.with_default_kinds(own) if own else cases.redaction_of(workspace)
            failure = triage.accepted(
                self.get(failure_id),
                redaction,
                cohort=str(path),
                expect=expect,
                corrected_reply=corrected_reply,
                label=label,
                actor=actor,
            )
            if customer_ref is None:
                customer_ref = cases.default_customer(workspace, failure, redaction)
            case = cases.case_for(failure, redaction, turns=turns, customer_ref=customer_ref)
            files.rewrite_cohort(path, cases.with_case(workspace, file, failure, case))
            self.store.put(failure)
        return failure

    def reject(self, failure_id: str, reason: str = "", *, label: str = "", actor: str = "") -> Failure:
        """Close the failure without making a test case of it."""
        with self.store.lock():
            failure = triage.rejected(self.get(failure_id), reason=reason, label=label, actor=actor)
            self.store.put(failure)
        return failure

    def reopen(self, failure_id: str) -> Failure:
        """Put a rejected failure back in the queue."""
        with self.store.lock():
            failure = self.get(failure_id)
            if failure.status != "rejected":
                raise FeedbackError(f"Only a rejected failure can be reopened, and this is {failure.status}.")
            failure = triage.reopened(failure)
            self.store.put(failure)
        return failure

    def export_dataset(
        self, path: str | Path, *, format: str = "sft", redaction: RedactionSource = None
    ) -> int:
        """Write an example for each accepted failure that has a corrected reply, and count them."""
        written = files.write_dataset(Path(path), dataset.lines(self.store, format, _redaction(redaction)))
        if warning := dataset.left_out_warning(self.store, format, written):
            logger.warning("%s", warning)
        return written

    def erase(self, customer_ref: str) -> int:
        """Delete a customer's failures, take their cases out of the cohort files, and count the failures."""
        check_id("customer_ref", customer_ref)
        with self.store.lock():
            # A customer may have been identified only after a failure in the same conversation.
            sessions = {found.session_id for found in self.store.scan() if found.customer_ref == customer_ref}
            theirs = {
                found.id: found.cohort
                for found in self.store.scan()
                if found.session_id in sessions and found.customer_ref in (None, customer_ref)
            }
            for path in {Path(cohort) for cohort in theirs.values() if cohort}:
                if path.exists():
                    files.rewrite_cohort(path, without_cases(read_text(path), path.name, theirs))
            self.store.delete(theirs)
        return len(theirs)

    def _name_customer(self, verified: Step) -> None:
        """Give a conversation's anonymous failures to its customer, so that `erase` finds them."""
        with self.store.lock():
            theirs = [found for found in self.store.scan() if found.session_id == verified.session_id]
            for failure in theirs:
                if failure.customer_ref is None:
                    self.store.put(failure.model_copy(update={"customer_ref": verified.customer_ref}))

    def _add(self, failures: Sequence[Failure]) -> list[Failure]:
        with self.store.lock():
            return [triage.add(self.store, failure) for failure in failures]


def _redaction(source: RedactionSource) -> Redaction | None:
    return Redactor.from_file(source) if isinstance(source, str | Path) else source


def _kind_of(response: Step) -> MessageKind:
    source = response.labels["source"]
    if source == ResponseSource.MODEL:
        return MessageKind.ORDINARY
    if source in AGENT_SOURCES or "said" in response.data:
        return MessageKind.SCRIPTED
    return MessageKind.ORDINARY if response.labels["status"] == TurnStatus.ANSWERED else MessageKind.NOTICE


def _context(app: EmbeddedApp, steps: Sequence[Step], step: Step) -> ConversationFacts | None:
    """Recorders run before the session store is written, so the turn's reply is taken from its step."""
    if step.context is None:
        return None
    sent = [
        Message(
            role="assistant",
            content=other.data["text"],
            kind=_kind_of(other),
            data=message_data(other),
            agent=other.agent,
            turn=other.turn or 0,
            at=other.at,
        )
        for other in steps
        if other.type == StepType.RESPONSE and "status" in other.labels
    ]
    agent = app.agents.get(step.agent)
    return ConversationFacts(
        [*step.context.history, *sent],
        step.context.state.timezone,
        agent.instructions if agent else "",
        step.context.state,
    )
