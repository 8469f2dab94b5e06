"""The kind for zolva.yaml."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from agents_app.engine.config import (
    ConfigError,
    Document,
    WorkspaceConfig,
    WorkspaceSettings,
    did_you_mean,
    quoted,
    resolve_env,
)
from agents_app.engine.config.env import resolve_name
from agents_app.engine.config.knowledge_schema import EmbeddingsConfig
from agents_app.engine.config.layout import SETTINGS_FILE, Layout, all_kinds
from agents_app.engine.config.schema import request_tokens
from agents_app.engine.file_kinds.agent_changes import has_smaller_window
from agents_app.engine.file_kinds.base import Claim, FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection, find_connections
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.file_kinds.sentences import field_changes, listed, missing_from
from agents_app.engine.handover import HandoverBackend, backend_problem, build_backend
from agents_app.engine.languages import closest, in_every_language, language_name
from agents_app.engine.languages.detection import undetectable
from agents_app.engine.runtime import Judge

_LABELS = {
    "judge.name": "The model that judges",
    "judge.context_tokens": "The judge's context window, in tokens",
    "redaction": "The redaction file",
    "use": "Optional features",
    "handover.backends": "Where tickets are sent",
    "handover.deadlines.urgent": "Minutes until an urgent ticket is overdue",
    "handover.deadlines.high": "Minutes until a high-priority ticket is overdue",
    "handover.deadlines.normal": "Minutes until any other ticket is overdue",
    "handover.deadlines.approval": "Minutes until a request for approval expires",
    "handover.phrases": "The only phrases that ask for a person",
    "handover.extra_phrases": "Further phrases that ask for a person",
    "confirmations.minutes": "Minutes for which a customer's yes is accepted",
    "identity.strong_minutes": "Minutes for which a strong verification lasts",
    "identity.attempts": "Failed attempts at verification until a person takes over",
    "identity.window_minutes": "Minutes for which a failed attempt at verification counts",
    "knowledge.embeddings": "Search by meaning (embeddings)",
    "scorecard.recontact_days": "Days in which a customer who returns counts as unresolved",
    "retention.conversations_days": "Days until a conversation is erased",
}
#: The modules that the extra `local` installs.
_LOCAL_EXTRA = ("onnxruntime", "tokenizers", "huggingface_hub")


@dataclass(frozen=True)
class SharedServices:
    """What zolva.yaml gives to every agent."""

    judge: Judge | None
    backends: list[HandoverBackend]


class SettingsKind(FileKind[WorkspaceConfig, SharedServices]):
    """The loader has read the file already, since it lists the plugins and the kinds in use."""

    name = SETTINGS_FILE
    label = "Settings"
    layout = Layout(root_file=SETTINGS_FILE, opt_in=False)

    def claims(self, config: WorkspaceConfig) -> Iterable[Claim]:
        return map(Claim, config.workspace.variants(SETTINGS_FILE))

    def load(self, loaded: LoadedWorkspace) -> WorkspaceConfig:
        config = loaded.config
        if document := config.settings_document:
            _check_backends(config.settings, document)
            _check_use(config.settings, document)
            _check_embeddings(config.settings.knowledge.embeddings, document)
            _check_languages(config.settings.languages, document)
        return config

    def json_schema(self) -> dict[str, Any]:
        return WorkspaceSettings.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        return find_connections(document, any_url=False)

    def safety_changes(self, before: WorkspaceConfig, after: WorkspaceConfig) -> Iterable[Sentence]:
        path = _path(before, after)
        return (Sentence(path, text) for text in _safety_changes(before.settings, after.settings))

    def describe(self, before: WorkspaceConfig, after: WorkspaceConfig) -> Iterable[Sentence]:
        path = _path(before, after)
        texts = [
            *_language_changes(before.settings.languages, after.settings.languages),
            *field_changes(before.settings, after.settings, skip=["languages"], labels=_LABELS),
        ]
        return (Sentence(path, text) for text in texts)

    def build(self, spec: WorkspaceConfig, builder: RuntimeBuilder) -> SharedServices:
        backends = list(_backends(spec, builder)) if builder.options.backends else []
        return SharedServices(_judge(spec, builder), backends)


def _path(before: WorkspaceConfig, after: WorkspaceConfig) -> str:
    return after.workspace.find(SETTINGS_FILE) or before.workspace.find(SETTINGS_FILE) or ""


def _check_backends(settings: WorkspaceSettings, document: Document) -> None:
    for index, backend in enumerate(settings.handover.backends):
        if problem := backend_problem(backend.type):
            document.error(("handover", "backends", index, "type"), problem)


def _check_use(settings: WorkspaceSettings, document: Document) -> None:
    optional = [kind.name for kind in all_kinds() if kind.layout.opt_in]
    for index, name in enumerate(settings.use):
        if name not in optional:
            hint = did_you_mean(name, optional)
            document.error(("use", index), f"There is no optional kind of file named {quoted(name)}.{hint}")


def _check_embeddings(embeddings: EmbeddingsConfig | None, document: Document) -> None:
    if embeddings and embeddings.provider == "local" and not all(map(find_spec, _LOCAL_EXTRA)):
        document.error(
            ("knowledge", "embeddings", "provider"),
            'A local model needs the extra "local". In Zolva\'s source folder, run: pip install ".[local]"',
        )


def _check_languages(languages: list[str], document: Document) -> None:
    for index, tag in enumerate(languages):
        if tag in languages[:index]:
            document.error(("languages", index), f"{quoted(tag)} is listed twice.")
    for tag in undetectable(languages) if len(languages) > 1 else ():
        document.warn(
            ("languages", languages.index(tag)),
            f'{language_name(tag)} cannot be told from a text alone. Send "language" with each message.',
        )


def _language_changes(before: list[str], after: list[str]) -> Iterator[str]:
    if added := missing_from(before, after):
        yield f"Languages: adds {listed(map(language_name, added), 'and')}."
    if removed := missing_from(after, before):
        yield f"Languages: removes {listed(map(language_name, removed), 'and')}."
    if after and after[:1] != before[:1]:
        yield f"The default language is now {language_name(after[0])}."
    elif before != after and not added and not removed:
        yield f"Languages: now {listed(map(language_name, after), 'and')}, in that order."


def _safety_changes(before: WorkspaceSettings, after: WorkspaceSettings) -> Iterator[str]:
    for tag in before.languages:
        if not closest(tag, after.languages):
            yield f"{language_name(tag)} is no longer detected, so its notices and disclaimers may go unused."
    if before.redaction and not after.redaction:
        yield "Redaction is switched off, so models see card numbers and the like."
    if before.judge and (after.judge is None or after.judge.name != before.judge.name):
        yield "Another model judges the rules and the tests."
    if after.judge and has_smaller_window(before.judge, after.judge):
        yield "The judge has a smaller context window, so it may see less of a long conversation."
    yield from _embeddings_changes(before.knowledge.embeddings, after.knowledge.embeddings)
    old, new = before.handover, after.handover
    was, now = (
        {*in_every_language(each.phrases), *in_every_language(each.extra_phrases)} for each in (old, new)
    )
    dropped = was - now
    replaces_built_in = old.phrases is None and new.phrases is not None
    if dropped or replaces_built_in:
        yield "Some phrases with which a customer asks for a person may no longer be recognised."
    if any(getattr(new.deadlines, name) > minutes for name, minutes in old.deadlines):
        yield "Tickets may wait longer before they are overdue."
    if (minutes := after.confirmations.minutes) > before.confirmations.minutes:
        yield f"A customer's yes is accepted for longer after the question: {minutes} minutes."
    if after.identity.strong_minutes > before.identity.strong_minutes:
        yield f"A strong verification lasts longer: {after.identity.strong_minutes} minutes."
    if after.identity.attempts > before.identity.attempts:
        yield f"Somebody who guesses at verification gets more attempts: {after.identity.attempts}."
    if after.identity.window_minutes < before.identity.window_minutes:
        yield "Somebody who has failed verification too often may try again sooner."
    if after.scorecard.recontact_days < before.scorecard.recontact_days:
        yield "The scorecard counts a conversation as resolved sooner."
    if after.retention.conversations_days != before.retention.conversations_days:
        if days := after.retention.conversations_days:
            yield f"Conversations are erased for good after {days} days."
        else:
            yield "Conversations are kept without limit."


def _embeddings_changes(before: EmbeddingsConfig | None, after: EmbeddingsConfig | None) -> Iterator[str]:
    if after is None or after.provider == "local":
        return
    if before is None or (before.provider, before.base_url) != (after.provider, after.base_url):
        yield "Masked search queries, and all articles but those for staff, go to a new embeddings service."


def _judge(config: WorkspaceConfig, builder: RuntimeBuilder) -> Judge | None:
    """The judge that the caller gave, else the one in zolva.yaml."""
    model, options = config.settings.judge, builder.options
    if options.judge is not None:
        name = options.judge_model or (resolve_name(model.name) if model else "judge")
        return Judge(options.judge, name, request_tokens(model))
    if model is None:
        return None
    return builder.judge(model, config.settings_document, "judge", options.judge_model)


def _backends(config: WorkspaceConfig, builder: RuntimeBuilder) -> Iterator[HandoverBackend]:
    document = config.settings_document
    for index, backend in enumerate(config.settings.handover.backends):
        try:
            yield build_backend(resolve_env(backend, within=document))
        except (ConfigError, TypeError) as error:
            line = document.line(("handover", "backends", index)) if document else None
            builder.problems.add(document.file if document else "zolva.yaml", line, str(error))


SETTINGS = SettingsKind()
