"""Computes the figures and their trend from counts of conversations, grouped by day and marks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from functools import lru_cache
from math import ceil
from statistics import median
from typing import Any, NamedTuple

from audit_app.engine.scorecard.aggregate import ReleaseMarker
from audit_app.engine.scorecard.figures import FIGURES, GROUPS, Unit
from audit_app.engine.scorecard.scope import ScorecardScope
from audit_app.engine.scorecard.tally import DAY, RECONTACT_DAYS, from_micros, to_micros

NO_DATA = "no data"
#: A longer period is charted by the week, or by as many weeks as keep it within this many points.
MAX_POINTS = 92


class DailyGroup(NamedTuple):
    """Conversations that began on one UTC day and have the same marks."""

    day: int
    marks: int
    conversations: int
    tokens: int


@dataclass(frozen=True, slots=True)
class Figure:
    unit: Unit
    #: None when the sample is empty.
    value: float | None
    count: int
    sample: int
    #: How many of the sample a person labelled. None if the figure uses no labels.
    labelled: int | None

    def __str__(self) -> str:
        if self.value is None:
            return NO_DATA
        if self.unit == "tokens":
            return f"{self.value:,.0f}"
        if self.unit == "seconds":
            scales = [(86_400, "d"), (3600, "h"), (60, "min")]
            size, unit = next((scale for scale in scales if self.value >= scale[0]), (1, "s"))
            return f"{self.value / size:.1f}".removesuffix(".0") + f" {unit}"
        # Rounding never turns "almost all" into 100%, or "a few" into 0%.
        if 0 < self.value < 0.0005:
            return "<0.1%"
        percent = 100 if self.value == 1 else min(self.value * 100, 99.9)
        return f"{percent:.1f}".removesuffix(".0") + "%"


@dataclass(frozen=True, slots=True)
class Point:
    """One point of the trend: the conversations that began from `first` to `last`.

    It has every figure except `wrong_to_right`.
    """

    first: date
    last: date
    conversations: int
    figures: dict[str, Figure]
    #: The numbers of the releases that went live.
    releases: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Scorecard:
    scope: ScorecardScope
    #: The re-contact window of the log's latest conversation.
    recontact_days: int
    conversations: int
    figures: dict[str, Figure]
    trend: list[Point]
    #: Rows that the server has yet to count.
    rows_behind: int = 0
    #: Rows of the whole log that are on record as damaged or missing. No figure counts them.
    rows_left_out: int = 0

    @property
    def sarr(self) -> float | None:
        return self.figures["sarr"].value

    @property
    def resolved(self) -> int:
        return self.figures["sarr"].count

    @property
    def pending(self) -> int:
        return self.figures["pending"].count

    def summary(self) -> str:
        scope = self.scope
        asked = [
            f"{name} {at:%Y-%m-%d %H:%M} UTC"
            for name, at in (("from", scope.since), ("before", scope.until))
            if at
        ]
        asked += [
            f"{name} {getattr(scope, name)}"
            for name in ("agent", "channel", "release")
            if getattr(scope, name)
        ]
        lines = [
            f"Conversations: {self.conversations:,} ({', '.join(asked) or 'all time'})",
            f"Re-contact window: {self.recontact_days} d",
        ]
        if self.rows_left_out:
            lines.append(f"Left out: {self.rows_left_out:,} damaged or missing audit row(s)")
        for group, title in GROUPS.items():
            lines += ["", title]
            for name, figure in self.figures.items():
                if FIGURES[name].group == group:
                    size = f"{figure.count:,} of" if figure.unit == "share" else "over"
                    labelled = "" if figure.labelled is None else f", {figure.labelled:,} labelled"
                    lines.append(
                        f"  {FIGURES[name].title:<24}{figure!s:>8}  {size} {figure.sample:,}{labelled}"
                    )
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        scope = self.scope
        return {
            "as_of": scope.now.isoformat(),
            "since": scope.since and scope.since.isoformat(),
            "until": scope.until and scope.until.isoformat(),
            "agent": scope.agent or None,
            "channel": scope.channel or None,
            "release": scope.release or None,
            "recontact_days": self.recontact_days,
            "rows_behind": self.rows_behind,
            "rows_left_out": self.rows_left_out,
            "conversations": self.conversations,
            "resolved": self.resolved,
            "pending": self.pending,
            "sarr": self.sarr,
            "figures": {name: asdict(figure) for name, figure in self.figures.items()},
            "trend": [
                {
                    "first": point.first.isoformat(),
                    "last": point.last.isoformat(),
                    "conversations": point.conversations,
                    "releases": list(point.releases),
                    "values": {name: figure.value for name, figure in point.figures.items()},
                }
                for point in self.trend
            ],
        }


def report(
    scope: ScorecardScope,
    groups: Sequence[DailyGroup],
    fixes: Sequence[int],
    releases: Sequence[ReleaseMarker],
    recontact_days: int | None,
    rows_behind: int = 0,
    *,
    trend: bool = True,
    rows_left_out: int = 0,
) -> Scorecard:
    return Scorecard(
        scope,
        recontact_days or RECONTACT_DAYS,
        sum(group.conversations for group in groups),
        _figures(groups, fixes),
        _trend(scope, groups, releases) if trend else [],
        rows_behind,
        rows_left_out,
    )


@lru_cache(maxsize=4096)
def _matching_sets(marks: int) -> tuple[tuple[str, str], ...]:
    """`(figure, part)` for each set of each figure that a conversation with these marks belongs to."""
    matching = []
    for name, definition in FIGURES.items():
        for part in ("counted", "sample", "labelled"):
            conversations = getattr(definition, part)
            if conversations and conversations.contains(marks):
                matching.append((name, part))
    return tuple(matching)


def _figures(groups: Iterable[DailyGroup], fixes: Sequence[int] | None) -> dict[str, Figure]:
    alike: Counter[int] = Counter()
    tokens = 0
    for group in groups:
        alike[group.marks] += group.conversations
        tokens += group.tokens
    sizes: Counter[tuple[str, str]] = Counter()
    for marks, conversations in alike.items():
        for key in _matching_sets(marks):
            sizes[key] += conversations
    figures = {}
    for name, definition in FIGURES.items():
        count, sample = sizes[name, "counted"], sizes[name, "sample"]
        if definition.unit != "seconds":
            total = count if definition.unit == "share" else tokens
            value = total / sample if sample else None
        elif fixes is None:
            continue
        else:
            value = float(median(fixes)) if fixes else None
        labelled = sizes[name, "labelled"] if definition.labelled else None
        figures[name] = Figure(definition.unit, value, count, sample, labelled)
    return figures


def _trend(
    scope: ScorecardScope, groups: Sequence[DailyGroup], releases: Sequence[ReleaseMarker]
) -> list[Point]:
    """The points from the first conversation to the end of the period, with no day left out."""
    if not groups:
        return []
    days = [group.day for group in groups]
    period_end = min(scope.end - 1, to_micros(scope.now))
    first = min(days)
    last = max(*days, period_end // DAY)
    length = last - first + 1
    step = 1 if length <= MAX_POINTS else 7 * ceil(length / (7 * MAX_POINTS))
    parts: list[list[DailyGroup]] = [[] for _ in range(first, last + 1, step)]
    for group in groups:
        parts[(group.day - first) // step].append(group)
    published: dict[int, list[int]] = {}
    for release in releases:
        if scope.start <= release.at < scope.end:
            published.setdefault((release.at // DAY - first) // step, []).append(release.number)
    return [
        Point(
            from_micros((first + index * step) * DAY).date(),
            from_micros(min(first + (index + 1) * step - 1, last) * DAY).date(),
            sum(group.conversations for group in part),
            _figures(part, None),
            tuple(published.get(index, ())),
        )
        for index, part in enumerate(parts)
    ]
