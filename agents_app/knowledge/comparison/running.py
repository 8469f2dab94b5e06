"""Computes a comparison, in the worker."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.masking import Masker
from agents_app.engine.runtime import Runtime
from agents_app.knowledge.catalogue import today
from agents_app.knowledge.comparison.kinds import Difference, difference
from agents_app.knowledge.comparison.selectors import DAYS
from agents_app.knowledge.models import Comparison, Question, Search
from agents_app.knowledge.search_again import maskers_of, search_again
from agents_app.releases import drafts, live

#: How many of the newest turns are read, and how many of their distinct queries are searched.
MAX_TURNS, MAX_QUERIES = 5000, 500
#: The most examples that are stored for each kind of difference. The counts include every query.
MAX_EXAMPLES = 50
#: Progress is stored after each batch, and its queries are searched at the same time.
_BATCH = 10


class Stopped(Exception):
    """The comparison cannot go on. The message is safe to show and to store."""


class _Query(NamedTuple):
    #: The newest `Question` that has it, and its position in that question's searches.
    question: int
    position: int
    session_id: str
    search: Search


def compute(comparison: Comparison) -> None:
    draft = comparison.draft
    if draft.revision != comparison.revision or not draft.is_open:
        raise Stopped("The change was edited or closed meanwhile.")
    if queries := _recent_queries():
        _report(comparison, planned=len(queries))
        _search_both(comparison, queries)
    else:
        _report(comparison, status=Comparison.Status.DONE)


def _search_both(comparison: Comparison, queries: Sequence[_Query]) -> None:
    draft, current = comparison.draft, live.runtime(newest=True)
    after = drafts.runtime(draft)
    is_up_to_date = current.release == draft.base.release_id
    before = current if is_up_to_date else live.assemble(drafts.base_workspace(draft))
    counts: Counter[str] = Counter()
    examples, done = [], 0
    with asyncio.Runner() as loop:
        for start in range(0, len(queries), _BATCH):
            batch = queries[start : start + _BATCH]
            # The masking is the live release's, since the draft may have less.
            maskers = maskers_of({query.session_id for query in batch}, current)
            batch = [query for query in batch if query.session_id in maskers]
            for query, found in zip(batch, loop.run(_compare(batch, before, after, maskers)), strict=True):
                if found is None:
                    continue
                kind, title_before, title_after = found
                counts[kind] += 1
                if counts[kind] <= MAX_EXAMPLES:
                    where = {"question": query.question, "position": query.position}
                    examples.append({"kind": kind, **where, "before": title_before, "after": title_after})
            done += len(batch)
            _report(comparison, done=done)
    _report(comparison, status=Comparison.Status.DONE, counts=counts, examples=examples)


def _recent_queries() -> list[_Query]:
    """The distinct queries that were made most often, and of those that tie, the newest."""
    recent = Question.objects.filter(at__gte=timezone.now() - timedelta(days=DAYS)).order_by("-at")
    newest: dict[tuple[str, str], _Query] = {}
    times: Counter[tuple[str, str]] = Counter()
    for pk, session_id, searches in recent.values_list("pk", "session_id", "searches")[:MAX_TURNS]:
        for position, search in enumerate(searches):
            key = search["agent"], search["query"].casefold().strip(" ?!.¿¡")
            newest.setdefault(key, _Query(pk, position, session_id, search))
            times[key] += 1
    return [newest[key] for key, _times in times.most_common(MAX_QUERIES)]


async def _compare(
    queries: Sequence[_Query], before: Runtime, after: Runtime, maskers: Mapping[str, Masker]
) -> list[tuple[Difference, str, str] | None]:
    day = today()

    async def articles(query: _Query, runtime: Runtime) -> list[Article]:
        found = await search_again(query.search, runtime, maskers[query.session_id], day)
        if found.fault:
            raise Stopped(f"The embeddings could not be used, so the results would mislead. {found.fault}")
        return found.articles

    async def compare(query: _Query) -> tuple[Difference, str, str] | None:
        return difference(await articles(query, before), await articles(query, after))

    return await asyncio.gather(*map(compare, queries))


def _report(comparison: Comparison, **fields: Any) -> None:
    running = Comparison.objects.filter(pk=comparison.pk, status=Comparison.Status.RUNNING)
    if not running.update(heartbeat_at=timezone.now(), **fields):
        raise Stopped("A later comparison replaced it.")
