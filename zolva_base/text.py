"""Formats values for display: Markdown, percentages, durations, JSON and actors."""

import json
import math
from datetime import timedelta

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

MISSING = "–"

# HTML is off. So are images, which would make the reader's browser fetch a URL that the writer chose.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def render_markdown(text: str) -> SafeString:
    return SafeString(_MARKDOWN.render(str(text)))  # nosec B703


def percent(share: object) -> str:
    """Format a share from 0 to 1. Rounding never turns "almost all" into 100%, or "a few" into 0%."""
    if not isinstance(share, int | float) or not math.isfinite(share):
        return MISSING
    if 0 < share < 0.0005:
        return "<0.1%"
    value = min(share * 100, 99.9) if share < 1 else share * 100
    return f"{value:.1f}".removesuffix(".0") + "%"


def duration(length: object) -> str:
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if not isinstance(seconds, int | float):
        return MISSING
    if 0 < seconds < 1:
        return _("%d ms") % (seconds * 1000)
    minutes, rest = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return _("%(days)d d %(hours)d h") % {"days": days, "hours": hours}
    if hours:
        return _("%(hours)d h %(minutes)d min") % {"hours": hours, "minutes": minutes}
    return _("%d min") % minutes if minutes else _("%d s") % rest


def pretty_json(data: object) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False, default=str)


def actor(name: object) -> str:
    kind, _colon, who = str(name or "").partition(":")
    wording = {"user": "%s", "key": _("%s (API key)"), "cli": _("%s (command line)")}
    if kind in wording:
        return wording[kind] % who
    return _("System") if name == "system" else str(name or MISSING)
