"""The editor's first page: when the procedure starts, who has it, and the list of its steps."""

from typing import Any

from django import forms
from django.http import Http404, QueryDict
from django.utils.translation import gettext as _

from agents_app.engine.config import editing
from agents_app.engine.file_kinds.sentences import listed
from agents_app.engine.procedures import wording
from agents_app.engine.procedures.schema import MAX_STEPS, Procedure, ProcedureStep, root_of
from agents_app.procedures.diagram import KIND_ICONS
from agents_app.procedures.editor import other_files
from agents_app.procedures.editor.opened import OpenProcedure
from agents_app.procedures.editor.parts import NameField, TextField, text_box
from agents_app.procedures.engine import edits
from agents_app.procedures.engine.references import references_of
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.hooks import Edits

#: The names of the buttons that act on a step at once. Each has the step's id as its value.
BUTTONS = ("remove", "up", "down")


class ProcedureForm(forms.Form):
    def __init__(self, data: QueryDict | None, opened: OpenProcedure) -> None:
        super().__init__(data)
        self.fields["name"] = NameField(label=_("Name"), initial=opened.data.get("name"))
        self.fields["when"] = TextField(
            label=_("The agent starts it when"),
            initial=opened.data.get("when"),
            help_text=_("For example: The customer does not recognise a card payment."),
            widget=text_box(),
        )
        self.fields["agents"] = forms.MultipleChoiceField(
            label=_("Agents that have it"),
            choices=[(name, name) for name in sorted(opened.loaded.config.agent_names)],
            initial=opened.agents,
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        # Someone else may change the agents meanwhile, so only the boxes that were changed count.
        self.fields["agents_shown"] = forms.CharField(
            initial=" ".join(opened.agents), required=False, widget=forms.HiddenInput
        )


def saved(opened: OpenProcedure, form: ProcedureForm) -> Edits:
    file, typed = opened.file, form.cleaned_data
    text = file.text
    for key in ("name", "when"):
        if typed[key] != form.fields[key].to_python(form[key].initial):
            text = editing.set_value(text, (key,), typed[key], file.path)
    shown, ticked = set(typed["agents_shown"].split()), set(typed["agents"])
    agents = (set(opened.agents) | (ticked - shown)) - (shown - ticked)
    others = other_files.listed_only_by(file.workspace, file.path, agents)
    if typed["name"] != opened.outline.name:
        others |= other_files.tests_after_rename(file.workspace, agents, opened.outline.name, typed["name"])
    return Edits({**others, file.path: text})


def pressed(opened: OpenProcedure, button: str, step_id: str) -> Edits:
    path, text, index = opened.file.path, opened.file.text, opened.index_of(step_id)
    if index is None:
        raise Http404
    if button != "remove":
        position = max(index - 1, 0) if button == "up" else index + 1
        return Edits({path: edits.move_step(path, text, index, position)}, {"moved": step_id})
    if len(opened.written_steps) == 1:
        raise ChangeRefused(_("A procedure needs at least one step. Add another before you remove this one."))
    return Edits({path: editing.delete(text, ("steps", index), path)})


def context(opened: OpenProcedure, form: ProcedureForm) -> dict[str, Any]:
    procedure = opened.outline
    findings = opened.checked.findings
    rows = [
        {
            "step": step,
            "url": opened.url(step=step.id),
            "sentence": wording.sentence(wording.step_phrase(step, opened.around.languages)),
            "findings": [each for each in findings if each.step == index],
            "removal_warning": removal_warning(procedure, step),
        }
        for index, step in enumerate(procedure.steps)
    ]
    return {
        "procedure_form": form,
        "rows": rows,
        "general": [each for each in findings if each.step is None or each.step >= len(rows)][:10],
        "has_agents": bool(opened.agents),
        "kinds": kinds_to_add(opened),
        "diagram": opened.diagram(procedure, findings, {}),
    }


def kinds_to_add(opened: OpenProcedure, after: str = "") -> list[dict[str, str]]:
    """The entries of the menu that adds a step. There are none once the procedure is full."""
    about = {
        "collect": _("The agent gets one or more values, such as an amount."),
        "call": _("Zolva calls one of the bank's systems. The agent cannot change the call."),
        "say": _("The customer is sent words that you approve."),
        "hand_over": _("The procedure ends, and the conversation goes to the desk."),
    }
    return [
        {
            "label": _(label),
            "about": about[kind],
            "icon": KIND_ICONS[kind],
            "url": opened.url(add=kind, after=after),
        }
        for kind, label in wording.KIND_LABELS.items()
        if len(opened.written_steps) < MAX_STEPS
    ]


def removal_warning(procedure: Procedure, step: ProcedureStep) -> str:
    """What removing the step does to the others. No branch is redirected, since that could skip a check."""
    others = [each for each in procedure.steps if each is not step]
    gives = set(step.collect or [step.id]) - {name for each in others for name in each.collect or ()}
    leading = [each.id for each in others if step.id in (each.if_declined, *(b.go_to for b in each.branches))]
    using = [each.id for each in others if gives & set(map(root_of, references_of(each)))]
    sentences = [_("The step %(step)s is removed from this change.") % {"step": step.id}]
    if leading:
        said = _("You will need to choose another step in place of it in %(steps)s.")
        sentences.append(_("Other steps lead to it.") + " " + said % {"steps": listed(leading, "and")})
    for above in (each for each in others if each.id not in leading):
        if any(branch.go_to == step.id for branch in procedure.exits(above)):
            said = _("After %(above)s, the agent will %(go)s.")
            sentences.append(
                said % {"above": above.id, "go": wording.target_phrase(procedure.step_below(step))}
            )
    if using:
        said = _("What it finds is used in %(steps)s, which you will need to correct.")
        sentences.append(said % {"steps": listed(using, "and")})
    return " ".join(sentences)
