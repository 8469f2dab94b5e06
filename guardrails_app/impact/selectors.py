"""Previews, for the review page and the checklist."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents_app.releases.hooks import CheckOutcome
from agents_app.releases.models import Draft
from guardrails_app.engine import describe_code
from guardrails_app.engine.impact.comparison import direction
from guardrails_app.impact.running import SAMPLE_SIZES
from guardrails_app.models import Preview, Stage

_NEW_OUTCOME_LABELS = {
    "allow": gettext_lazy("Newly allowed"),
    "amend": gettext_lazy("Text added"),
    "flag": gettext_lazy("Flagged"),
    "defer": gettext_lazy("Delayed"),
    "confirmation": gettext_lazy("Held for the customer"),
    "verify": gettext_lazy("Held until verified"),
    "approval": gettext_lazy("Held for approval"),
    "person": gettext_lazy("Handed to a person"),
    "retry": gettext_lazy("Newly retried"),
    "block": gettext_lazy("Newly blocked"),
}
_ENDED_OUTCOME_LABELS = {
    "amend": gettext_lazy("Text no longer added"),
    "person": gettext_lazy("No longer handed to a person"),
    "flag": gettext_lazy("No longer flagged"),
}
_TONES = {"blocked": "danger", "allowed": "warning", "retried": "info", "other": ""}


@dataclass(frozen=True)
class ImpactGroup:
    """The steps of one agent that one rule would treat differently in one way."""

    number: int
    label: str
    tone: str
    cause: str
    agent: str
    stage: str
    count: int


def groups_of(preview: Preview) -> list[ImpactGroup]:
    found = []
    for group in preview.groups:
        before, after = group["before"], group["after"]
        way = direction(before, after)
        label = _NEW_OUTCOME_LABELS["allow" if way == "allowed" else after]
        if way == "other" and after == "allow":
            label = _ENDED_OUTCOME_LABELS[before]
        found.append(
            ImpactGroup(
                number=group["number"],
                label=str(label),
                tone=_TONES[way],
                cause=describe_code(group["code"]),
                agent=group["agent"],
                stage=str(Stage(group["section"]).label),
                count=group["count"],
            )
        )
    return sorted(found, key=lambda each: (list(_TONES.values()).index(each.tone), -each.count))


def latest(draft: Draft) -> tuple[Preview | None, Preview | None]:
    """The newest preview of the draft as it is now, and the newest judged sample drawn from it."""
    previews = Preview.objects.filter(draft=draft, revision=draft.revision).order_by("-pk")
    preview = previews.filter(parent=None).first()
    sample = previews.filter(parent=preview).first() if preview else None
    return preview, sample


def sample_choices(preview: Preview) -> list[tuple[int, int]]:
    """Each size on offer, with the model calls that it takes."""
    sizes = sorted({min(size, len(preview.sample)) for size in SAMPLE_SIZES} - {0})
    return [(size, sum(calls for _seq, calls in preview.sample[:size])) for size in sizes]


def outcome(draft: Draft) -> CheckOutcome:
    preview, sample = latest(draft)
    url = f"{draft.get_absolute_url()}#panel-impact"
    if preview is None:
        return CheckOutcome("missing", _("Not previewed."), url=url)
    if preview.under_way or (sample and sample.under_way):
        return CheckOutcome("running", _("Being previewed."), url=url)
    if preview.status != Preview.Status.DONE:
        return CheckOutcome("missing", _("The preview did not finish."), url=url)
    summary = _("Last %(days)s days: %(blocked)s newly blocked, %(allowed)s newly allowed.")
    summary %= {"days": preview.days, **preview.totals}
    if retried := preview.totals.get("retried"):
        summary = f"{summary} {_('%s newly retried.') % retried}"
    evidence = _evidence(preview)
    if sample and sample.status == Preview.Status.DONE:
        evidence["sample"] = {**_evidence(sample), "of": sample.judgeable, "unclear": sample.unclear}
        judged = _("Of %(checked)s texts judged, %(blocked)s newly blocked.") % evidence["sample"]
        summary = f"{summary} {judged}"
        if retried := sample.totals.get("retried"):
            summary = f"{summary} {_('%s of them newly retried.') % retried}"
    elif preview.judgeable:
        evidence["unjudged"] = preview.judgeable
        summary = f"{summary} {_('The new judged rules have not been tried.')}"
    return CheckOutcome("passed", summary, evidence, url)


def _evidence(preview: Preview) -> dict[str, Any]:
    return {"preview": preview.pk, "days": preview.days, "checked": preview.total_checked, **preview.totals}
