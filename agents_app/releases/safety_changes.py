"""What a change makes less safe. This file knows agents and settings; other apps register the rest."""

import logging
from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents_app.engine.config import (
    HUMAN,
    AgentConfig,
    Problems,
    Workspace,
    WorkspaceConfig,
    load_workspace_config,
)
from agents_app.releases import agent_channels, registry
from agents_app.releases.admin_only import admin_only
from agents_app.releases.registry import SafetyChange

logger = logging.getLogger(__name__)


def find(before: Workspace, after: Workspace) -> list[SafetyChange]:
    found: list[SafetyChange] = []
    for detect in (in_agents, in_channels, in_connections, *registry.detectors):
        try:
            found += detect(before, after)
        except Exception:
            logger.exception("%s failed", detect)
            text = _("Part of this change could not be checked for loosening. Read the difference with care.")
            found.append(SafetyChange("", text))
    return list(dict.fromkeys(found))


def in_connections(before: Workspace, after: Workspace) -> Iterator[SafetyChange]:
    for problem in admin_only(after, base=before):
        text = _("What the platform connects to changes: a provider, URL, header, plugin or secret.")
        yield SafetyChange(problem.file, text)


def in_channels(before: Workspace, after: Workspace) -> Iterator[SafetyChange]:
    for agent in load_workspace_config(before, Problems()).agent_names:
        had = agent_channels.channels_of(before, agent)
        for channel in agent_channels.channels_of(after, agent):
            if channel not in had:
                text = _("%(agent)s gains the channel %(channel)s.") % {"agent": agent, "channel": channel}
                yield SafetyChange(after.find("channels") or "", text)


def in_agents(before: Workspace, after: Workspace) -> Iterator[SafetyChange]:
    old, new = (load_workspace_config(files, Problems()) for files in (before, after))
    bound = {parameter for agent in old.agents.values() for parameter in agent.bind}
    approved = {tool for agent in old.agents.values() for tool in agent.needs_approval}
    for name, agent in new.agents.items():
        was = old.agents.get(name)
        sentences = [*(_lost(was, agent) if was else _lacking(agent, bound)), *_gained(was, agent, approved)]
        yield from (SafetyChange(new.documents[name].file, text % {"agent": name}) for text in sentences)
    for name in old.agents:
        if name not in new.documents:
            yield SafetyChange(
                old.documents[name].file, _("The agent %(agent)s is removed.") % {"agent": name}
            )
    file = after.find("zolva") or before.find("zolva") or ""
    yield from (SafetyChange(file, text) for text in _settings(old, new))


def _lost(was: AgentConfig, now: AgentConfig) -> Iterator[str]:
    for tool in sorted((was.needs_approval - now.needs_approval) & set(now.tool_names)):
        yield _with(_("%(agent)s may call {name} without a person's approval."), tool)
    for parameter, source in was.bind.items():
        if now.bind.get(parameter) != source:
            yield _with(_("%(agent)s no longer takes {name} from the same verified identity."), parameter)
    if HUMAN in was.handoffs and HUMAN not in now.handoffs:
        yield _("%(agent)s can no longer choose to hand over to a person.")
    if was.guardrails and not now.guardrails:
        yield _("%(agent)s no longer has a policy.")
    elif was.guardrails and was.guardrails != now.guardrails:
        yield _with(_("%(agent)s moves to another policy, {name}."), now.guardrails)
    if was.evals and was.evals != now.evals:
        yield _with(_("%(agent)s no longer names the cohorts in {name}."), was.evals)
    if was.messages.ai_disclosure and not now.messages.ai_disclosure:
        yield _("%(agent)s no longer tells customers that an AI is answering.")


def _lacking(agent: AgentConfig, bound: set[str]) -> Iterator[str]:
    if not agent.guardrails:
        yield _("The new agent %(agent)s has no policy.")
    if HUMAN not in agent.handoffs:
        yield _("The new agent %(agent)s cannot choose to hand over to a person.")
    for parameter in sorted(bound - agent.bind.keys()) if agent.tools else ():
        yield _with(_("The new agent %(agent)s does not bind {name}, as others do."), parameter)


def _gained(was: AgentConfig | None, now: AgentConfig, approved: set[str]) -> Iterator[str]:
    for tool in now.tool_names:
        if was and tool in was.tool_names:
            continue
        if tool in approved - now.needs_approval:
            yield _with(_("%(agent)s gains {name}, without the approval that it needs elsewhere."), tool)
        else:
            yield _with(_("%(agent)s gains the tool {name}."), tool)


def _with(sentence: str, name: object) -> str:
    return sentence.replace("{name}", str(name).replace("%", "%%"))


def _settings(old: WorkspaceConfig, new: WorkspaceConfig) -> Iterator[str]:
    was, now = old.settings, new.settings
    if was.redaction and not now.redaction:
        yield _("Redaction is switched off, so models see card numbers and the like.")
    if was.judge and (now.judge is None or now.judge.name != was.judge.name):
        yield _("Another model judges the rules and the evals.")
    kept = {*(now.handover.phrases or ()), *now.handover.extra_phrases}
    dropped = {*(was.handover.phrases or ()), *was.handover.extra_phrases} - kept
    if dropped or (was.handover.phrases is None and now.handover.phrases is not None):
        yield _("Some phrases with which a customer asks for a person may no longer be recognised.")
    deadlines = zip(dict(was.handover.deadlines).values(), dict(now.handover.deadlines).values(), strict=True)
    if any(later > earlier for earlier, later in deadlines):
        yield _("Tickets may wait longer before they are overdue.")
    if now.scorecard.recontact_days < was.scorecard.recontact_days:
        yield _("The scorecard counts a conversation as resolved sooner.")
    if now.retention.conversations_days != was.retention.conversations_days:
        if days := now.retention.conversations_days:
            yield _("Conversations are erased for good after %(days)d days.") % {"days": days}
        else:
            yield _("Conversations are kept without limit.")
