"""An article's settings, as other tools write them in front matter or in a spreadsheet's columns."""

import re
from collections.abc import Iterable
from typing import Any

from agents_app.engine.config import quoted
from agents_app.engine.knowledge.importing.converted import Converted, Unreadable
from agents_app.engine.knowledge.importing.restrictions import is_restriction

_KEYS = ("title", "audience", "from", "until", "language", "url")
_OTHER_NAMES = {
    **dict.fromkeys(("lang", "locale"), "language"),
    **dict.fromkeys(("expires", "expiry", "expirydate", "validuntil"), "until"),
    "validfrom": "from",
}
_AUDIENCES = {
    **dict.fromkeys(("customers", "customer", "public"), "customers"),
    **dict.fromkeys(("agent", "agents"), "agent"),
    **dict.fromkeys(("staff", "internal"), "staff"),
}


def plain_key(key: str) -> str:
    """A key or a column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", key.casefold())


def is_setting(key: str) -> bool:
    return plain_key(key) in (*_KEYS, *_OTHER_NAMES)


def take_settings(article: Converted, stated: Iterable[tuple[str, Any]]) -> list[str]:
    """Put what is known into the article's settings, and return the other keys. Raises `Unreadable`."""
    dropped, marks = [], []
    for key, value in stated:
        name = _OTHER_NAMES.get(plain_key(key), plain_key(key))
        if name not in _KEYS:
            dropped.append(key)
            values = list(map(str, value)) if isinstance(value, list) else [str(value)]
            if is_restriction(name, values):
                marks.append(f"{key}: {', '.join(values).strip().lower()}")
        elif not isinstance(value, str):
            raise Unreadable(f"{quoted(key)} must be one value, not a list or a mapping.")
        elif name == "url" and not value.strip().lower().startswith(("http://", "https://")):
            dropped += [key] if value.strip() else []  # Site generators use it for a page's path.
        elif value.strip():
            setting = _setting(name, value.strip())
            if article.settings.setdefault(name, setting) != setting:
                raise Unreadable(f"{quoted(name)} is stated twice, with different values. Keep one.")
    if marks:
        keep_for_staff(article, marks[0])
    return dropped


def keep_for_staff(article: Converted, mark: str) -> None:
    article.settings["audience"] = "staff"
    article.notes.append(f"The source says {quoted(mark)}, which is taken to mean staff only.")


def _setting(name: str, value: str) -> str:
    if name == "audience":
        if value.lower() not in _AUDIENCES:
            raise Unreadable(f"Its audience is {quoted(value)}. Write customers, agent or staff.")
        return _AUDIENCES[value.lower()]
    if name in ("from", "until"):
        return re.sub(r"^(\d{4}-\d\d-\d\d)[T ]\d\d:.*", r"\1", value)
    return value.replace("_", "-") if name == "language" else value
