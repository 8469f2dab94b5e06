from typing import Any

from django import template

from evals_app import selectors
from evals_app.models import Run

register = template.Library()


@register.inclusion_tag("evals_app/results.html", takes_context=True)
def eval_results(context: template.Context, run: Run) -> dict[str, Any]:
    """A run's progress, which keeps itself up to date, and then its results."""
    return {**selectors.results(run), "perms": context.get("perms")}


@register.filter
def passed_checks(verdicts: list[dict[str, str]] | None) -> list[dict[str, str]]:
    return [verdict for verdict in verdicts or () if verdict["outcome"] == "allow"]
