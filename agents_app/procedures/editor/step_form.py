"""What the form of every kind of step has: its name, its position, and where it leads."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

from django.forms import BoundField
from django.http import QueryDict
from django.utils.translation import gettext as _

from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.procedures.schema import END, STEP_KEYS, StepKind
from agents_app.procedures.editor.branch_form import BranchForm, Types
from agents_app.procedures.editor.parts import NameField, PartForm, Surroundings, as_text, without_blanks
from agents_app.procedures.engine.edits import keeping_unedited
from agents_app.procedures.engine.outline import as_list, as_mapping, is_name, is_valid_step

#: editor.js puts a new row's own key in place of this.
NEW_ROW = "__key__"


class StepForm(PartForm):
    kind: ClassVar[StepKind]
    #: For a conflict's message: the field that edits a key of another name.
    field_of_key: ClassVar[Mapping[str, str]] = {"next": "then"}

    def __init__(self, data: Any, around: Surroundings, written: Mapping[str, Any], index: int, is_new: bool):
        """`index` is the step's position in the file or, for a new step, the position to suggest."""
        super().__init__(data, around)
        self.written, self.index, self.is_new = written, index, is_new
        self._add_fields()

    def _add_fields(self) -> None:
        self._fields_are_for = self.data
        self.fields = {}
        self._bound_fields_cache: dict[str, BoundField] = {}
        self.add("id", NameField(label=_("Name of the step"), initial=self.written.get("id")))
        self.fields["id"].widget.attrs["autofocus"] = self.is_new and not self.is_bound
        places = [_("First"), *(_("After %(step)s") % {"step": step_id} for step_id in self._other_ids)]
        self.add_choice("position", _("Position"), enumerate(places), str(self.index))
        self.add_own_fields()
        self.branches: list[BranchForm] = []
        if self.can_lead_on:
            self._add_next_fields()

    def full_clean(self) -> None:
        """The fields depend on the data, which a form that met a conflict is given late."""
        if self.data is not self._fields_are_for:
            self._add_fields()
        super().full_clean()

    @property
    def _other_ids(self) -> list[str]:
        steps = self.around.procedure.steps
        return [step.id for index, step in enumerate(steps) if self.is_new or index != self.index]

    @property
    def can_lead_on(self) -> bool:
        return "next" in STEP_KEYS[self.kind]

    @property
    def posted(self) -> QueryDict | None:
        return self.data if self.is_bound and isinstance(self.data, QueryDict) else None

    def row_keys(self, name: str, written_rows: int) -> list[str]:
        """The rows that the page has, in its order."""
        if self.posted is None:
            return [str(position) for position in range(written_rows)]
        return [key for key in dict.fromkeys(self.posted.getlist(name)) if key.isascii() and key.isalnum()]

    def _add_next_fields(self) -> None:
        written = self.written.get("next")
        branches, then = list(as_list(written)), written if isinstance(written, str) else ""
        if branches and as_mapping(branches[-1]).keys() == {"go_to"}:
            then = as_text(branches.pop()["go_to"])
        self._written_branches = {str(position): branch for position, branch in enumerate(branches)}
        self.branches = [
            BranchForm(self.posted, self.around, key, self._written_branches.get(key))
            for key in self.row_keys("branches", len(branches))
        ]
        choices = [("", _("The next step in the list")), *self.around.targets(then)]
        self.add_choice("then", _("Go on to"), choices, then, required=False)

    @property
    def blank_branch(self) -> BranchForm:
        return BranchForm(None, self.around, NEW_ROW)

    # For each kind of step

    def add_own_fields(self) -> None:
        raise NotImplementedError

    def own_keys(self) -> dict[str, Any]:
        """The keys of this kind of step, as the fields have them."""
        raise NotImplementedError

    def rows(self) -> Iterator[PartForm]:
        yield from self.branches

    def renamed_values(self) -> dict[str, str]:
        return {}

    def written_with_new_names(self, written: dict[str, Any]) -> dict[str, Any]:
        return written

    # Checking and reading

    def clean_id(self) -> str:
        step_id: str = self.cleaned_data["id"]
        if step_id == END:
            self.add_error("id", _("That name stands for the end of the procedure. Choose another."))
        elif step_id in self._other_ids:
            self.add_error("id", _("Another step has that name."))
        return step_id

    def is_valid(self) -> bool:
        return super().is_valid() and all(row.is_valid() for row in self.rows())

    @property
    def step_id(self) -> str:
        """The typed name or, while that cannot be used, one that can."""
        candidates = (
            self.typed("id"),
            self.written.get("id"),
            "new_step",
            *(f"step_{n}" for n in range(101)),
        )
        return str(next(each for each in candidates if is_name(each) and each not in (END, *self._other_ids)))

    @property
    def position(self) -> int:
        typed = self.typed("position")
        return next((n for n in range(len(self._other_ids) + 1) if str(n) == typed), self.index)

    def step(self, types: Types) -> dict[str, Any]:
        """The step to write. All that was not edited stays as the file has it, unless it is an error."""
        as_shown = self._as_shown()
        shown_branches = {row.key: row.branch(types) for row in as_shown.branches}
        rows = [(row.key, row.branch(types)) for row in self.branches if row.is_valid() or not row.is_bound]
        kept = [
            keeping_unedited(self._written_branches[key], shown_branches[key], branch)
            if key in shown_branches
            else branch
            for key, branch in rows
        ]
        branches = [branch for _key, branch in rows]
        typed = self._step_with(branches)
        shown = as_shown._step_with(list(shown_branches.values()))
        written = self.written_with_new_names(dict(self.written))
        step: dict[str, Any] = keeping_unedited(written, self.written_with_new_names(shown), typed)
        if self.is_new or not is_valid_step(step):
            return typed
        if isinstance(typed.get("next"), list) and step.get("next") is typed["next"]:
            step["next"][: len(kept)] = kept
        return step

    def _as_shown(self) -> Self:
        return type(self)(None, self.around, self.written, self.index, self.is_new)

    def _step_with(self, branches: list[dict[str, Any]]) -> dict[str, Any]:
        then = self.typed("then") if self.can_lead_on else ""
        ways_on = [*branches, {"go_to": then}] if branches and then else list(branches) or then
        step_id = self.step_id if self.is_bound else self.written.get("id")
        own = self.own_keys()
        return {"id": step_id, self.kind: own[self.kind], **without_blanks({**own, "next": ways_on})}

    def field_at(self, path: KeyPath) -> str:
        """The HTML name of the field that edits the key at `path` in the step. Empty if none does."""
        key, position = (*path, "", "")[:2]
        if key == "next" and isinstance(position, int) and position < len(self.branches):
            return self.branches[position].field_at(path[2:])
        name = self.field_of_key.get(str(key), str(key))
        return name if name in self.fields else ""
