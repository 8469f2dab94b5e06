"""Lays out line and bar charts for components/chart.html.

Positions are percentages of the plot, so a chart fills any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from zolva_base import text

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

_MAX_X_LABELS = 7
_MAX_DOTS = 45


@dataclass(frozen=True)
class Series:
    name: "StrOrPromise"
    values: Sequence[float | None]  # not negative; None leaves a gap


@dataclass(frozen=True)
class Marker:
    """Something that happened at one label, such as a release."""

    index: int
    label: "StrOrPromise"


@dataclass(frozen=True)
class Chart:
    title: "StrOrPromise"
    empty: bool
    y_ticks: list[dict[str, str]]
    x_ticks: list[dict[str, str]]
    series: list[dict[str, Any]]
    markers: list[dict[str, Any]]
    target: dict[str, str] | None
    rows: list[dict[str, Any]]


def line_chart(
    title: "StrOrPromise",
    labels: Sequence[object],
    series: Sequence[Series],
    *,
    percent: bool = False,
    markers: Sequence[Marker] = (),
    target: float | None = None,
) -> Chart:
    """With `percent`, values are shares from 0 to 1."""
    return _chart(_line, title, labels, series, percent, markers, target)


def bar_chart(
    title: "StrOrPromise",
    labels: Sequence[object],
    series: Sequence[Series],
    *,
    percent: bool = False,
    markers: Sequence[Marker] = (),
    target: float | None = None,
) -> Chart:
    """Draws several series side by side. With `percent`, values are shares from 0 to 1."""
    return _chart(_bars, title, labels, series, percent, markers, target)


@dataclass(frozen=True)
class _Plot:
    labels: Sequence[object]
    series: Sequence[Series]
    top: float
    format_value: Callable[[float | None], str]

    def x(self, index: float) -> float:
        return (index + 0.5) * 100 / len(self.labels)

    def y(self, value: float) -> float:
        return 100 - 100 * value / self.top

    def horizontal_line(self, value: float) -> dict[str, str]:
        return {"y": _css_percent(self.y(value)), "label": self.format_value(value)}

    def tip(self, series: Series, index: int) -> str:
        return f"{self.labels[index]}, {series.name}: {self.format_value(series.values[index])}"


def _chart(
    draw: Callable[[_Plot, int], dict[str, Any]],
    title: "StrOrPromise",
    labels: Sequence[object],
    series: Sequence[Series],
    percent: bool,
    markers: Sequence[Marker],
    target: float | None,
) -> Chart:
    if any(len(one.values) != len(labels) for one in series):
        raise ValueError("Each series needs one value for each label")
    values = [value for one in series for value in one.values if value is not None]
    smallest_top = 0.005 if any(values) else 1  # A chart of zeros still needs a scale.
    highest = max([*values, target or 0, smallest_top])
    whole_numbers = not percent and all(value == int(value) for value in values)
    step = _grid_step(highest, whole=whole_numbers)
    steps = math.ceil(round(highest / step, 6))
    plot = _Plot(labels, series, step * steps, text.percent if percent else _number)
    events: dict[int, list[str]] = {}
    for marker in markers:
        if 0 <= marker.index < len(labels):
            events.setdefault(marker.index, []).append(str(marker.label))
    label_interval = math.ceil(len(labels) / _MAX_X_LABELS) or 1
    labelled = range(len(labels) - 1, -1, -label_interval)  # From the end, so that the latest has a label.
    return Chart(
        title=title,
        empty=not values,
        y_ticks=[plot.horizontal_line(n * step) for n in range(steps + 1)],
        x_ticks=[{"x": _css_percent(plot.x(i)), "label": str(labels[i])} for i in labelled],
        series=[{"name": one.name, "style": n % 4 + 1, **draw(plot, n)} for n, one in enumerate(series)],
        markers=[
            {"x": _css_percent(plot.x(index)), "number": n, "label": ", ".join(events[index])}
            for n, index in enumerate(sorted(events), 1)
        ],
        target=None if target is None else plot.horizontal_line(target),
        rows=[
            {
                "label": label,
                "values": [plot.format_value(one.values[i]) for one in series],
                "events": ", ".join(events.get(i, ())),
            }
            for i, label in enumerate(labels)
        ],
    )


def _line(plot: _Plot, number: int) -> dict[str, Any]:
    series = plot.series[number]
    lines, dots = [], []
    for _is_gap, run in groupby(enumerate(series.values), key=lambda pair: pair[1] is None):
        points = [(i, plot.x(i), plot.y(value)) for i, value in run if value is not None]
        if len(points) > 1:
            lines.append(" ".join(f"{x:.2f},{y:.2f}" for _i, x, y in points))
        if len(points) == 1 or len(plot.labels) <= _MAX_DOTS:
            dots += [
                {"x": _css_percent(x), "y": _css_percent(y), "tip": plot.tip(series, i)} for i, x, y in points
            ]
    return {"lines": lines, "dots": dots}


def _bars(plot: _Plot, number: int) -> dict[str, Any]:
    series = plot.series[number]
    width = min(70 / max(1, len(plot.labels)) / len(plot.series), 8)
    offset = (number - len(plot.series) / 2) * width
    return {
        "bars": [
            {
                "x": _css_percent(plot.x(i) + offset),
                "y": _css_percent(plot.y(value)),
                "width": _css_percent(width * 0.92),
                "height": _css_percent(100 - plot.y(value)),
                "tip": plot.tip(series, i),
            }
            for i, value in enumerate(series.values)
            if value is not None and value > 0
        ]
    }


def _grid_step(highest: float, *, whole: bool) -> float:
    """A round distance between grid lines that gives at most five of them above zero."""
    magnitude = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(m * magnitude for m in (1, 2, 5, 10) if round(highest / (m * magnitude), 6) <= 5)
    return max(step, 1) if whole else step


def _number(value: float | None) -> str:
    if value is None:
        return text.MISSING
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _css_percent(position: float) -> str:
    return f"{position:.2f}%"
