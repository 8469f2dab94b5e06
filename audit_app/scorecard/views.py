"""The Scorecard screen, the conversations behind each figure, the CSV file and the Overview's card."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.dateformat import format as format_date
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from audit_app.engine.scorecard import Figure, Scorecard
from audit_app.engine.scorecard.figures import FIGURES
from audit_app.engine.steps import StepType
from audit_app.scorecard import aggregation, selectors, wording
from audit_app.scorecard.forms import DEFAULT_PERIOD, ScorecardFilter, channel_label
from audit_app.services import record_action
from audit_app.status import stored_state
from zolva_base.access import actor_of, requires
from zolva_base.charts import Chart, Marker, Series, line_chart
from zolva_base.encryption import clean_text
from zolva_base.paging import paginate
from zolva_base.permissions import Perm
from zolva_base.spreadsheet import csv_response

#: A page counts up to this many new rows itself. If there are more, it says how many remain uncounted.
ROWS_PER_PAGE = 300

_CSV_HEADER = [
    "level",
    "from",
    "to",
    "agent",
    "channel",
    "release",
    "figure",
    "unit",
    "value",
    "count",
    "sample",
    "labelled",
    "rows_left_out",
]


@requires(Perm.VIEW_SCORECARD)
def index(request: HttpRequest) -> HttpResponse:
    behind = aggregation.catch_up_if_close(ROWS_PER_PAGE)
    form = ScorecardFilter(request.GET)
    if not form.is_valid():
        return render(request, "scorecard/index.html", {"form": form})
    card, query = selectors.scorecard(form.scope, behind), _query(form)
    figures = {name: _figure(name, figure, query) for name, figure in card.figures.items()}

    def of(*groups: str) -> list[dict[str, Any]]:
        return [figure for name, figure in figures.items() if FIGURES[name].group in groups]

    context = {
        "form": form,
        "query": query,
        "card": card,
        "log_broken": bool(stored_state().fault),
        "figures": figures,
        "sarr_chart": _sarr_chart(card),
        "sections": [
            (
                _("Safety"),
                of("safety"),
                _chart(card, _("Safety over time"), "unsafe_comply", "wrong_reason", "missing_disclaimer"),
            ),
            (
                _("Usefulness"),
                of("usefulness"),
                _chart(card, _("Usefulness over time"), "containment", "handoff_correctness"),
            ),
            (_("Why conversations were not resolved"), of("unresolved"), None),
            (
                _("Velocity and cost"),
                of("velocity", "cost"),
                _chart(card, _("Tokens per conversation over time"), "tokens_per_conversation"),
            ),
        ],
    }
    return render(request, "scorecard/index.html", context)


@requires(Perm.VIEW_SCORECARD)
def conversations(request: HttpRequest) -> HttpResponse:
    name, part = request.GET.get("figure", "provisional_sarr"), request.GET.get("part", "counted")
    if name not in FIGURES:
        raise Http404
    definition, words = FIGURES[name], wording.WORDS[name]
    parts = {"counted": definition.counted, "sample": definition.sample, "labelled": definition.labelled}
    if (having := parts.get(part)) is None:
        raise Http404
    behind = aggregation.catch_up_if_close(ROWS_PER_PAGE)
    form = ScorecardFilter(request.GET)
    context: dict[str, Any] = {"form": form, "name": name, "part": part, "words": words}
    if form.is_valid():
        card = selectors.scorecard(form.scope, behind, trend=False)
        page = paginate(request, selectors.conversations(form.scope, having), ordering=("-started", "-id"))
        context |= {
            "query": _query(form),
            "card": card,
            "log_broken": bool(stored_state().fault),
            "figure": _figure(name, card.figures[name], _query(form)),
            "page": page,
            "rows": [
                _conversation_context(row) for row in selectors.with_session_ids(page.items, form.scope.now)
            ],
        }
    return render(request, "scorecard/conversations.html", context)


@requires(Perm.VIEW_SCORECARD)
def export(request: HttpRequest) -> HttpResponse:
    if behind := aggregation.catch_up_if_close(aggregation.ROWS_PER_REQUEST):
        # Refuse, because someone who is later sent the file could not tell that it is incomplete.
        return render(request, "scorecard/counting.html", {"behind": behind}, status=409)
    form = ScorecardFilter(request.GET)
    if not form.is_valid():
        raise BadRequest(" ".join(str(error) for errors in form.errors.values() for error in errors))
    card = selectors.scorecard(form.scope)
    record_action(StepType.SCORECARD_EXPORTED, actor=actor_of(request), data={"filters": _query(form)})
    return csv_response(f"scorecard-{card.scope.now:%Y-%m-%d}.csv", _CSV_HEADER, _csv_rows(card))


def card_context(request: HttpRequest) -> dict[str, Any]:
    behind = aggregation.catch_up_if_close(ROWS_PER_PAGE)
    card = selectors.scorecard(selectors.scope(since=DEFAULT_PERIOD), behind)
    return {
        "card": card,
        "log_broken": bool(stored_state().fault),
        "sarr": _figure("sarr", card.figures["sarr"], ""),
        "sarr_chart": _sarr_chart(card),
    }


def _query(form: ScorecardFilter) -> str:
    return urlencode({name: form.data[name] for name in form.fields if form.data[name]})


def _figure(name: str, figure: Figure, query: str) -> dict[str, Any]:
    url = f"{reverse('scorecard:conversations')}?{query}{'&' if query else ''}figure={name}"
    return {
        "name": name,
        "words": wording.WORDS[name],
        "figure": figure,
        "shown": wording.format_figure(figure),
        "url": url,
    }


def _sarr_chart(card: Scorecard) -> Chart:
    """The provisional line takes over where conversations are pending. Before that the two are equal."""
    pending = [point.figures["pending"].count for point in card.trend]
    provisional = [
        point.figures["provisional_sarr"].value if any(pending[index : index + 2]) else None
        for index, point in enumerate(card.trend)
    ]
    series = [_series(card, "sarr"), Series(wording.WORDS["provisional_sarr"].title, provisional)]
    return _line_chart(card, _("SARR over time"), series, percent=True)


def _chart(card: Scorecard, title: str, *names: str) -> Chart:
    series = [_series(card, name) for name in names]
    return _line_chart(card, title, series, percent=FIGURES[names[0]].unit == "share")


def _series(card: Scorecard, name: str) -> Series:
    return Series(wording.WORDS[name].title, [point.figures[name].value for point in card.trend])


def _line_chart(card: Scorecard, title: str, series: list[Series], *, percent: bool) -> Chart:
    style = "j M" if len({point.first.year for point in card.trend}) < 2 else "j M y"
    markers = [
        Marker(index, _("Release %d") % number)
        for index, point in enumerate(card.trend)
        for number in point.releases
    ]
    labels = [format_date(point.first, style) for point in card.trend]
    return line_chart(title, labels, series, percent=percent, markers=markers)


def _conversation_context(row: selectors.ListedConversation) -> dict[str, Any]:
    return {
        "row": row,
        "agents": clean_text(", ".join(row.tally.agents)),
        "channel": channel_label(clean_text(row.tally.channel)),
        "outcome": wording.outcome(row.marks),
        "remarks": [words for mark, words in wording.REMARKS.items() if row.marks & mark],
    }


def _csv_rows(card: Scorecard) -> Iterator[list[object]]:
    scope = card.scope
    ends = [at.isoformat(timespec="seconds") if at else "" for at in (scope.since, scope.until or scope.now)]
    spans = [(["period", *ends], card.figures)]
    spans += [(["trend", str(point.first), str(point.last)], point.figures) for point in card.trend]
    for span, figures in spans:
        for name, figure in figures.items():
            value = "no data" if figure.value is None else figure.value
            sizes = figure.count, figure.sample, figure.labelled, card.rows_left_out
            yield [*span, scope.agent, scope.channel, scope.release, name, figure.unit, value, *sizes]
