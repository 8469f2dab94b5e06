"""The scorecard, as docs/scorecard.md defines it. It reads only row headers, which erasure leaves alone."""

from collections import Counter
from datetime import date, datetime, timedelta

from audit_app.engine.log import AuditLog
from audit_app.engine.scorecard.aggregate import MAX_RECONTACT_DAYS, Aggregator
from audit_app.engine.scorecard.report import DailyGroup, Figure, Scorecard, report
from audit_app.engine.scorecard.scope import ScorecardError, scope_of
from audit_app.engine.scorecard.tally import DAY, to_micros
from audit_app.engine.steps import utc_now
from audit_app.engine.verifier import acknowledged_damage

__all__ = ["Figure", "Scorecard", "ScorecardError", "scorecard"]


def scorecard(
    log: AuditLog,
    *,
    since: str | date | timedelta | None = None,
    until: str | date | None = None,
    agent: str = "",
    channel: str = "",
    release: str | int = "",
    recontact_days: int | None = None,
    now: datetime | None = None,
) -> Scorecard:
    """Compute the figures for the conversations that began in the period. This reads the whole log.

    `since` and `until` take a length such as `"7d"`, a date or a time. `release` is a release's number, or at
    least 8 characters of its hash. `recontact_days` replaces the window that each conversation was recorded
    with. Raises `ScorecardError` for a filter that cannot be read.
    """
    if not isinstance(log, AuditLog):
        raise TypeError(f'scorecard takes a log, such as AuditLog("audit.db"), not {type(log).__name__}')
    if recontact_days is not None and not 1 <= recontact_days <= MAX_RECONTACT_DAYS:
        raise ScorecardError(f"recontact_days must be from 1 to {MAX_RECONTACT_DAYS}.")
    aggregator = Aggregator(recontact_days=recontact_days)
    epoch = acknowledged_damage(log.store)
    left_out = epoch.left_out()
    for header in log.headers():
        if header.seq not in left_out:
            aggregator.add(header)
    aggregator.link()
    scope = scope_of(
        since=since,
        until=until,
        agent=agent,
        channel=channel,
        release=release,
        releases=aggregator.releases,
        now=now or utc_now(),
    )
    counts: Counter[tuple[int, int]] = Counter()
    tokens: Counter[tuple[int, int]] = Counter()
    fixes, now_micros = [], to_micros(scope.now)
    for tally in filter(scope.contains, aggregator.tallies()):
        key = tally.started // DAY, tally.marks(now_micros)
        counts[key] += 1
        tokens[key] += tally.tokens
        if tally.fixed_after is not None:
            fixes.append(tally.fixed_after)
    groups = [DailyGroup(*key, count, tokens[key]) for key, count in counts.items()]
    latest = max(aggregator.tallies(), key=lambda tally: tally.id, default=None)
    days = latest.days if latest else recontact_days
    return report(scope, groups, fixes, aggregator.releases, days, rows_left_out=epoch.rows_left_out)
