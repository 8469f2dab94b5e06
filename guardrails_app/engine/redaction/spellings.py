"""The other ways in which a name, an address or a date of birth is written once it is known."""

import re
from collections.abc import Iterator

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NAMES = _MONTHS.split()
_TITLES = frozenset(
    {"mrs", "miss", "prof", "sir", "shri", "smt", "the", "and", "van", "von", "der", "del", "ltd"}
)
_NAME_PART = re.compile(r"[^\s,.()/&]{3,}")
_YEAR_FIRST = re.compile(r"((?:19|20)[0-9]{2})[./-]?([0-9]{2})[./-]?([0-9]{2})(?![0-9])")
_YEAR_LAST = re.compile(r"([0-9]{1,2})[./ -]([0-9]{1,2})[./ -]((?:19|20)[0-9]{2})")
_MONTH_IN_WORDS = re.compile(r"([0-9]{1,2})[ -]([a-z]{3})[a-z]*[ -]((?:19|20)[0-9]{2})")


def name_parts(name: str) -> list[str]:
    """The words of a name, without titles: "dr asha rao" gives "asha" and "rao"."""
    return [part for part in _NAME_PART.findall(name) if part not in _TITLES]


def address_lines(address: str) -> list[str]:
    """The lines that tell one home from another, such as the street and the postcode, but not the town."""
    lines = (line.strip() for line in re.split("[,;\n]", address))
    return [line for line in lines if len(line) >= 5 and any(map(str.isdigit, line))]


def dates(written: str) -> Iterator[str]:
    for year, month, day in _possible_dates(written):
        if not (1 <= month <= 12 and 1 <= day <= 31):
            continue
        yield f"{year}-{month:02}-{day:02}"
        for first, second in ((day, month), (month, day)):
            yield f"{first:02}/{second:02}/{year}"
            yield from (f"{first}{mark}{second}{mark}{year}" for mark in "/.-")
        ordinal = "th" if 11 <= day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
        for name in (_MONTH_NAMES[month - 1], _MONTH_NAMES[month - 1][:3]):
            for number in (f"{day}", f"{day:02}", f"{day}{ordinal}"):
                yield from (
                    f"{number} {name} {year}",
                    f"{number} of {name} {year}",
                    f"{number}-{name}-{year}",
                )
                yield from (f"{name} {number}, {year}", f"{name} {number} {year}")


def _possible_dates(written: str) -> list[tuple[int, int, int]]:
    """Each possible year, month and day. 03/04/1985 has two."""
    if found := _YEAR_FIRST.match(written):
        return [(int(found[1]), int(found[2]), int(found[3]))]
    if found := _YEAR_LAST.fullmatch(written):
        first, second, year = map(int, found.groups())
        return [(year, second, first), (year, first, second)]
    if found := _MONTH_IN_WORDS.fullmatch(written):
        months = [number for number, name in enumerate(_MONTH_NAMES, 1) if name.startswith(found[2])]
        return [(int(found[3]), month, int(found[1])) for month in months]
    return []
