"""The editor's page for one step: its form, and the procedure as it would be with what is typed."""

import json
from collections import defaultdict
from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from agents_app.engine.config import editing
from agents_app.engine.procedures import wording
from agents_app.engine.procedures.schema import MAX_STEPS, Procedure, StepKind, root_of
from agents_app.procedures.diagram import KIND_ICONS, Mark
from agents_app.procedures.editor import other_files
from agents_app.procedures.editor.branch_form import Types
from agents_app.procedures.editor.findings import Finding, at_its_field
from agents_app.procedures.editor.kind_forms import FORMS
from agents_app.procedures.editor.opened import OpenProcedure
from agents_app.procedures.editor.pickers import Choice, pickers_for
from agents_app.procedures.editor.procedure_page import kinds_to_add, removal_warning
from agents_app.procedures.editor.step_form import StepForm
from agents_app.procedures.engine import edits
from agents_app.procedures.engine.outline import as_mapping, is_name, outline_of
from agents_app.procedures.engine.references import given_by
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.hooks import Edits


def step_page(opened: OpenProcedure, query: QueryDict, data: QueryDict | None) -> "StepPage | None":
    """The page that the address asks for: `step=ID`, or `add=KIND` with an optional `after=ID`."""
    steps = opened.outline.steps
    if (index := opened.index_of(query.get("step"))) is not None:
        written = as_mapping(opened.written_steps[index])
        form = FORMS[steps[index].kind](data, opened.around, written, index, is_new=False)
        return StepPage(opened, form, {"step": steps[index].id})
    for kind, form_class in FORMS.items():
        if kind == query.get("add"):
            after = query.get("after", "")
            form = form_class(data, opened.around, {}, _new_position(opened, kind, after), is_new=True)
            return StepPage(opened, form, {"add": kind, "after": after})
    return None


def _new_position(opened: OpenProcedure, kind: StepKind, after: str) -> int:
    """Nothing goes on from a handover, so a step that would follow one goes before it."""
    steps, index = opened.outline.steps, opened.index_of(after)
    position = len(steps) if index is None else index + 1
    while kind != "hand_over" and position and steps[position - 1].hand_over:
        position -= 1
    return position


class StepPage:
    def __init__(self, opened: OpenProcedure, form: StepForm, query: dict[str, str]) -> None:
        self.opened, self.form, self.query = opened, form, query
        self.path = opened.file.path

    def saved(self) -> Edits:
        form, opened = self.form, self.opened
        if form.is_new and len(opened.written_steps) >= MAX_STEPS:
            raise ChangeRefused(_("A procedure has at most %(count)d steps.") % {"count": MAX_STEPS})
        tests: dict[str, str] = {}
        for old, new in self._renamed_step.items():
            name = opened.outline.name
            tests = other_files.tests_after_rename(
                opened.file.workspace, opened.agents, f"{name}.{old}", f"{name}.{new}"
            )
        return Edits({**tests, self.path: self.text}, {"step": form.step_id})

    @cached_property
    def text(self) -> str:
        """The file with what is typed. A row that is not complete is left out."""
        if not self.form.is_bound and not self.form.is_new:
            return self.opened.file.text
        form, text = self.form, self.opened.file.text
        step = form.step(self._types())
        if form.is_new:
            return edits.insert_step(self.path, text, form.position, {**step, "id": form.step_id})
        text = edits.rename_values(self.path, text, form.index, form.renamed_values())
        text = editing.set_value(text, ("steps", form.index), step, self.path)
        text = edits.follow_renames(self.path, text, targets=self._renamed_step, roots=self._renamed_roots)
        return (
            text
            if form.position == form.index
            else edits.move_step(self.path, text, form.index, form.position)
        )

    def _types(self) -> Types:
        """Of what the branches test. That may come from this very step, under its old name or its new one."""
        roots = {root_of(row.subject) for row in self.form.branches}
        [typed] = outline_of("step.json", json.dumps({"steps": [self.form.step({})]})).steps
        steps = [*self.opened.outline.steps, typed]
        sources = (step for step in steps if step.collect or step.id in roots)
        return {
            each.reference: each.types for step in sources for each in given_by(step, self.form.around.tools)
        }

    @property
    def _renamed_step(self) -> dict[str, str]:
        old = "" if self.form.is_new else self.opened.outline.steps[self.form.index].id
        return {old: self.form.step_id} if is_name(old) and old != self.form.step_id else {}

    @property
    def _renamed_roots(self) -> dict[str, str]:
        """A value that another step also collects keeps its name wherever it is used."""
        if self.form.kind == "call":
            return self._renamed_step
        others = (step for index, step in enumerate(self.opened.outline.steps) if index != self.form.index)
        shared = {name for step in others for name in step.collect or ()}
        return {old: new for old, new in self.form.renamed_values().items() if old not in shared}

    @cached_property
    def procedure(self) -> Procedure:
        return outline_of(self.path, self.text)

    @property
    def _position(self) -> int:
        return min(self.form.position, len(self.procedure.steps) - 1)

    def pickers(self) -> dict[str, list[Choice]]:
        return pickers_for(self.procedure, self.procedure.steps[self._position], self.form.around.tools)

    def context(self) -> dict[str, Any]:
        form, opened = self.form, self.opened
        is_complete = form.is_valid() if form.is_bound else not form.is_new
        findings = opened.findings_with(self.text) if is_complete else []
        step = self.procedure.steps[self._position]
        editing_mark = Mark("current", _("You are editing this"), "edit")
        query = urlencode({"path": self.path, **self.query})
        context = {
            "form": form,
            "kind_label": _(wording.KIND_LABELS[form.kind]),
            "kind_icon": KIND_ICONS[form.kind],
            "has_form_errors": form.is_bound and not is_complete,
            "problems": self._by_field(findings),
            "diagram": opened.diagram(self.procedure, findings, {step.id: editing_mark}),
            "pickers": self.pickers(),
            "preview_url": f"{reverse('procedures:preview', args=[opened.file.draft.pk])}?{query}",
        }
        if not form.is_new:
            saved = opened.outline.steps[form.index]
            context |= {
                "step": saved,
                "kinds": kinds_to_add(opened, after=saved.id),
                "removal_warning": removal_warning(opened.outline, saved),
            }
        return context

    def _by_field(self, findings: list[Finding]) -> list[tuple[str, list[tuple[str, bool]]]]:
        """The HTML name of a field, with each message for it and whether that is an error."""
        by_field = defaultdict(list)
        steps, saved = self.procedure.steps, {each.message for each in self.opened.checked.findings}
        for finding in findings:
            if finding.step == self._position:
                name = self.form.field_at(finding.path)
                by_field[name].append((at_its_field(finding) if name else finding.message, finding.is_error))
            elif finding.step is not None and finding.step < len(steps) and finding.message not in saved:
                # What is typed here causes it.
                where = _("At the step %(step)s:") % {"step": steps[finding.step].id}
                by_field[""].append((f"{where} {finding.message}", finding.is_error))
        return list(by_field.items())

    def preview_context(self, was_refused: bool) -> dict[str, Any]:
        """Adds the form's own errors. An empty field has none until the user has tried to save."""
        context = self.context()
        for form in (self.form, *self.form.rows()):
            for name, errors in form.errors.items():
                is_field = name in form.fields
                if was_refused or (is_field and form.typed(name)):
                    messages = [(str(error), True) for error in errors]
                    context["problems"].append((form.add_prefix(name) if is_field else "", messages))
        return context
