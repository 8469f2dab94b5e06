"""The live release's agents, and the switch that pauses one."""

from collections.abc import Collection
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from agents_app.engine.channels import agent_channels
from agents_app.engine.config import HUMAN, AgentConfig, Problems, Workspace, load_workspace_config
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.file_kinds.notices import unused_notices
from agents_app.engine.knowledge.folders import folders_to_offer
from agents_app.engine.languages import language_name
from agents_app.engine.languages.notices import completed, notice_text
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.procedures.listed import Procedures
from agents_app.engine.procedures.schema import Procedure
from agents_app.releases import live, release_files, services
from agents_app.releases.agent_form import CONFIRMERS, SOURCES, WORDING
from agents_app.releases.forms import PauseForm
from agents_app.releases.models import AgentPause
from agents_app.releases.selectors import live_publication, workspace_of
from zolva_base.access import actor_of, requires
from zolva_base.permissions import Perm


@requires(Perm.VIEW_CONFIG)
def index(request: HttpRequest) -> HttpResponse:
    publication, search = live_publication(), request.GET.get("q", "").strip().casefold()
    workspace = workspace_of(publication.release) if publication else Workspace({})
    procedures = LoadedWorkspace.without_code(workspace).get(PROCEDURES)
    config = procedures.config
    agents, reached = config.agents, agent_channels.reach_by_agent(config)
    pauses = AgentPause.objects.in_bulk()
    rows = [
        {
            "agent": agent,
            "pause": pauses.get(name),
            "reach": reached[name],
            "tools": [(tool, CONFIRMERS.get(agent.confirms.get(tool, ""))) for tool in agent.tool_names],
            "procedures": procedures.of(name),
        }
        for name, agent in sorted(agents.items())
        if search in _searched_text(agent, procedures)
    ]
    context = {"rows": rows, "publication": publication, "human": HUMAN, "has_procedures": bool(procedures)}
    return render(request, "releases/agents.html", context)


def _searched_text(agent: AgentConfig, procedures: Procedures) -> str:
    own = procedures.of(agent.name).values()
    called = (step.call for procedure in own for step in procedure.steps if step.call)
    names = [agent.name, *agent.tool_names, *(procedure.name for procedure in own), *called]
    return " ".join([*names, agent.instructions]).casefold()


@requires(Perm.VIEW_CONFIG, post=Perm.PAUSE_AGENTS)
def detail(request: HttpRequest, name: str) -> HttpResponse:
    publication = live_publication()
    checked = live.check(workspace_of(publication.release)) if publication else None
    if checked is None or (agent := checked.config.agents.get(name)) is None:
        raise Http404
    if request.method == "POST":
        _switch(request, name)
        return redirect("agents:detail", name)
    document, tools = checked.config.documents[name], checked.registry
    sizes = folders_to_offer(checked.config)
    context = {
        "agent": agent,
        "publication": publication,
        "pause": AgentPause.objects.filter(agent=name).first(),
        "reach": agent_channels.reach_by_agent(checked.config)[name],
        "channels": agent_channels.channels_of(checked.config.workspace, name),
        "policy": release_files.files_in(checked).get(agent.guardrails or ""),
        "tests": release_files.tests_of(checked.config.workspace, name),
        "file": document.file,
        "instructions_file": checked.config.workspace.resolve(document.file, document.data["instructions"]),
        "tools": [
            (
                tool,
                tools[tool].spec().description if tool in tools else "",
                CONFIRMERS.get(agent.confirms.get(tool, "")),
            )
            for tool in agent.tool_names
        ],
        "procedures": [
            (path, procedure, _calls(procedure, agent))
            for path, procedure in checked.get(PROCEDURES).of(name).items()
        ],
        "knowledge": [(path, sizes.get(path)) for path in checked.config.knowledge_folders().get(name, ())],
        "binds": [(parameter, dict(SOURCES)[source]) for parameter, source in agent.bind.items()],
        "wording": _wording(agent, checked.config.settings.languages, unused_notices(checked.config)),
        "human": HUMAN,
    }
    return render(request, "releases/agent.html", context)


def _calls(procedure: Procedure, agent: AgentConfig) -> list[tuple[str, tuple[Any, ...]]]:
    """Each tool that the procedure calls, and in words who must agree to it."""
    calls = [
        (step.call, tuple(CONFIRMERS[who] for who in step.confirmers(agent.confirms)))
        for step in procedure.steps
        if step.call
    ]
    return list(dict.fromkeys(calls))


def _wording(
    agent: AgentConfig, languages: list[str], never_sent: Collection[str]
) -> list[tuple[Any, dict[str, str]]]:
    """Each notice's label, and what a customer of each language gets."""
    wording = []
    for key, label in WORDING.items():
        if key not in never_sent and (notice := getattr(agent.messages, key)):
            tags = [*languages, *(notice if isinstance(notice, dict) else ())] or [""]
            texts = {
                language_name(tag): notice_text(completed(key, notice), [tag, *languages[:1]]) for tag in tags
            }
            wording.append((label, texts))
    return wording


def _switch(request: HttpRequest, name: str) -> None:
    if request.POST.get("do") == "unpause":
        services.unpause_agent(agent=name, actor=actor_of(request))
        messages.success(request, _("%(agent)s is answering again.") % {"agent": name})
    elif (form := PauseForm(request.POST)).is_valid():
        services.pause_agent(agent=name, reason=form.cleaned_data["reason"], actor=actor_of(request))
        messages.success(
            request, _("%(agent)s is paused. Its conversations go to the desk.") % {"agent": name}
        )
    else:
        messages.error(request, _("The agent was not paused. Give a reason of a few lines."))


def paused_card(request: HttpRequest) -> dict[str, Any] | None:
    pauses = list(AgentPause.objects.order_by("agent"))
    publication = live_publication() if pauses else None
    agents = (
        load_workspace_config(workspace_of(publication.release), Problems()).agents if publication else {}
    )
    names = [pause.agent for pause in pauses if pause.agent in agents]
    return {"names": names} if names else None
