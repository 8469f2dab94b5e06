"""The events of a conversation's timeline that concern articles."""

from collections.abc import Callable, Sequence
from typing import Any

from django.utils.translation import gettext as _

from agents_app.conversations.timeline_event import TimelineEvent
from agents_app.engine.knowledge.retrieved import ARTICLES_KEY, articles_in
from agents_app.engine.knowledge.tools import READ
from audit_app.engine.rows import Row
from audit_app.engine.steps import StepType
from audit_app.sentences import sentence


def result_event(row: Row, data: dict[str, Any]) -> TimelineEvent:
    """The result of `search_knowledge` or `read_article`."""
    if not (articles := articles_in(data["result"], data[ARTICLES_KEY])):
        return TimelineEvent(
            row, _("The agent was told that no article answers this"), "knowledge", "warning"
        )
    title = _("The agent read an article") if data["name"] == READ else _("The agent was given passages")
    return TimelineEvent(row, title, "knowledge", articles=articles, passages=data["result"]["passages"])


def repeated_rows(events: Sequence[TimelineEvent]) -> set[int]:
    """The calls that fetched articles, unless a check had a finding. The events after them say as much."""
    readable = [event for event in events if not event.row.damage and isinstance(event.row.step.data, dict)]
    steps = [event.row.step for event in readable]
    results = [step for step in steps if step.type == StepType.TOOL_RESULT and ARTICLES_KEY in step.data]
    fetched = {step.data["call_id"] for step in results}
    calls = [event for event in readable if event.row.step.type == StepType.TOOL_CALL and not event.findings]
    return {event.row.seq for event in calls if event.row.step.data.get("call_id") in fetched}


def _search(row: Row, data: dict[str, Any]) -> TimelineEvent:
    event = TimelineEvent(row, _("Searched the articles for “%s”") % data["query"], "search")
    if row.step.labels.get("degraded"):
        event.note = _("The embeddings failed, so this search used keywords alone.")
    return event


def _alert(row: Row, data: dict[str, Any]) -> TimelineEvent:
    return TimelineEvent(row, sentence(row), "alert", "warning", note=data.get("detail", ""))


EVENT_BUILDERS: dict[str, Callable[[Row, dict[str, Any]], TimelineEvent | None]] = {
    StepType.KNOWLEDGE_SEARCH: _search,
    StepType.ALERT: _alert,
}
