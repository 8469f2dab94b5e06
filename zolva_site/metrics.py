"""Prometheus metrics. Counters cover only this process. Most gauges are read from the database."""

import asyncio
import logging
from collections.abc import Iterator

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from agents_app.conversations.models import Conversation, Turn
from agents_app.desk.selectors import queue_ages
from agents_app.engine import threads
from agents_app.engine.orchestrator import Batch
from agents_app.outbox.selectors import backlog
from agents_app.releases import live
from agents_app.server import alerts, background, refusals
from audit_app.engine.steps import StepType
from audit_app.status import ChainHealth, chain_status

logger = logging.getLogger("zolva.turns")

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_turns = Counter("zolva_turns", "Turns that ended.", ["agent", "status"], registry=REGISTRY)
_turn_seconds = Histogram(
    "zolva_turn_seconds",
    "From accepting a turn to committing its end.",
    ["agent"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120),
    registry=REGISTRY,
)
_tokens = Counter("zolva_tokens", "Tokens of agents' model calls.", ["agent", "direction"], registry=REGISTRY)
_verdicts = Counter("zolva_verdicts", "Verdicts of checks.", ["step", "outcome", "code"], registry=REGISTRY)
_handovers = Counter("zolva_handovers", "Turns handed to a person.", ["agent", "reason"], registry=REGISTRY)
_searches = Counter(
    "zolva_knowledge_searches",
    "Agents' searches of the articles.",
    ["agent", "mode", "found"],
    registry=REGISTRY,
)
REGISTRY.register(refusals.REFUSED_MESSAGES)
REGISTRY.register(alerts.ALERTS)
_loop_lag = Histogram(
    "zolva_loop_lag_seconds",
    "How late the event loop ran a timer.",
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 5, 15),
    registry=REGISTRY,
)
_LAG_SAMPLE_SECONDS = 0.25


def count(turn: Turn, batch: Batch) -> None:
    """Update the counters from a batch that a turn has committed. If the batch ends the turn, log that."""
    for step in batch.steps:
        for check in step.checks:
            _verdicts.labels(step.type, check.outcome, check.code).inc()
        if step.type == StepType.MODEL_RESULT:
            for direction in ("input", "output"):
                _tokens.labels(step.agent, direction).inc(max(0, int(step.labels[f"{direction}_tokens"])))
        elif step.type == StepType.HANDOVER:
            _handovers.labels(step.agent, step.labels["reason"]).inc()
        elif step.type == StepType.KNOWLEDGE_SEARCH:
            _searches.labels(step.agent, step.labels["mode"], "yes" if step.labels["found"] else "no").inc()
        elif step.type == StepType.ALERT:
            alerts.ALERTS.labels(step.labels["event"]).inc()
    if result := batch.result:
        seconds = (timezone.now() - turn.created_at).total_seconds()
        _turns.labels(result.agent, result.status).inc()
        _turn_seconds.labels(result.agent).observe(seconds)
        facts = {"agent": result.agent, "status": result.status, "ms": round(seconds * 1000)}
        if result.ticket_id:
            facts["ticket"] = result.ticket_id
        logger.info("A turn ended", extra={"facts": facts | _handover_facts(batch)})


def _handover_facts(batch: Batch) -> dict[str, object]:
    """The handover's reason and rule code, for the log line. Empty if there was no handover."""
    for step in batch.steps:
        if step.type in (StepType.HANDOVER, StepType.HANDOVER_MERGED):
            return {name: step.labels[name] for name in ("reason", "code") if step.labels.get(name)}
    return {}


async def watch_loop() -> None:
    """Measure the event loop's lag until cancelled. A blocked loop delays every turn and lease renewal."""
    loop = asyncio.get_running_loop()
    while True:
        due = loop.time() + _LAG_SAMPLE_SECONDS
        await asyncio.sleep(_LAG_SAMPLE_SECONDS)
        _loop_lag.observe(max(0, loop.time() - due))


def _gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"zolva_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _ThreadCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        stuck = threads.stuck()
        tools: dict[str, float] = {}
        others: dict[str, float] = {}
        for (kind, name), number in stuck.items():
            if kind == "tool":
                tools[name] = number
            else:
                others[kind] = others.get(kind, 0) + number
        yield _gauge("stuck_tools", "Tool calls that ran out of time and still hold a thread.", "tool", tools)
        yield _gauge("stuck_calls", "The same for hooks, rules and the rest.", "kind", others)
        running = background.running_seconds()
        yield _gauge(
            "job_running_seconds", "How long a periodic job's current run has taken.", "job", running
        )


class _DatabaseCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from _queue_gauges()
        yield from _audit_chain_gauges()
        if number := live.loaded_number():
            yield GaugeMetricFamily("zolva_release", "The release that this process runs.", number)
        runtime = live.loaded_runtime()
        if runtime and runtime.knowledge and (vectors := runtime.knowledge.vectors):
            ready = float(not vectors.fault)
            yield GaugeMetricFamily("zolva_embeddings_ready", "0 while search is by keywords alone.", ready)


def _queue_gauges() -> Iterator[GaugeMetricFamily]:
    desk = queue_ages()
    lengths = {kind: queue["open"] for kind, queue in desk.items()}
    ages = {kind: queue["oldest_seconds"] for kind, queue in desk.items()}
    overdue = {kind: queue["overdue"] for kind, queue in desk.items()}

    outbox = backlog()
    lengths["outbox"] = outbox["waiting"]
    ages["outbox"] = outbox["oldest_seconds"]

    now = timezone.now()
    leased = Conversation.objects.filter(lease_until__isnull=False)
    turns = leased.aggregate(waiting=Count("pk"), oldest=Min("updated_at"))
    lengths["turns"] = turns["waiting"]
    ages["turns"] = (now - (turns["oldest"] or now)).total_seconds()

    yield _gauge("queue_length", "What waits.", "queue", lengths)
    yield _gauge("queue_oldest_seconds", "The longest wait.", "queue", ages)
    yield _gauge("tickets_overdue", "Open tickets past their deadline.", "queue", overdue)
    yield GaugeMetricFamily("zolva_deliveries_failed", "Deliveries that need a person.", outbox["failed"])


def _audit_chain_gauges() -> Iterator[GaugeMetricFamily]:
    chain = chain_status()
    states = {state.value: float(chain.state == state) for state in ChainHealth}
    yield _gauge("chain_state", "1 for the colour of the chain badge.", "state", states)
    rows: dict[str, float] = {
        "written": chain.rows,
        "checked": chain.checked_rows,
        "signed": chain.signed_rows,
    }
    yield _gauge("chain_rows", "How far the audit log has got.", "stage", rows)


REGISTRY.register(_ThreadCollector())
REGISTRY.register(_DatabaseCollector())
