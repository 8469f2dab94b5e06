"""Reading a funnel, and the runs behind each of its figures."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from django.db.models import Count, Q, QuerySet, Sum

from agents_app.procedures.models import REACHED, CountedRun, StepCount, Stop


@dataclass(frozen=True)
class FunnelScope:
    """The runs of one procedure that began on these days, in UTC. Both days are included."""

    procedure: str
    now: datetime
    since: date | None = None
    until: date | None = None
    #: Empty for every agent.
    agents: Collection[str] = ()


@dataclass(frozen=True)
class FunnelStep:
    id: str
    #: The live release does not have this step.
    removed: bool
    reached: int
    #: How many runs got no further, for each `Stop`.
    stopped: dict[str, int]


@dataclass(frozen=True)
class Funnel:
    steps: list[FunnelStep]

    @property
    def stopped(self) -> dict[str, int]:
        return {stop: sum(step.stopped[stop] for step in self.steps) for stop in Stop.values}

    @property
    def runs(self) -> int:
        """Each run stands or has stopped at exactly one step."""
        return sum(self.stopped.values())


def funnel(scope: FunnelScope, live_steps: Sequence[str]) -> Funnel:
    """The live steps in their order, and then any others that a run in the period reached."""
    totals = StepCount.objects.filter(procedure=scope.procedure)
    if scope.since:
        totals = totals.filter(day__gte=scope.since)
    if scope.until:
        totals = totals.filter(day__lte=scope.until)
    if scope.agents:
        totals = totals.filter(agent__in=scope.agents)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for step, figure, total in totals.values_list("step", "figure").annotate(total=Sum("count")):
        counts[step][figure] = total
    # No row says that a customer has gone quiet. So the few recent runs are counted, and the rest have.
    recent = runs(scope, figure=Stop.RUNNING).values_list("step").annotate(total=Count("id"))
    running = dict(recent)
    for step, figures in counts.items():
        quiet = max(figures[Stop.RUNNING] - running.get(step, 0), 0)
        figures.update({Stop.RUNNING: -quiet, Stop.ABANDONED: quiet})
    removed = sorted(counts.keys() - set(live_steps), key=lambda step: (-counts[step][REACHED], step))
    return Funnel(
        [
            FunnelStep(
                step,
                removed=step in removed,
                reached=counts[step][REACHED],
                stopped={stop: counts[step][stop] for stop in Stop.values},
            )
            for step in [*live_steps, *removed]
        ]
    )


def totals(since: date | None) -> dict[tuple[str, str], Counter[str]]:
    """For each procedure and agent: how many runs stand or have stopped, for each `Stop` on record."""
    counts = StepCount.objects.exclude(figure=REACHED)
    if since:
        counts = counts.filter(day__gte=since)
    found: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for name, agent, figure, total in counts.values_list("procedure", "agent", "figure").annotate(
        total=Sum("count")
    ):
        found[name, agent][figure] = total
    return found


def runs(scope: FunnelScope, *, step: str = "", figure: str = REACHED) -> QuerySet[CountedRun]:
    """The runs that reached `step`, or that stopped there for one reason. Without it, at any step."""
    found = CountedRun.objects.filter(procedure=scope.procedure)
    if scope.since:
        found = found.filter(started_at__gte=datetime.combine(scope.since, time.min, UTC))
    if scope.until:
        found = found.filter(started_at__lte=datetime.combine(scope.until, time.max, UTC))
    if scope.agents:
        found = found.filter(agent__in=scope.agents)
    if figure == REACHED:
        # SQLite's `contains` ignores case, and two steps' ids may differ only in case.
        return found.filter(reached__regex=f" {step} ") if step else found
    if step:
        found = found.filter(step=step)
    if figure == Stop.RUNNING:
        return found.filter(quiet_at__gte=scope.now)
    has_gone_quiet = Q(quiet_at__lt=scope.now) if figure == Stop.ABANDONED else Q()
    return found.filter(Q(stop=figure) | has_gone_quiet)


def stop_of(run: CountedRun, now: datetime) -> Stop:
    return Stop.ABANDONED if run.quiet_at and run.quiet_at < now else Stop(run.stop)


def has_run(procedure: str) -> bool:
    return StepCount.objects.filter(procedure=procedure).exists()
