from typing import Any

from django import template
from django.urls import reverse

from zolva_base.screens import visible_entries

register = template.Library()


@register.inclusion_tag("components/tabs.html", takes_context=True)
def audit_tabs(context: template.Context) -> dict[str, Any]:
    """Every app's `audit_tabs`. The current tab is the one whose URL is the longest prefix of this page's."""
    request = context["request"]
    labels = {reverse(tab.url_name): tab.label for tab in visible_entries("audit_tabs", request)}
    current = max((url for url in labels if request.path.startswith(url)), key=len, default=None)
    return {
        "tabs": [{"label": label, "url": url, "current": url == current} for url, label in labels.items()]
    }
