import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, field_validator

from agents_app.engine.config import did_you_mean
from agents_app.engine.file_kinds import listed
from agents_app.engine.timezones import zone_hint, zone_names
from guardrails_app.engine.rule import AppliesTo, Finding, OneOrMany, Rule, SectionName, Subject
from guardrails_app.engine.text import fold

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOURS = re.compile(r"(\d{1,2}):([0-5]\d) ?- ?(\d{1,2}):([0-5]\d)")
_DAY = 24 * 60


def zone_named(name: str | None) -> ZoneInfo | None:
    return ZoneInfo(name) if name and name in zone_names() else None


def _existing_zone(name: str) -> str:
    if name not in zone_names():
        raise ValueError(f'There is no time zone "{name}".{zone_hint(name)}')
    return name


def _minutes(hours: str) -> tuple[int, int]:
    """Parse a range such as "08:00-19:00" into its start and end, in minutes after midnight."""
    found = _HOURS.fullmatch(fold(hours).strip())
    if found:
        start, end = (int(found[at]) * 60 + int(found[at + 1]) for at in (1, 3))
        if start == end:
            raise ValueError(f'"{hours}" opens and closes at once. For the whole day, write 00:00-24:00')
        if start < _DAY and end <= _DAY:
            return start, end
    raise ValueError(f'"{hours}" is not a range of 24-hour times, such as 08:00-19:00')


def _weekday(name: str) -> int:
    name = name.strip().lower()
    for number, day in enumerate(DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise ValueError(f'"{name}" is not a day of the week.{did_you_mean(name, DAYS)} Write mon, or mon-fri.')


def _days(entries: list[str]) -> list[str]:
    """Expand entries such as "mon-fri" into a sorted list of three-letter day names."""
    numbers: set[int] = set()
    for entry in ",".join(entries).split(","):
        first, dash, last = fold(entry).partition("-")
        start, end = _weekday(first), _weekday(last if dash else first)
        numbers.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return [DAYS[number][:3] for number in sorted(numbers)]


_Day = Annotated[str, Field(json_schema_extra={"format": "weekday"})]


class BlockOutsideWindow(Rule):
    """The hours and days on which the agent may be in contact with a customer."""

    key = "block_outside_window"
    title = "Contact hours"
    sections = ("pre", "post")
    violation = "The contact was outside the permitted hours"

    hours: str = Field(
        title="Hours", description="Such as 08:00-19:00, which ends as 19:00 begins. It may cross midnight."
    )
    tz: str = Field(
        title="Time zone", description="A name such as Asia/Kolkata, or “customer” for the customer's own."
    )
    fallback_tz: Annotated[str, AfterValidator(_existing_zone)] | None = Field(
        default=None,
        title="Fallback time zone",
        description="Used when the customer's zone is not known. Without it, such contact is refused.",
    )
    days: Annotated[list[_Day], Field(min_length=1), OneOrMany, AfterValidator(_days)] = Field(
        default=[day[:3] for day in DAYS],
        title="Days",
        description="Hours that cross midnight belong to the day on which they open.",
    )
    applies_to: AppliesTo = Field(
        default="all", title="Applies to", description="All contact, or only contact that the bank starts."
    )

    @field_validator("hours")
    @classmethod
    def _normalised_hours(cls, hours: str) -> str:
        return "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in _minutes(hours))

    @field_validator("tz")
    @classmethod
    def _zone_or_customer(cls, name: str) -> str:
        return name if name == "customer" else _existing_zone(name)

    @cached_property
    def span(self) -> tuple[int, int]:
        """When the window opens and closes, in minutes after local midnight."""
        return _minutes(self.hours)

    def zone(self, customers_zone: str | None) -> ZoneInfo | None:
        name = customers_zone if self.tz == "customer" else self.tz
        return zone_named(name) or zone_named(self.fallback_tz)

    def is_open(self, at: datetime, customers_zone: str | None) -> bool:
        zone = self.zone(customers_zone)
        if zone is None:
            return False
        local = at.astimezone(zone)
        minute, weekday = local.hour * 60 + local.minute, local.weekday()
        start, end = self.span
        if start > end and minute < end:  # The window opened yesterday, and crosses midnight.
            return DAYS[weekday - 1][:3] in self.days
        end_today = end if start < end else _DAY
        return start <= minute < end_today and DAYS[weekday][:3] in self.days

    def covers(self, earlier: Self) -> bool:
        if self.tz != earlier.tz or self.applies_to not in ("all", earlier.applies_to):
            return False
        if self.tz == "customer" and self.fallback_tz not in (None, earlier.fallback_tz):
            return False
        return self._open_minutes() <= earlier._open_minutes()

    def _open_minutes(self) -> set[int]:
        """The minutes of the week in which the window is open, counted from Monday 00:00."""
        start, end = self.span
        minutes = range(start, end if start < end else end + _DAY)
        return {(_weekday(day) * _DAY + minute) % (7 * _DAY) for day in self.days for minute in minutes}

    def sentence(self, section: SectionName) -> str:
        verb = "Start contact" if self.applies_to == "outreach" else "Talk to customers"
        where = "in the customer's time zone" if self.tz == "customer" else f"{self.tz} time"
        if self.tz == "customer" and self.fallback_tz:
            where += f" ({self.fallback_tz} if that is not known)"
        numbers = [_weekday(day) for day in self.days]
        names = [DAYS[number].capitalize() for number in numbers]
        consecutive = numbers[-1] - numbers[0] == len(names) - 1
        if len(names) == 7:
            days = ""
        elif len(names) > 2 and consecutive:
            days = f", {names[0]} to {names[-1]}"
        else:
            days = f", on {listed(names, 'and')}"
        hours = self.hours.replace("-", " to ")
        return f"{verb} only from {hours} {where}{days}."

    def check(self, subject: Subject) -> Finding | None:
        if self.applies_to == "outreach" and not subject.outreach:
            return None
        reason = self.objection(subject.step.at, subject.context.state.timezone)
        return Finding(reason, quiet=True) if reason else None

    def objection(self, at: datetime, customers_zone: str | None) -> str | None:
        zone = self.zone(customers_zone)
        if zone is None:
            return "The customer's time zone is not known, so the contact window cannot be checked"
        if self.is_open(at, customers_zone):
            return None
        return f"{at.astimezone(zone):%A %H:%M} in {zone.key} is outside the contact window ({self.hours})"


def next_opening(windows: Sequence[BlockOutsideWindow], at: datetime, zone: str | None) -> datetime | None:
    """The first moment from `at` on when every window is open, if there is one within a fortnight."""
    if any(window.zone(zone) is None for window in windows):
        return None
    if all(window.is_open(at, zone) for window in windows):
        return at
    # Zones differ from UTC, and change their clocks, by whole quarter hours. Walking those in UTC finds the
    # opening even on a day when its local time is skipped or repeated.
    offsets = sorted({0, *(window.span[0] % 15 for window in windows)})
    hour = at.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    moments = (
        hour + timedelta(minutes=quarter + offset)
        for quarter in range(0, 15 * _DAY, 15)
        for offset in offsets
    )
    for moment in moments:
        if moment > at and all(window.is_open(moment, zone) for window in windows):
            return moment
    return None
