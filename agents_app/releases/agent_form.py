"""An agent's file as a form. Only what was changed is written back, so comments and order stay."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents_app.engine.channels import agent_channels
from agents_app.engine.config import (
    HUMAN,
    AgentConfig,
    Document,
    Problems,
    editing,
    is_config,
    parse_document,
)
from agents_app.engine.config.loader import tools_of_procedure
from agents_app.engine.config.schema import MIN_REQUEST_TOKENS, request_tokens
from agents_app.engine.file_kinds.notices import ACTION_NOTICES
from agents_app.releases import live, release_files
from agents_app.releases.hooks import Edits, OpenFile
from agents_app.releases.knowledge_fields import KnowledgeFields
from agents_app.releases.notice_boxes import NoticeBoxes

#: Who must agree to a call, in words.
CONFIRMERS = {"customer": _("The customer confirms"), "human": _("A person approves")}
USES = [
    ("", _("Not available")),
    ("allowed", _("May call")),
    ("confirmation", CONFIRMERS["customer"]),
    ("approval", CONFIRMERS["human"]),
]
_CONFIRM_BY_USE = {"confirmation": "customer", "approval": "human"}
SOURCES = [
    ("", _("Chosen by the model")),
    ("customer_ref", _("The verified customer")),
    ("session_id", _("The conversation's id")),
]
ADAPTERS = {
    "webchat": _("web chat"),
    "whatsapp": _("WhatsApp"),
    "twilio": _("SMS"),
    "webhook": _("the bank's gateway"),
    "log": _("reaches no customer"),
    "fake": _("reaches no customer"),
}
WORDING = {
    "ai_disclosure": _("AI disclosure"),
    "handover": _("Passing to a person"),
    "with_human": _("While a person has it"),
    "awaiting_approval": _("Waiting for approval"),
    "blocked": _("Blocked by a rule"),
    "confirm": _("Asking to confirm a call"),
    "already_done": _("The call was made before"),
    "separate_request": _("Another call follows a yes"),
    "question_closed": _("A button's question is over"),
    "label_yes": _("Button to confirm"),
    "label_no": _("Button to decline"),
    "label_continue": _("Button to go on"),
}


class AgentForm(forms.Form):
    model = forms.CharField(label=_("Model"), max_length=200)
    context_tokens = forms.IntegerField(
        label=_("Context window, in tokens"),
        required=False,
        min_value=1000,
        help_text=_(
            "The most that the model can read and write at once. A long conversation is shortened to fit. "
            "If this is empty, it is shortened when the provider refuses it."
        ),
    )
    guardrails = forms.ChoiceField(label=_("Policy"), required=False)
    evals = forms.ChoiceField(
        label=_("Test sets"),
        required=False,
        help_text=_("Every test set for this agent runs, whether or not it is chosen here."),
    )
    procedures = forms.MultipleChoiceField(
        label=_("It may start"), required=False, widget=forms.CheckboxSelectMultiple
    )
    #: A form that was drawn without the boxes above does not say that they were cleared.
    procedures_shown = forms.BooleanField(required=False, initial=True, widget=forms.HiddenInput)
    handoffs = forms.MultipleChoiceField(
        label=_("May pass the conversation to"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: Any, file: OpenFile, agent: AgentConfig, document: Document) -> None:
        super().__init__(data)
        self.file, self.agent = file, agent
        checked = live.check(file.workspace)
        self.registry = checked.registry
        self.tool_names = list(dict.fromkeys([*agent.tool_names, *sorted(self.registry)]))
        self.parameters = sorted({*agent.bind, *self._parameters(self.tool_names)})

        files = release_files.files_in(checked).named.values()
        self._offer_procedures(_paths_for("procedures", files))
        self._offer_paths("guardrails", _paths_for("guardrails", files))
        cohorts = _paths_for("evals", files)
        self._offer_paths("evals", sorted({*cohorts, *filter(None, map(posixpath.dirname, cohorts))}))
        targets = dict.fromkeys([*checked.config.agent_names, *agent.handoffs])
        others = [(name, name) for name in targets if name not in (agent.name, HUMAN)]
        self._choose("handoffs", [*others, (HUMAN, _("A person at the desk"))])
        self.initial.update(model=agent.model.name, handoffs=agent.handoffs)
        self.initial["context_tokens"] = agent.model.context_tokens
        self.fields["model"].help_text = _("Served by %(name)s.") % {"name": agent.model.provider}
        self._add_channels()
        self._add_tools(checked.config.agents)
        self._notices = NoticeBoxes("say", agent.messages, WORDING, checked.config.settings.languages)
        self.fields.update(self._notices.fields())
        self._knowledge = KnowledgeFields(checked.config, document)
        self.fields.update(self._knowledge.fields())

    def clean(self) -> None:
        self._knowledge.check(self)

    def articles_removed(self) -> dict[str, None]:
        return dict.fromkeys(self._knowledge.unused(self.cleaned_data))

    def clean_context_tokens(self) -> int | None:
        tokens: int | None = self.cleaned_data["context_tokens"]
        room = request_tokens(self.agent.model.model_copy(update={"context_tokens": tokens}))
        if tokens and room is not None and room < MIN_REQUEST_TOKENS:
            least = f"{tokens - room + MIN_REQUEST_TOKENS:,}"
            raise forms.ValidationError(_("Enter at least %s, to leave room for the model's reply.") % least)
        return tokens

    def _choose(self, name: str, choices: list[tuple[str, Any]]) -> None:
        field = self.fields[name]
        if isinstance(field, forms.ChoiceField):
            field.choices = choices

    def _offer_paths(self, key: str, paths: list[str]) -> None:
        ref = getattr(self.agent, key) or ""
        self.initial[key] = current = self.file.workspace.resolve(self.file.path, ref, folder=True) or ref
        offered = [(path, _choice_label(path)) for path in dict.fromkeys([*paths, current]) if path]
        self._choose(key, [("", _("None")), *offered])

    def _offer_procedures(self, paths: list[str]) -> None:
        """Each choice is a path as this file writes it, or would write it."""
        workspace = self.file.workspace
        written = {workspace.resolve(self.file.path, ref) or ref: ref for ref in self.agent.procedures}
        refs = {path: written.get(path, path) for path in sorted({*paths, *written})}
        self._choose("procedures", [(ref, _choice_label(path)) for path, ref in refs.items()])
        self.initial["procedures"] = self.agent.procedures
        if not refs:
            del self.fields["procedures"], self.fields["procedures_shown"]
        #: The tools that each procedure uses. None if its file cannot be read.
        self._procedure_tools = {ref: tools_of_procedure(workspace, path) for path, ref in refs.items()}

    def _tools_of(self, procedures: Iterable[str]) -> list[str]:
        return [tool for ref in procedures for tool in self._procedure_tools.get(ref) or ()]

    def _add_channels(self) -> None:
        if not (declared := agent_channels.declared_channels(self.file.workspace)):
            return
        current = agent_channels.channels_of(self.file.workspace, self.agent.name)
        self.fields["channels"] = forms.MultipleChoiceField(
            label=_("Customers can write to it on"),
            choices=[(name, f"{name} ({ADAPTERS.get(kind, kind)})") for name, kind in declared.items()],
            initial=current,
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text=_("With none, only a handoff or the REST API reaches it. An admin adds channels."),
        )
        self.fields["channels_shown"] = forms.CharField(
            required=False, initial=" ".join(current), widget=forms.HiddenInput
        )

    def channels_written(self) -> dict[str, str]:
        """Channels have their own file. Only the boxes that were changed are applied to its newest text."""
        chosen = self.cleaned_data.get("channels", [])
        shown = self.cleaned_data.get("channels_shown", "").split()
        current = agent_channels.channels_of(self.file.workspace, self.agent.name)
        kept = [name for name in current if name in chosen or name not in shown]
        added = [name for name in chosen if name not in shown and name not in current]
        return agent_channels.with_channels(self.file.workspace, self.agent.name, kept + added)

    def _add_tools(self, agents: Mapping[str, AgentConfig]) -> None:
        agent = self.agent
        in_procedures = self._tools_of(agent.procedures)
        for name in self.tool_names:
            known = self.registry.get(name)
            unlisted = [("", _("Only in its procedures"))] if name in in_procedures else USES[:1]
            self.fields[f"tool-{name}"] = forms.ChoiceField(
                label=name,
                choices=[*unlisted, *USES[1:]],
                required=False,
                initial=_use_of(name, agent),
                help_text=known.spec().description if known else _("No such tool is deployed."),
            )
        # A tool added later must not leave the customer's id to the model, so others' bindings are suggested.
        usual = {name: source for other in agents.values() for name, source in other.bind.items()}
        in_use = self._parameters([*agent.tool_names, *in_procedures])
        for name in self.parameters:
            initial = agent.bind.get(name, "" if name in in_use else usual.get(name, ""))
            self.fields[f"bind-{name}"] = forms.ChoiceField(
                label=name, choices=SOURCES, required=False, initial=initial
            )

    def _parameters(self, tools: list[str]) -> set[str]:
        return {name for tool in tools if tool in self.registry for name in self.registry[tool].parameters}

    def group(self, prefix: str) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name.startswith(prefix)]

    def _procedures_chosen(self) -> list[str]:
        listed, chosen = self.agent.procedures, self.cleaned_data.get("procedures", [])
        if not self.cleaned_data.get("procedures_shown"):
            return listed
        return [ref for ref in dict.fromkeys([*listed, *chosen]) if ref in chosen]

    def written(self) -> str:
        data, agent, path, text = self.cleaned_data, self.agent, self.file.path, self.file.text
        tools = [name for name in self.tool_names if data[f"tool-{name}"]]
        confirms = {name: who for name in tools if (who := _CONFIRM_BY_USE.get(data[f"tool-{name}"]))}
        procedures = self._procedures_chosen()
        used = [*tools, *self._tools_of(procedures)]
        # A binding is dropped with its last tool, unless a tool that is not known here may still need it.
        all_known = set(used) <= set(self.registry) and None not in map(self._procedure_tools.get, procedures)
        usable = self._parameters(used) | (set() if all_known else set(agent.bind))
        bind = {name: data[f"bind-{name}"] for name in [*agent.bind, *sorted(usable)] if name in usable}
        values: dict[str, Any] = {
            key: data[key] for key in ("guardrails", "evals") if key in self.changed_data
        }
        if (tools, confirms) != (agent.tool_names, agent.confirms):
            values["tools"] = [
                {"name": name, "confirm": confirms[name]} if name in confirms else name for name in tools
            ]
        if procedures != agent.procedures:
            values["procedures"] = procedures
        if (knowledge := self._knowledge.written(data)) is not None:
            values["knowledge"] = knowledge
        if (bind := {name: source for name, source in bind.items() if source}) != agent.bind:
            values["bind"] = bind
        if "handoffs" in self.changed_data:
            chosen = data["handoffs"]
            values["handoffs"] = [
                name for name in dict.fromkeys([*agent.handoffs, *chosen]) if name in chosen
            ]
        if (messages := self._notices.written(self)) is not None:
            values["messages"] = messages
        if "model" in self.changed_data:
            text = editing.set_value(text, ("model", "name"), data["model"], path)
        if "context_tokens" in self.changed_data:
            place, tokens = ("model", "context_tokens"), data["context_tokens"]
            text = (
                editing.set_value(text, place, tokens, path) if tokens else editing.delete(text, place, path)
            )
        for key, value in values.items():
            if value:
                text = editing.set_value(text, (key,), value, path)
            elif key in agent.model_fields_set:
                text = editing.delete(text, (key,), path)
        return text


def _use_of(tool: str, agent: AgentConfig) -> str:
    """One of the values in `USES`."""
    uses = {who: use for use, who in _CONFIRM_BY_USE.items()}
    if tool in agent.confirms:
        return uses[agent.confirms[tool]]
    return "allowed" if tool in agent.tool_names else ""


def _choice_label(path: str) -> str:
    """A file or a folder by its name. The top folder is left out, because it only says what kind it is."""
    inside = path.rstrip("/").partition("/")[2]
    if is_config(path):
        return posixpath.splitext(inside or path)[0].replace("/", ": ")
    if inside:
        return _("All in “%s”") % inside.replace("/", ": ")
    return str(_("All")) if path.rstrip("/") == "evals" else _("All in “%s”") % path


def _paths_for(key: str, files: Iterable[release_files.ReleaseFile]) -> list[str]:
    """The files of the kind that an agent names under `key`."""
    return [
        file.path
        for file in files
        if file.kind
        and key in (*file.kind.layout.path_keys, *file.kind.layout.folder_keys, *file.kind.layout.list_keys)
    ]


def handle(request: HttpRequest, file: OpenFile) -> Mapping[str, Any] | Edits:
    document = parse_document(file.path, file.text, Problems())
    if document is None or (agent := document.validate(AgentConfig)) is None:
        return {}
    form = AgentForm(request.POST if request.method == "POST" else None, file, agent, document)
    if form.is_valid():
        return Edits({file.path: form.written(), **form.channels_written(), **form.articles_removed()})
    for_actions = [field.name for field in form.group("say-") if field.name.split("-")[1] in ACTION_NOTICES]
    return {
        "form": form,
        "instructions": file.workspace.resolve(file.path, agent.instructions),
        "tools": form.group("tool-"),
        "binds": form.group("bind-"),
        "wording": [field for field in form.group("say-") if field.name not in for_actions],
        "action_wording": [form[name] for name in for_actions],
        "has_action_wording": not agent.messages.model_fields_set.isdisjoint(ACTION_NOTICES),
    }
