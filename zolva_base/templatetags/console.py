"""Tags and filters that every template has, without loading them."""

from datetime import UTC, datetime
from typing import Any

from django import template
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.templatetags.static import static
from django.utils.dateformat import format as format_date
from django.utils.html import format_html, format_html_join

from zolva_base import navigation, sign_in_status, text
from zolva_base.charts import Chart
from zolva_base.paging import Page
from zolva_base.screens import visible_entries

register = template.Library()
register.filter("markdown", text.render_markdown)
register.filter("article_markdown", text.render_article)
register.filter("percent", text.percent)
register.filter("duration", text.duration)
register.filter("pretty_json", text.pretty_json)
register.filter("actor", text.actor)

_TONE_ICONS = {"success": "check", "warning": "alert", "danger": "x"}
_TIME_FORMATS = {"date": "j M Y", "clock": r"H:i \U\T\C"}


@register.simple_tag
def icon(name: str) -> str:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("css/icons.svg"), name
    )


@register.simple_tag
def badge(label: object, tone: str = "") -> str:
    mark = icon(_TONE_ICONS[tone]) if tone in _TONE_ICONS else ""
    return format_html('<span class="badge {}">{}{}</span>', tone, mark, label)


@register.simple_tag
def time(moment: datetime | str | None, style: str = "") -> str:
    """A `<time>` element in UTC. static/js/console.js rewrites it in the viewer's time zone."""
    if not moment:
        return text.MISSING
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    moment = moment.astimezone(UTC)
    return format_html(
        '<time datetime="{}" data-style="{}">{}</time>',
        moment.isoformat(timespec="seconds"),
        style,
        format_date(moment, _TIME_FORMATS.get(style, r"j M Y, H:i \U\T\C")),
    )


@register.inclusion_tag("components/stat.html")
def stat(
    label: object, value: object, hint: object = "", url: str = "", tone: str = "", icon: str = ""
) -> dict[str, Any]:
    shown = text.MISSING if value is None else value
    return {"label": label, "value": shown, "hint": hint, "url": url, "tone": tone, "icon": icon}


@register.inclusion_tag("components/empty_state.html")
def empty_state(
    title: object, text: object = "", icon: str = "inbox", url: str = "", action: object = ""
) -> dict[str, Any]:
    return {"title": title, "text": text, "icon": icon, "url": url, "action": action}


@register.inclusion_tag("components/pager.html")
def pager(page: Page[Any]) -> dict[str, Any]:
    return {"page": page}


@register.inclusion_tag("components/chart.html")
def chart(chart: Chart) -> dict[str, Any]:
    return {"chart": chart}


@register.inclusion_tag("components/navigation.html", takes_context=True, name="navigation")
def main_navigation(context: template.Context) -> dict[str, Any]:
    return {"groups": navigation.navigation(context["request"])}


@register.inclusion_tag("components/tabs.html", takes_context=True)
def settings_tabs(context: template.Context) -> dict[str, Any]:
    return {"tabs": navigation.settings_tabs(context["request"])}


@register.simple_tag(takes_context=True)
def header_widgets(context: template.Context) -> str:
    request = context["request"]
    parts = (
        (navigation.render_part(widget, request),) for widget in visible_entries("header_widgets", request)
    )
    return format_html_join("", "{}", parts)


@register.simple_tag(takes_context=True, name="sign_in_status")
def status_of_sign_in(context: template.Context) -> sign_in_status.SignInStatus:
    return sign_in_status.sign_in_status(context["request"])


@register.simple_tag(takes_context=True)
def repeat_block(context: template.Context, name: str) -> str:
    """Render a block again, so that a page defines its title once for the browser tab and the heading."""
    block = context.render_context[BLOCK_CONTEXT_KEY].get_block(name)
    rendered: str = block.render(context)
    return rendered
