"""A file's dates are fixed, so the demo moves these to make "soon" true on the day that it first starts."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

#: (the article, its setting, the days from today)
_DATES = [
    ("knowledge/offers/cinema-tickets.md", "until", 9),
    ("knowledge/offers/refer-a-friend.md", "until", 24),
    ("knowledge/savings/firefly-round-ups.md", "from", 21),
]


def redated_articles(files: Mapping[str, str], today: date) -> dict[str, str]:
    """The new text of each, by path."""
    return {
        path: re.sub(rf"(?m)^{key}: .*", f"{key}: {today + timedelta(days)}", files[path], count=1)
        for path, key, days in _DATES
    }
