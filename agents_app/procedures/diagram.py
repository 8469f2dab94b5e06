"""A procedure as a diagram: the words of each box, and the layouts that `procedures/diagram.html` draws."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.utils.translation import gettext as _

from agents_app.engine.config.schema import Confirm
from agents_app.engine.languages import in_language
from agents_app.engine.procedures import wording
from agents_app.engine.procedures.graph import usable_exits
from agents_app.engine.procedures.schema import END, Branch, Procedure, ProcedureStep, StepKind
from agents_app.procedures.engine.boxes import BOX_WIDTH
from agents_app.procedures.engine.graph import Exit, Node, Paragraph
from agents_app.procedures.engine.layout import Layout, lay_out

KIND_ICONS: dict[StepKind, str] = {
    "collect": "conversations",
    "call": "tool",
    "say": "send",
    "hand_over": "user",
}
#: No step's id has a space, so these keys are free.
_START, _END_AFTER = "the start", "end after {}"
#: A layout that needs more room than this for the arrows of each column scrolls. Any other may shrink to fit.
_USUAL_GUTTER = 70


@dataclass(frozen=True)
class Mark:
    """Sets a step apart, with a word and an icon as well as a colour."""

    css_class: str
    label: str
    icon: str


@dataclass(frozen=True)
class Diagram:
    procedure: Procedure
    #: The workspace's languages. Fixed words are shown in the first.
    languages: Sequence[str] = ()
    #: Who confirms a tool's calls by the agent's own settings, by the tool's name.
    confirms: Mapping[str, Confirm] = field(default_factory=dict)
    #: These three are by the step's id.
    marks: Mapping[str, Mark] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)
    with_errors: Collection[str] = ()
    #: Gives the address that a step's box links to.
    url_of: Callable[[str], str] | None = None
    max_columns: int = 3

    @cached_property
    def layouts(self) -> list[tuple[Layout, bool]]:
        """The widest layout, and one of a single column for a narrow screen. True if it scrolls."""
        widest = lay_out(self.nodes, self.max_columns)
        layouts = [widest] if widest.columns == 1 else [widest, lay_out(self.nodes, 1)]
        return [(each, each.width > each.columns * (BOX_WIDTH + _USUAL_GUTTER)) for each in layouts]

    @cached_property
    def nodes(self) -> list[Node]:
        steps = self.procedure.steps
        first = steps[0].id if steps else None
        nodes = [Node(_START, [Paragraph(_("Start"))], onward=first, is_pill=True, css_class="start")]
        for step in steps:
            nodes.append(self._node(step))
            if (onward := nodes[-1].onward) == _END_AFTER.format(step.id):
                nodes.append(Node(onward, [Paragraph(_("End"))], is_pill=True, css_class="end"))
        return nodes

    @property
    def has_links(self) -> bool:
        return self.url_of is not None

    def confirm_of(self, step: ProcedureStep) -> list[Confirm]:
        return step.confirmers(self.confirms)

    def ways_on(self, step: ProcedureStep) -> list[str]:
        """A sentence for each way out of the step."""
        exits = usable_exits(self.procedure, step)
        phrases = wording.exit_phrases(self.procedure, step)[: len(exits)]
        if self._can_be_declined(step):
            always = len(phrases) == 1 and not exits[0].subject
            phrases = [wording.declined_phrase(step), *([f"otherwise {phrases[0]}"] if always else phrases)]
        return [wording.sentence(phrase) for phrase in phrases]

    def _can_be_declined(self, step: ProcedureStep) -> bool:
        return bool(step.if_declined or self.confirm_of(step))

    def _node(self, step: ProcedureStep) -> Node:
        branches, onward = self._branches_and_onward(step)
        exits = [self._exit(self._condition(step, branch), branch.go_to) for branch in branches]
        if self._can_be_declined(step):
            exits.insert(0, self._exit(_("If declined"), step.if_declined or END, is_dashed=True))
        if onward and onward != END and onward not in self.procedure.by_id:
            exits.append(self._exit(_("Otherwise") if branches else _("Then"), onward))
        elif onward and exits:
            exits.append(Exit(f"{_('Otherwise')} ↓"))
        mark, has_errors = self.marks.get(step.id), step.id in self.with_errors
        sentences = [
            f"{step.id}{f' ({mark.label})' if mark else ''}:",
            wording.sentence(wording.step_phrase(step, self.languages)),
            *self.ways_on(step),
            self.notes.get(step.id, ""),
            _("Needs a correction.") if has_errors else "",
        ]
        classes = [step.kind, mark.css_class if mark else "", "has-errors" if has_errors else ""]
        return Node(
            step.id,
            self._paragraphs(step),
            exits,
            _END_AFTER.format(step.id) if onward == END else self._known(onward),
            css_class=" ".join(filter(None, classes)),
            url=self.url_of(step.id) if self.url_of else "",
            description=" ".join(filter(None, sentences)),
        )

    def _branches_and_onward(self, step: ProcedureStep) -> tuple[list[Branch], str | None]:
        """A branch below one that always applies is never taken, so it is not drawn."""
        exits = usable_exits(self.procedure, step)
        for position, branch in enumerate(exits):
            if not branch.subject and not branch.at_most:
                return exits[:position], branch.go_to
        return exits, None

    def _known(self, step_id: str | None) -> str | None:
        return step_id if step_id in self.procedure.by_id else None

    def _exit(self, condition: str, target: str, *, is_dashed: bool = False) -> Exit:
        if target == END:
            return Exit(f"{condition} →\N{NO-BREAK SPACE}{_('End')}", ends=True, is_dashed=is_dashed)
        name = target if self._known(target) else _("%(step)s (no such step)") % {"step": target}
        return Exit(f"{condition} →\N{NO-BREAK SPACE}{name}", self._known(target), is_dashed=is_dashed)

    def _condition(self, step: ProcedureStep, branch: Branch) -> str:
        limit = _("at most %(times)s") % {"times": wording.times_phrase(branch.at_most or 0)}
        if not branch.subject:
            return limit.capitalize()
        subject = branch.subject.removeprefix(f"{step.id}.")
        condition = _("If %(subject)s %(test)s") % {"subject": subject, "test": wording.check_phrase(branch)}
        return f"{condition}, {limit}" if branch.at_most else condition

    def _paragraphs(self, step: ProcedureStep) -> list[Paragraph]:
        paragraphs = [
            Paragraph(_(wording.KIND_LABELS[step.kind]), "kind", KIND_ICONS[step.kind]),
            Paragraph(step.id, "title"),
            Paragraph(self._body(step)),
        ]
        who_confirms = {"customer": _("Customer confirms"), "human": _("Staff approve")}
        paragraphs += [Paragraph(who_confirms[who], "confirm", "shield") for who in self.confirm_of(step)]
        if note := self.notes.get(step.id):
            paragraphs.append(Paragraph(note, "note"))
        if step.id in self.with_errors:
            paragraphs.append(Paragraph(_("Needs a correction"), "problem", "alert"))
        if mark := self.marks.get(step.id):
            paragraphs.append(Paragraph(mark.label, "mark", mark.icon))
        return paragraphs

    def _body(self, step: ProcedureStep) -> str:
        if words := step.say or step.ask:
            return f"“{in_language(words, self.languages).strip()}”"
        if step.hand_over:
            return step.hand_over.reason
        return step.call or ", ".join(step.collect or ())
