"""Turns the apps' declarations into the navigation, header and Overview that one user sees.

One app's failing figure must not take the desk down with it, so it is logged and shown as missing.
"""

import logging
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.module_loading import import_string

from zolva_base.screens import GROUPS, Card, Screen, Widget, declared

logger = logging.getLogger(__name__)


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    screens: dict[str, Screen] = {screen.key: screen for screen in declared("screens", request)}
    urls = {key: reverse(screen.url_name) for key, screen in screens.items()}
    current = _closest(
        request.path, {path: key for key, screen in screens.items() for path in (urls[key], *screen.also)}
    )
    groups = []
    for label, keys in GROUPS:
        links = [
            {
                "key": key,
                "label": screens[key].label,
                "url": urls[key],
                "count": _count(screens[key], request),
                "current": key == current,
            }
            for key in keys
            if key in screens
        ]
        if links:
            groups.append({"label": label, "links": links})
    return groups


def settings_tabs(request: HttpRequest) -> list[dict[str, Any]]:
    labels = {reverse(tab.url_name): tab.label for tab in declared("settings_tabs", request)}
    current = _closest(request.path, {url: url for url in labels})
    return [{"label": label, "url": url, "current": url == current} for url, label in labels.items()]


def render_part(part: Card | Widget, request: HttpRequest, *subject: object) -> str:
    try:
        context = import_string(part.context)(request, *subject)
        return "" if context is None else render_to_string(part.template, context, request)
    except Exception:
        logger.exception("%s could not be shown", part.template)
        return render_to_string("components/unavailable.html")


def _count(screen: Screen, request: HttpRequest) -> str:
    try:
        count = import_string(screen.count)(request) if screen.count else 0
    except Exception:
        logger.exception("%s could not be counted", screen.key)
        return "?"
    return "" if not count else "99+" if count > 99 else str(count)


def _closest(path: str, owners: dict[str, str]) -> str | None:
    matches = [prefix for prefix in owners if path == prefix or (prefix != "/" and path.startswith(prefix))]
    return owners[max(matches, key=len)] if matches else None
