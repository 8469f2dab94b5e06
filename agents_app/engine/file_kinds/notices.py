"""Checks a `messages` section against the workspace's languages, and puts its changes into sentences."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from pydantic import BaseModel

from agents_app.engine.config import Document, WorkspaceConfig
from agents_app.engine.file_kinds.sentences import field_changes
from agents_app.engine.languages import language_name
from agents_app.engine.languages.notices import Notice, completed, notice_text, untranslated

#: The notices that are sent only where a call is confirmed or a procedure runs.
ACTION_NOTICES = (
    "confirm",
    "already_done",
    "separate_request",
    "question_closed",
    "label_yes",
    "label_no",
    "label_continue",
)


def unused_notices(config: WorkspaceConfig) -> Collection[str]:
    """The notices that no agent sends. An agent's confirmations still apply after it hands off."""
    agents = config.agents.values()
    if any(agent.procedures for agent in agents):
        return ()
    asks_customers = any("customer" in agent.confirms.values() for agent in agents) or any(
        "ask_customer" in config.words_in_policy(agent.name) for agent in agents
    )
    return ("label_continue",) if asks_customers else ACTION_NOTICES


def warn_of_untranslated(
    document: Document,
    at: tuple[str, ...],
    messages: BaseModel,
    languages: Sequence[str],
    never_sent: Collection[str] = (),
) -> None:
    notices = [(name, notice) for name, notice in messages if name not in never_sent]
    for key, warning in untranslated(notices, languages):
        document.warn((*at, *key), warning)


def lacks_languages(subject: str, tags: Sequence[str]) -> str:
    names = " or ".join(map(language_name, tags))
    return f"{subject} has no words in {names}, so it will be sent in another language. Give a text for each."


def notice_changes(
    before: BaseModel, after: BaseModel, labels: Mapping[str, str], languages: Sequence[str]
) -> Iterator[str]:
    """Sentences for two `messages` sections. `labels` has each notice's name in words."""
    pairs = {name: (getattr(before, name), notice) for name, notice in after}
    by_language = [name for name, pair in pairs.items() if any(isinstance(each, dict) for each in pair)]
    yield from field_changes(before, after, skip=by_language, labels=labels)
    for name in by_language:
        old, new = pairs[name]
        if new is None:
            yield f"{labels[name]}: no longer set."
        elif old != new:
            changes = list(_changes_by_language(name, labels[name], old, new, languages))
            yield from changes or [f"{labels[name]}: written differently, with the same words."]


def _changes_by_language(
    name: str, label: str, old: Notice | None, new: Notice, languages: Sequence[str]
) -> Iterator[str]:
    """Compares what a customer gets, which may be the standard words on either side."""
    written = [tag for notice in (new, old) if isinstance(notice, dict) for tag in notice]
    for tag in dict.fromkeys([*languages, *written]):
        was, now = (notice_text(completed(name, each or ""), [tag, *languages[:1]]) for each in (old, new))
        if not was:
            yield f"{label}, in {language_name(tag)}: set to “{now}”."
        elif was != now:
            yield f"{label}, in {language_name(tag)}: now “{now}”. It was “{was}”."
