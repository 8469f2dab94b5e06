"""The kind for channels.yaml."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from agents_app.engine.channels import agent_channels
from agents_app.engine.channels.channel import Channels
from agents_app.engine.channels.config import DeclaredChannels, build_channels, load_channels
from agents_app.engine.channels.keywords import lacking_opt_outs
from agents_app.engine.channels.schema import ChannelsFile
from agents_app.engine.config import Document, WorkspaceConfig
from agents_app.engine.file_kinds import (
    Claim,
    Connection,
    FileKind,
    Layout,
    LoadedWorkspace,
    RuntimeBuilder,
    Sentence,
    field_changes,
    find_connections,
    missing_from,
    with_defaults,
)
from agents_app.engine.file_kinds.notices import notice_changes, warn_of_untranslated
from agents_app.engine.file_kinds.sentences import shown
from agents_app.engine.languages import language_name

_NOTICES = {
    "attachment": "The notice when a message has no text",
    "opted_out": "The notice that confirms an opt-out",
    "opted_in": "The notice that confirms an opt-in",
}


@dataclass(frozen=True)
class ChannelsSpec:
    config: WorkspaceConfig
    declared: DeclaredChannels

    @property
    def path(self) -> str:
        return self.config.workspace.find("channels") or ""


class ChannelsKind(FileKind[ChannelsSpec, Channels]):
    name = "channels"
    label = "Channels"
    layout = Layout(root_file="channels", opt_in=False)

    def claims(self, config: WorkspaceConfig) -> Iterable[Claim]:
        return map(Claim, config.workspace.variants("channels"))

    def load(self, loaded: LoadedWorkspace) -> ChannelsSpec:
        declared = load_channels(loaded.config, loaded.problems)
        languages = loaded.config.settings.languages
        lacking = " or ".join(map(language_name, lacking_opt_outs(languages)))
        if document := declared.document:
            for name, channel in declared.channels.items():
                warn_of_untranslated(document, ("channels", name, "messages"), channel.messages, languages)
                if lacking and not channel.opt_out_words:
                    warning = f'No word in {lacking} opts a customer out. Add some as "opt_out_words".'
                    document.warn(("channels", name), warning)
        return ChannelsSpec(loaded.config, declared)

    def json_schema(self) -> dict[str, Any]:
        return ChannelsFile.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        return find_connections(document, is_free_text=lambda path: path[0] == "agents")

    def safety_changes(self, before: ChannelsSpec, after: ChannelsSpec) -> Iterator[Sentence]:
        for agent in before.config.agent_names:
            had = agent_channels.channels_of(before.config.workspace, agent)
            has = agent_channels.channels_of(after.config.workspace, agent)
            for channel in missing_from(had, has):
                yield Sentence(after.path, f"{agent} gains the channel {channel}.")

    def describe(self, before: ChannelsSpec, after: ChannelsSpec) -> Iterable[Sentence]:
        texts = [
            *_channel_changes(before.declared, after.declared, after.config.settings.languages),
            *_agent_changes(before.declared, after.declared),
        ]
        return (Sentence(after.path or before.path, text) for text in texts)

    def build(self, spec: ChannelsSpec, builder: RuntimeBuilder) -> Channels:
        return build_channels(spec.declared, builder.problems) if builder.options.channels else Channels()


def _channel_changes(
    before: DeclaredChannels, after: DeclaredChannels, languages: list[str]
) -> Iterator[str]:
    for name in missing_from(after.channels, before.channels):
        yield f"The channel {name} is removed."
    for name, settings in after.channels.items():
        earlier = before.channels.get(name)
        if earlier is None:
            yield f"New channel: {name}, of the type “{settings.adapter}”."
            earlier = with_defaults(type(settings), adapter=settings.adapter)
        for text in field_changes(earlier, settings, skip=["burst_seconds", "messages"]):
            yield f"Channel {name}. {text}"
        for text in notice_changes(earlier.messages, settings.messages, _NOTICES, languages):
            yield f"Channel {name}. {text}"
        if settings.burst_seconds != earlier.burst_seconds:
            yield f"Channel {name}. {_burst_change(earlier.burst_seconds, settings.burst_seconds)}"


def _burst_change(before: float, after: float) -> str:
    if not after:
        return f"The agent answers each message at once. It waited {_seconds(before)} for more."
    earlier = f"It waited {_seconds(before)}." if before else "It answered each at once."
    return f"The agent waits {_seconds(after)} for more messages, and answers them in one reply. {earlier}"


def _seconds(value: float) -> str:
    return "1 second" if value == 1 else f"{shown(value)} seconds"


def _agent_changes(before: DeclaredChannels, after: DeclaredChannels) -> Iterator[str]:
    for agent in {**before.agents, **after.agents}:
        had, has = before.agents.get(agent, []), after.agents.get(agent, [])
        for channel in missing_from(had, has):
            yield f"Customers can write to {agent} on {channel}."
        for channel in missing_from(has, had):
            yield f"Customers can no longer write to {agent} on {channel}."


CHANNELS = ChannelsKind()
