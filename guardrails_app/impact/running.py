"""Computes a preview, in the worker."""

import asyncio
import heapq
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from typing import Any

from agents_app.engine.config import ConfigError
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.releases import drafts, live
from agents_app.releases.selectors import workspace_of
from audit_app.engine.rows import Row
from audit_app.engine.steps import StepType
from guardrails_app.engine.file_kinds import POLICIES
from guardrails_app.engine.impact.comparison import Comparison, Difference, UnclearVerdict
from guardrails_app.engine.impact.past_conversation import PastConversation
from guardrails_app.engine.impact.surroundings import Surroundings
from guardrails_app.engine.judge import TopicJudge
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules import RequireSource
from guardrails_app.impact import history, progress
from guardrails_app.models import Preview, PreviewHit

#: The sizes of judged sample that staff can choose from.
SAMPLE_SIZES = (20, 100, 500)
#: The most examples stored for each kind of difference. The counts still include every step.
MAX_EXAMPLES = 1000
#: The number of texts that are judged at the same time.
_CONCURRENT_TEXTS = 4
_HEARTBEAT_SECONDS = 2


class Stopped(Exception):
    """Somebody stopped the preview."""


def compute(preview: Preview) -> None:
    """Fill in the preview's figures, storing its examples on the way."""
    after = workspace_of(preview.release)
    checked = live.check(after)
    checked.problems.raise_if_any()
    sides = [LoadedWorkspace.without_code(files) for files in (workspace_of(preview.base.release), after)]
    policies = [side.get(POLICIES).effective_policies() for side in sides]
    for rule in (rule for side in policies for policy in side.values() for rule in policy.rules("tools")):
        if isinstance(rule, RequireSource):
            rule.learn_defaults(checked.registry.get(rule.tool))
    surroundings = list(map(Surroundings.of, sides))
    with closing(Comparison(policies[0], policies[1], surroundings)) as comparison, asyncio.Runner() as loop:
        run = _Run(preview, comparison, loop)
        if preview.parent_id is None:
            run.replay()
        else:
            run.judge_sample()


class _Run:
    def __init__(self, preview: Preview, comparison: Comparison, loop: asyncio.Runner) -> None:
        self._preview, self._comparison, self._loop = preview, comparison, loop
        self._groups: dict[tuple[str, ...], dict[str, Any]] = {}
        self._hits: list[PreviewHit] = []
        self._sample: list[tuple[bytes, int, int]] = []

    def replay(self) -> None:
        preview, conversations = self._preview, history.ConversationCache()
        numbers = history.numbers_since(preview.since - self._comparison.warm_up)
        preview.planned = len(numbers)
        for start in range(0, len(numbers), history.PAGE):
            rows = history.page(numbers[start : start + history.PAGE])
            self._wait(self._compare(rows, conversations.of(rows, numbers[start])))
            preview.done = min(start + history.PAGE, len(numbers))
            self._report()
        preview.sample = [[seq, calls] for _, seq, calls in sorted(self._sample, reverse=True)]

    async def _compare(self, rows: history.HistoryPage, pasts: Mapping[str, PastConversation]) -> None:
        for row in rows:
            past = pasts[row.header.conversation]
            if subject := past.subject(row.step):
                customer = row.header.customer or row.header.conversation
                difference = await self._comparison.compare(subject, customer)
                said = past.said_before(row.step)
                for part in said:
                    difference = difference or await self._comparison.compare(part, None)
                if row.step.at >= self._preview.since and not past.is_needless_attempt(row.step):
                    self._record(row, subject, difference)
                    # If the step is blocked already, the judge can add nothing.
                    if difference is None or difference.after != "block":
                        self._offer_to_sample(row, [*said, subject])
                if difference and difference.before == "retry" and row.step.labels.get("retried"):
                    past.settle(row.step)
            past.advance(row.step)

    def _offer_to_sample(self, row: Row, parts: Sequence[Subject]) -> None:
        """Keep the steps with the highest hashes. They are a random sample, and so is any prefix of them."""
        if calls := sum(len(self._comparison.questions(part)) for part in parts):
            self._preview.judgeable += 1
            entry = (sha256(f"{self._preview.pk}:{row.seq}".encode()).digest(), row.seq, calls)
            if len(self._sample) < max(SAMPLE_SIZES):
                heapq.heappush(self._sample, entry)
            else:
                heapq.heappushpop(self._sample, entry)

    def judge_sample(self) -> None:
        preview = self._preview
        if preview.draft.revision != preview.revision:
            raise ConfigError("The change was edited before the judge was asked. Preview it again.")
        guardrails = drafts.runtime(preview.draft).get(POLICIES)
        judges = {name: each.judge for name, each in guardrails.items() if each.judge}
        # Use the live redaction: the draft's is not approved yet, and these are real customers' words.
        redaction = live.runtime(newest=True).redaction
        preview.planned = len(preview.sample)
        for start in range(0, len(preview.sample), _CONCURRENT_TEXTS):
            work = []
            for row in history.read([seq for seq, _ in preview.sample[start : start + _CONCURRENT_TEXTS]]):
                key = row.header.conversation
                past = history.conversations_before({key: row.step.session_id}, row.seq)[key]
                state = history.states([row.step.session_id]).get(row.step.session_id, {})
                past.context = replace(past.context, masker=redaction.masker(state.get("placeholders", {})))
                if subject := past.subject(row.step):
                    work.append(self._judge(row, [*past.said_before(row.step), subject], judges))
            self._wait(_gather(work))
            preview.done = min(start + _CONCURRENT_TEXTS, preview.planned)
            self._report()

    async def _judge(self, row: Row, parts: Sequence[Subject], judges: Mapping[str, TopicJudge]) -> None:
        self._preview.calls += sum(len(self._comparison.questions(part)) for part in parts)
        try:
            differences = [await self._comparison.judge(part, judges) for part in parts]
            self._record(row, parts[-1], next(filter(None, differences), None))
        except UnclearVerdict:
            self._preview.unclear += 1

    def _record(self, row: Row, subject: Subject, difference: Difference | None) -> None:
        preview, step = self._preview, row.step
        # The `pre` rules see a customer's message again at a handoff, but it is still one message.
        counted_as = "handoff" if step.type == StepType.HANDOFF else subject.section
        preview.checked[counted_as] = preview.checked.get(counted_as, 0) + 1
        if difference is None:
            return
        before, after, code, reason = difference
        facts = {
            "agent": step.agent,
            "section": subject.section,
            "before": before,
            "after": after,
            "code": code,
        }
        key = tuple(facts.values())
        group = self._groups.get(key)
        if group is None:
            group = self._groups[key] = {**facts, "number": len(self._groups), "count": 0}
            preview.groups.append(group)
        group["count"] += 1
        if group["count"] <= MAX_EXAMPLES:
            self._hits.append(
                PreviewHit(
                    preview=preview,
                    group=group["number"],
                    seq=row.seq,
                    session_id=step.session_id,
                    reason=reason,
                )
            )

    def _wait(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work`, and report progress every few seconds.

        The event loop is paused for each report, so that this thread may use its database connection.
        """
        task = self._loop.get_loop().create_task(work)
        while True:
            _done, pending = self._loop.run(asyncio.wait([task], timeout=_HEARTBEAT_SECONDS))
            if not pending:
                break
            self._report()
        task.result()

    def _report(self) -> None:
        hits, self._hits = self._hits, []
        if not progress.report_progress(preview=self._preview, hits=hits):
            raise Stopped


async def _gather(work: Sequence[Coroutine[Any, Any, None]]) -> None:
    await asyncio.gather(*work)
