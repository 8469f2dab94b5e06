"""The funnel on a procedure's page, and the list of the runs behind one of its figures."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents_app.procedures.catalogue import ListedProcedure, live_procedures_named
from agents_app.procedures.funnel import selectors
from agents_app.procedures.funnel.forms import DEFAULT_PERIOD, FunnelFilter, RunsFilter, first_day
from agents_app.procedures.funnel.selectors import FunnelStep
from agents_app.procedures.models import REACHED, Stop
from audit_app.chain import server_log
from zolva_base.access import requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm

MEANINGS = {
    Stop.COMPLETED: gettext_lazy(
        "The run reached an end of the procedure. That may be one that follows a no, or a failed check."
    ),
    Stop.LEFT: gettext_lazy("The customer no longer wanted it, or a rule or a release stopped it."),
    Stop.DECLINED: gettext_lazy("The customer or staff did not agree to a call, and that ended the run."),
    Stop.HANDED_OVER: gettext_lazy("The conversation went to a person, by design or for any other reason."),
    Stop.ABANDONED: gettext_lazy("The run has not moved for 24 hours."),
    Stop.RESTARTED: gettext_lazy("A release changed the procedure, and a new run took this one's place."),
    Stop.RUNNING: gettext_lazy("The run moved in the last 24 hours, or it waits for staff's approval."),
}
_TONES = {Stop.COMPLETED: "success", Stop.HANDED_OVER: "warning", Stop.RUNNING: "info"}


@dataclass(frozen=True)
class ShownFigure:
    name: str
    label: str
    count: int
    #: The runs among which it is counted.
    sample: int
    url: str

    @property
    def share(self) -> float | None:
        return self.count / self.sample if self.sample else None

    @property
    def meaning(self) -> str:
        return str(MEANINGS[Stop(self.name)])


@dataclass(frozen=True)
class ShownStep:
    step: FunnelStep
    reached: ShownFigure
    stopped: list[ShownFigure]

    @property
    def bars(self) -> Iterator[dict[str, str]]:
        """The parts of the step's bar: the runs that went on, and then those that stopped."""
        went_on = self.reached.count - sum(self.step.stopped.values())
        parts = [("went_on", _("Went on"), went_on), *((f.name, f.label, f.count) for f in self.stopped)]
        start = 0.0
        for name, label, count in parts:
            if count > 0:
                width = 100 * count / self.reached.sample
                tip = f"{label}: {count:,}"
                yield {"name": name, "x": f"{start:.2f}%", "width": f"{width:.2f}%", "tip": tip}
                start += width

    @property
    def note(self) -> str:
        lost = sum(each.count for each in self.stopped if each.name not in (Stop.COMPLETED, Stop.RUNNING))
        reached = _("%s reached") % f"{self.reached.count:,}"
        return f"{reached} · {_('%s stopped') % f'{lost:,}'}" if lost else reached


def panel(request: HttpRequest, listed: ListedProcedure) -> dict[str, Any]:
    """What `procedures/funnel.html` shows, and a note for each step of the diagram."""
    if not request.user.has_perm(Perm.VIEW_SCORECARD):
        return {}
    form = FunnelFilter(request.GET)
    if not form.is_valid():
        return {"funnel_filter": form}
    name = listed.procedure.name
    funnel = selectors.funnel(form.scope(name, _agents(listed)), list(listed.procedure.by_id))
    query = {**form.period, **({"file": listed.path} if listed.shares_name else {})}
    page = reverse("procedures:runs", args=[name])

    def figure(step: str, kind: str, count: int, sample: int) -> ShownFigure:
        url = f"{page}?{urlencode({**query, 'step': step, 'figure': kind})}"
        return ShownFigure(kind, _label(kind), count, sample, url)

    def stops(step: str, counts: Mapping[str, int], sample: int) -> list[ShownFigure]:
        # Only a change of release restarts a run, so that column is shown only if one did.
        shown = (stop for stop in Stop.values if stop != Stop.RESTARTED or funnel.stopped[stop])
        return [figure(step, stop, counts[stop], sample) for stop in shown]

    runs = funnel.runs
    steps = [
        ShownStep(
            each, figure(each.id, REACHED, each.reached, runs), stops(each.id, each.stopped, each.reached)
        )
        for each in funnel.steps
    ]
    return {
        "funnel_filter": form,
        "funnel": {
            "runs": figure("", REACHED, runs, runs),
            "stopped": stops("", funnel.stopped, runs),
            "steps": steps,
        },
        "step_notes": {each.step.id: each.note for each in steps} if runs else {},
    }


def recent_completions(request: HttpRequest, procedures: Sequence[ListedProcedure]) -> dict[str, ShownFigure]:
    """By each procedure's path: its completed runs, in the period that its funnel opens with."""
    if not procedures or not request.user.has_perm(Perm.VIEW_SCORECARD):
        return {}
    totals = selectors.totals(first_day(DEFAULT_PERIOD))
    figures = {}
    for listed in procedures:
        stops: Counter[str] = Counter()
        for (name, agent), counts in totals.items():
            if name == listed.procedure.name and (agent in listed.agents or not listed.shares_name):
                stops += counts
        url = f"{listed.url}#funnel"
        figures[listed.path] = ShownFigure(
            Stop.COMPLETED, _label(Stop.COMPLETED), stops[Stop.COMPLETED], stops.total(), url
        )
    return figures


def _label(figure: str) -> str:
    return _("Reached") if figure == REACHED else str(Stop(figure).label)


def _agents(listed: ListedProcedure | None) -> list[str]:
    """Only the agent tells apart the runs of two procedures with one name."""
    return listed.agents if listed and listed.shares_name else []


@requires(Perm.VIEW_SCORECARD)
def runs(request: HttpRequest, name: str) -> HttpResponse:
    named = live_procedures_named(name)
    if not named and not selectors.has_run(name):
        raise Http404
    listed = next(
        (each for each in named if each.path == request.GET.get("file")), named[0] if named else None
    )
    form = RunsFilter(request.GET)
    context: dict[str, Any] = {"name": name, "listed": listed, "funnel_filter": form}
    if form.is_valid():
        scope = form.scope(name, _agents(listed))
        step, figure = form.cleaned_data["step"], form.cleaned_data["figure"] or REACHED
        page = paginate(request, selectors.runs(scope, step=step, figure=figure), ("-started_at",))
        sessions = server_log().names([run.conversation for run in page])
        stops = [selectors.stop_of(run, scope.now) for run in page]
        context |= {
            "title": _title(step, figure),
            "meaning": "" if figure == REACHED else MEANINGS[Stop(figure)],
            "page": page,
            "rows": [
                (run, sessions.get(run.conversation), stop.label, _TONES.get(stop, ""))
                for run, stop in zip(page, stops, strict=True)
            ],
        }
    return render(request, "procedures/runs.html", context)


def _title(step: str, figure: str) -> str:
    if figure == REACHED:
        return _("Runs that reached the step “%s”") % step if step else _("All runs")
    return (
        _("%(how)s at the step “%(step)s”") % {"how": _label(figure), "step": step}
        if step
        else _label(figure)
    )
