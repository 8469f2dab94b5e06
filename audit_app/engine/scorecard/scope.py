"""The scorecard's filters. The Python API, the command, the REST API and the screen all parse them here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

from audit_app.engine.scorecard.aggregate import ReleaseMarker
from audit_app.engine.scorecard.tally import NEVER, Tally, to_micros

_LENGTH = re.compile(r"([0-9]{1,5})([hdw])")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_MAX_NAME = 200


class ScorecardError(ValueError):
    """A filter that cannot be read. The message names it."""


@dataclass(frozen=True, slots=True)
class ScorecardScope:
    now: datetime
    since: datetime | None = None
    #: The first instant that is left out.
    until: datetime | None = None
    agent: str = ""
    channel: str = ""
    #: A release's hash, or the start of one.
    release: str = ""
    #: `since` and `until` in microseconds.
    start: int = field(init=False)
    end: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", to_micros(self.since) if self.since else -NEVER)
        object.__setattr__(self, "end", to_micros(self.until) if self.until else NEVER)

    def contains(self, tally: Tally) -> bool:
        return (
            self.start <= tally.started < self.end
            and (not self.agent or self.agent in tally.agents)
            and (not self.channel or self.channel == tally.channel)
            and (not self.release or any(release.startswith(self.release) for release in tally.releases))
        )


def scope_of(
    *,
    now: datetime,
    releases: Iterable[ReleaseMarker],
    since: str | date | timedelta | None = None,
    until: str | date | None = None,
    agent: str = "",
    channel: str = "",
    release: str | int = "",
) -> ScorecardScope:
    if now.tzinfo is None:
        raise ScorecardError("now needs a time zone.")
    for name, value in (("agent", agent), ("channel", channel)):
        if len(value) > _MAX_NAME or not value.isprintable():
            raise ScorecardError(f"{name} must be a name of at most {_MAX_NAME} printable characters.")
    first, last = _time("since", since, now), _time("until", until, now)
    if first and last and first >= last:
        raise ScorecardError("The period must end after it begins.")
    return ScorecardScope(now.astimezone(UTC), first, last, agent, channel, _hash(str(release), releases))


def _time(name: str, given: str | date | timedelta | None, now: datetime) -> datetime | None:
    if given is None or given in ("", "all"):
        return None
    try:
        value = _parsed(given.strip()) if isinstance(given, str) else given
        if isinstance(value, timedelta):
            return (now - value).astimezone(UTC)
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        midnight = datetime.combine(value, time(), UTC)
        # A date given as `until` includes that whole day.
        return midnight + timedelta(days=1) if name == "until" else midnight
    except (ValueError, OverflowError):
        raise ScorecardError(
            f"{name} must be a length such as 24h, 7d or 4w, a date such as 2026-07-20, or an ISO 8601 time."
        ) from None


def _parsed(text: str) -> date | timedelta:
    if length := _LENGTH.fullmatch(text.lower()):
        return int(length[1]) * _UNITS[length[2]]
    return date.fromisoformat(text) if len(text) <= len("2026-07-20") else datetime.fromisoformat(text)


def _hash(release: str, releases: Iterable[ReleaseMarker]) -> str:
    if re.fullmatch(r"[0-9]{1,7}", release):
        for known in releases:
            if known.number == int(release) and known.hash:
                return known.hash
        raise ScorecardError(f"This log has no release numbered {release}.")
    if release and not re.fullmatch(r"[0-9a-fA-F]{8,64}", release):
        raise ScorecardError("release must be a release's number, or at least 8 characters of its hash.")
    return release.lower()
