"""Whether a change affects search, and what its comparison found."""

from functools import lru_cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents_app.engine.knowledge.listed import article_paths
from agents_app.knowledge.comparison.kinds import Difference
from agents_app.knowledge.models import Comparison
from agents_app.releases import storage
from agents_app.releases.hooks import CheckOutcome
from agents_app.releases.models import Draft, Release
from agents_app.releases.selectors import workspace_of

#: The name of the review hooks, and so of the panel and of the check in a release's evidence.
KEY = "questions"
DAYS = 30


class Effect(NamedTuple):
    changes_search: bool
    #: Comparing may then send every article to a provider, so it waits until someone asks for it.
    changes_embeddings: bool


class _SearchConfig(NamedTuple):
    #: Each text by its path.
    articles: dict[str, str]
    folders: dict[str, tuple[str, ...]]
    languages: list[str]
    embeddings: object


def effect_of(draft: Draft) -> Effect:
    return _effect(draft.base.release_id, draft.release_id)


@lru_cache(maxsize=256)
def _effect(before_hash: str, after_hash: str) -> Effect:
    before, after = _search_config(before_hash), _search_config(after_hash)
    has_articles = bool(before.articles or after.articles)
    return Effect(has_articles and before != after, before.embeddings != after.embeddings)


def _search_config(release_hash: str) -> _SearchConfig:
    files = workspace_of(Release.objects.get(hash=release_hash))
    config = storage.load(files).config
    return _SearchConfig(
        {path: files[path] for path in article_paths(config)},
        {agent: folders for agent, folders in config.knowledge_folders().items() if folders},
        list(config.settings.languages),
        config.settings.model_dump(include={"knowledge"}),
    )


def latest(draft: Draft) -> Comparison | None:
    """Only one of the draft's current revision counts."""
    return Comparison.objects.filter(draft=draft, revision=draft.revision).order_by("-pk").first()


def panel_url(draft: Draft) -> str:
    return f"{draft.get_absolute_url()}#panel-{KEY}"


def outcome(draft: Draft) -> CheckOutcome | None:
    """The release keeps this for good, so it has only counts."""
    if not effect_of(draft).changes_search:
        return None
    comparison, url = latest(draft), panel_url(draft)
    if comparison is None:
        return CheckOutcome("missing", _("Not compared."), url=url)
    if comparison.under_way:
        return CheckOutcome("running", _("Being compared."), url=url)
    if comparison.status != Comparison.Status.DONE:
        return CheckOutcome("missing", _("The comparison did not finish."), url=url)
    counts = {kind: comparison.counts.get(kind, 0) for kind in Difference.values}
    evidence = {"comparison": comparison.pk, "days": DAYS, "questions": comparison.done, **counts}
    if not comparison.done:
        return CheckOutcome("passed", _("There was no recent question to compare."), evidence, url)
    summary = _("The change affects %(differ)s of %(questions)s questions.")
    if counts[Difference.NOTHING]:
        summary += " " + _("Nothing is found any more for %(nothing)s of them.")
    return CheckOutcome("passed", summary % {**evidence, "differ": sum(counts.values())}, evidence, url)
