"""Time zone names, and what to suggest to someone who typed a wrong one."""

from functools import cache
from zoneinfo import available_timezones

from agents_app.engine.config.problems import closest

#: An abbreviation may stand for several zones, so it is explained and never accepted.
_ABBREVIATIONS = {
    "IST": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "BST": ("Europe/London", "Asia/Dhaka"),
    "CST": ("America/Chicago", "Asia/Shanghai"),
    **dict.fromkeys(("ET", "EDT"), ("America/New_York",)),
    **dict.fromkeys(("CT", "CDT"), ("America/Chicago",)),
    **dict.fromkeys(("MT", "MDT"), ("America/Denver",)),
    **dict.fromkeys(("PT", "PST", "PDT"), ("America/Los_Angeles",)),
    **dict.fromkeys(("AEST", "AEDT"), ("Australia/Sydney",)),
    "CEST": ("Europe/Berlin",),
    "GST": ("Asia/Dubai",),
    "JST": ("Asia/Tokyo",),
    "SGT": ("Asia/Singapore",),
}


@cache
def zone_names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime"})


def _zones_named(folded_name: str) -> list[str]:
    """The zones whose whole name, or whose city, is `folded_name` in any letter case."""
    found = []
    for zone in sorted(zone_names()):
        city = zone.rpartition("/")[2]
        if folded_name in (zone.casefold(), city.casefold()) and not zone.startswith("Etc/"):
            found.append(zone)
    return found


def zone_hint(name: str) -> str:
    """A sentence to append to an error.

    Only places are suggested as near misses, since an abbreviation such as "IST" is not a typo for "MST".
    """
    places = sorted(zone for zone in zone_names() if "/" in zone and not zone.startswith("Etc/"))
    typed = name.strip().replace(" ", "_").casefold()
    meant = _ABBREVIATIONS.get(typed.upper()) or _zones_named(typed)
    if not meant and "/" in name and (close := closest(name, places)):
        meant = [close]
    if not meant:
        return " Use a name such as Asia/Kolkata or Europe/London."
    return " Did you mean " + " or ".join(f'"{zone}"' for zone in meant) + "?"
