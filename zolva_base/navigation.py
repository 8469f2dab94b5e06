"""Builds the navigation, header and Overview that one user sees, from what the apps declare.

If an app's count or card raises an error, the error is logged and that part is shown as unavailable.
The rest of the page, such as the desk, keeps working.
"""

import logging
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.module_loading import import_string

from zolva_base.screens import GROUPS, Card, Screen, Widget, visible_entries

logger = logging.getLogger(__name__)


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    screens: dict[str, Screen] = {screen.key: screen for screen in visible_entries("screens", request)}
    urls = {key: reverse(screen.url_name) for key, screen in screens.items()}
    key_by_path = {}
    for key, screen in screens.items():
        for path in (urls[key], *screen.also):
            key_by_path[path] = key
    current = _longest_match(request.path, key_by_path)
    groups = []
    for label, keys in GROUPS:
        links = [
            {
                "key": key,
                "label": screens[key].label,
                "url": urls[key],
                "count": _count_label(screens[key], request),
                "current": key == current,
            }
            for key in keys
            if key in screens
        ]
        if links:
            groups.append({"label": label, "links": links})
    return groups


def settings_tabs(request: HttpRequest) -> list[dict[str, Any]]:
    labels = {reverse(tab.url_name): tab.label for tab in visible_entries("settings_tabs", request)}
    current = _longest_match(request.path, {url: url for url in labels})
    return [{"label": label, "url": url, "current": url == current} for url, label in labels.items()]


def render_part(part: Card | Widget, request: HttpRequest, *subject: object) -> str:
    """The HTML of a card or widget. `subject` is passed to its context function, after the request."""
    try:
        context = import_string(part.context)(request, *subject)
        return "" if context is None else render_to_string(part.template, context, request)
    except Exception:
        logger.exception("%s could not be shown", part.template)
        return render_to_string("components/unavailable.html")


def _count_label(screen: Screen, request: HttpRequest) -> str:
    try:
        count = import_string(screen.count)(request) if screen.count else 0
    except Exception:
        logger.exception("%s could not be counted", screen.key)
        return "?"
    if not count:
        return ""
    return "99+" if count > 99 else str(count)


def _longest_match(path: str, by_prefix: dict[str, str]) -> str | None:
    """The value of the longest prefix of `path`. The prefix "/" matches only itself."""
    matches = [prefix for prefix in by_prefix if path.startswith(prefix)]
    if not matches:
        return None
    longest = max(matches, key=len)
    if longest == "/" and path != "/":
        return None
    return by_prefix[longest]
