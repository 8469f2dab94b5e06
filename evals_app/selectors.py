"""Reading stored runs."""

from typing import Any

from django.db.models import Case, Count, Max, Min, Q, QuerySet, Sum, When
from django.utils.dateformat import format as format_date
from django.utils.translation import gettext as _

from agents_app.releases.models import Publication
from agents_app.releases.selectors import live_publication
from evals_app.models import CaseRun, CohortRun, Run
from zolva_base.charts import Chart, Marker, Series, line_chart

CHARTED_RUNS = 60
#: How many of a run's failed or healed cases are listed before "see all".
LISTED_CASES = 10


def runs() -> QuerySet[Run]:
    return Run.objects.defer("files").order_by("-id")


def cases() -> QuerySet[CaseRun]:
    return CaseRun.objects.defer("attempts").select_related("cohort")


def results_for_source(failure_id: object) -> QuerySet[CaseRun]:
    """Every result of the case that was made from this failure, newest first."""
    found = cases().filter(source=str(failure_id)).exclude(source="")
    return found.select_related("run").defer("run__files").order_by("-id")


def release_runs() -> QuerySet[Run]:
    return runs().filter(subject="", status=Run.Status.FINISHED)


def current_result() -> Run | None:
    """The run that says how the release is doing.

    That is the latest run, unless it passed on only some cohorts while another cohort is still red.
    """
    latest = release_runs().first()
    if latest is None or latest.whole or not latest.gate_passed:
        return latest
    same_files = CohortRun.objects.filter(run__subject="", run__workspace_hash=latest.workspace_hash)
    newest = same_files.order_by().values("kind", "agent", "name").annotate(last=Max("id")).values("last")
    return release_runs().filter(cohorts__in=newest, cohorts__gate_passed=False).first() or latest


def untested_release(run: Run | None) -> Publication | None:
    """The live release, if `run` tested other files."""
    live = live_publication()
    return live if run and live and run.workspace_hash != live.release_id else None


def under_way() -> Run | None:
    """The newest run on a release, unless it has results."""
    latest = runs().filter(subject="").first()
    return latest if latest and latest.status != Run.Status.FINISHED else None


def results(run: Run) -> dict[str, Any]:
    """What `evals_app/results.html` shows."""
    if run.status != Run.Status.FINISHED:
        return {"run": run}
    broke = Q(change=CaseRun.Change.BROKE)
    healed = Q(change=CaseRun.Change.HEALED)
    passed = Q(status=CaseRun.Status.PASSED)
    counts = run.cases.aggregate(
        broke=Count("id", filter=broke),
        healed=Count("id", filter=healed),
        notable=Count("id", filter=~passed | healed),
    )
    rank = Case(When(broke, then=0), When(~passed, then=1), default=2)
    notable = cases().filter(~passed | healed, run=run).order_by(rank, "id")[:LISTED_CASES]
    cohorts = list(run.cohorts.all())
    return {
        "run": run,
        "cohorts": cohorts,
        "below": sum(not cohort.gate_passed for cohort in cohorts),
        "compared": any(cohort.previous_rate is not None for cohort in cohorts),
        "counts": counts,
        "notable": list(notable),
    }


def history_of(case: CaseRun, limit: int = 8) -> list[CaseRun]:
    same = CaseRun.objects.filter(key=case.key).select_related("run")
    return list(same.defer("attempts", "run__files").order_by("-id")[:limit])


def pass_rate_chart() -> Chart:
    """Pass rates of the latest runs on releases, with a marker where the files or a model changed."""
    charted = list(release_runs()[:CHARTED_RUNS])[::-1]
    groups = CohortRun.objects.filter(run__in=charted).order_by().values("run", "kind")
    rows = groups.annotate(worst=Min("pass_rate"), passes=Sum("passed"), ran=Sum("total"))
    figures = {(row["run"], row["kind"]): row for row in rows}

    def series(name: str, kind: str, worst: bool = False) -> Series:
        rates: list[float | None] = []
        for run in charted:
            row = figures.get((run.pk, kind))
            if row is None:
                rates.append(None)
            else:
                rates.append(row["worst"] if worst else row["passes"] / row["ran"])
        return Series(name, rates)

    lines = [
        series(_("Worst test set"), "cohort", worst=True),
        series(_("All test sets"), "cohort"),
        series(_("Test customers"), "synthetic"),
    ]
    markers: list[Marker] = []
    known: dict[tuple[str, str], str] = {}
    for index, run in enumerate(charted):
        used = {
            (role, agent): name for role, names in run.model_names.items() for agent, name in names.items()
        }
        if index and run.workspace_hash != charted[index - 1].workspace_hash:
            markers.append(Marker(index, run.tested))
        if any(known.get(key, name) != name for key, name in used.items()):
            markers.append(Marker(index, _("Another model")))
        known |= used
    labels = [format_date(run.created_at, "j M H:i") for run in charted]
    drawn = [line for line in lines if any(value is not None for value in line.values)]
    return line_chart(_("Pass rate over time (UTC)"), labels, drawn, percent=True, markers=markers)
