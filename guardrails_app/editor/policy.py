"""The policy editor: a list of the rules as sentences, and a form for each rule."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _

from agents_app.engine.config import Document, Problems, editing, parse_document
from agents_app.releases import live
from agents_app.releases.hooks import OpenFile
from agents_app.releases.language_fields import workspace_languages
from agents_app.releases.schema_form import SchemaForm
from guardrails_app.action_labels import ACTION_LABELS, own_action_label
from guardrails_app.editor.claims_form import ClaimsForm
from guardrails_app.editor.rule_form import ActionForm, RuleForm
from guardrails_app.editor.tool_rule_forms import ApprovalForm, SourceForm
from guardrails_app.engine.actions import ASKING_ACTIONS, useful_actions
from guardrails_app.engine.policy import OnViolation, read_rule, warnings_about
from guardrails_app.engine.rule import SECTIONS, Rule, SectionName, registered_rules
from guardrails_app.engine.rules import (
    BlockContactFrequency,
    BlockPatterns,
    BlockPhrases,
    RequireApproval,
    RequireDone,
    RequireSource,
)
from guardrails_app.engine.rules.block_outside_window import DAYS
from guardrails_app.engine.rules.require_grounded import FIGURE_WORDS, SOURCE_WORDS
from guardrails_app.models import Stage

_OWN_FORMS: dict[type[Rule], type[RuleForm]] = {RequireApproval: ApprovalForm, RequireSource: SourceForm}


@dataclass(frozen=True)
class PolicyItem:
    """One item of a section, valid or not."""

    section: SectionName
    #: The item's position in its section, or -1 for a rule that is being added.
    index: int
    kind: type[Rule] | None
    written: Any = None
    rule: Rule | None = None
    problem: str = ""
    #: The `action` beside the rule, as the file has it.
    action: Any = None
    warnings: Sequence[str] = ()

    @property
    def address(self) -> str:
        return f"{self.section}.{self.index}"

    @property
    def title(self) -> str:
        return self.kind.title if self.kind else ""

    @property
    def sentence(self) -> str:
        return self.rule.sentence(self.section) if self.rule else ""

    @property
    def action_label(self) -> str:
        return own_action_label(self.rule) if self.rule else ""


def handle(request: HttpRequest, file: OpenFile) -> dict[str, Any] | str:
    registry = live.runtime(newest=True).registry  # This also imports the plugins, and so their rules.
    context = {
        "tools": {name: tool.parameters for name, tool in registry.items()},
        "registry": registry,
        "in_workspace": True,
        "languages": workspace_languages(file.workspace),
    }
    document = parse_document(file.path, file.text, Problems())
    if document is None:
        raise Http404
    entries = {entry.address: entry for entry in _entries(document, context)}
    data = request.POST if request.method == "POST" else None
    if data is not None and "remove" in data:
        if (gone := entries.get(str(data["remove"]))) is None:
            raise Http404
        return editing.delete(file.text, (gone.section, gone.index), file.path)
    entry = entries.get(request.GET.get("rule", "")) or _new_item(request.GET.get("add", ""))
    if entry and entry.kind:
        return _rule_page(file, entry, entry.kind, data, context, _fallback_action(document))
    if data is not None and "action" not in data:
        raise Http404
    written = document.get(("on_violation",))
    written = written if isinstance(written, dict) else {}
    actions = {
        name: str(label) for name, label in ACTION_LABELS.items() if name not in ("retry", *ASKING_ACTIONS)
    }
    form = SchemaForm(OnViolation, written, data, choices={"action": actions})
    if form.is_valid():
        changed = form.written(written)
        if changed == written:
            return file.text
        return editing.set_value(file.text, ("on_violation",), changed, file.path)
    return {"sections": [_section(section, entries) for section in SECTIONS], "form": form}


def _fallback_action(document: Document) -> str:
    written = str(document.get(("on_violation", "action")))
    return written if written in ACTION_LABELS else OnViolation().action


def _entries(document: Document, context: dict[str, Any]) -> list[PolicyItem]:
    found = []
    for section in SECTIONS:
        items = document.get((section,))
        for index, item in enumerate(items if isinstance(items, list) else []):
            parts = dict(item) if isinstance(item, dict) else {}
            action = parts.pop("action", None) if len(parts) == 2 else None
            key, written = parts.popitem() if len(parts) == 1 else ("", None)
            document.problems = Problems()
            rule = read_rule(document, section, index, context)
            problem = " ".join(each.message for each in document.problems.errors)
            kind = registered_rules().get(key)
            warnings = warnings_about(rule, context["languages"]) if rule else []
            found.append(PolicyItem(section, index, kind, written, rule, problem, action, warnings))
    return found


def _new_item(address: str) -> PolicyItem | None:
    name, _dot, key = address.partition(".")
    kind = registered_rules().get(key)
    if kind is None:
        return None
    return next((PolicyItem(section, -1, kind) for section in kind.sections if section == name), None)


def _section(section: SectionName, entries: dict[str, PolicyItem]) -> dict[str, Any]:
    kinds = [kind for kind in registered_rules().values() if section in kind.sections]
    # Most people want to block words, so that rule comes first and regular expressions come last.
    kinds.sort(key=lambda kind: (kind is not BlockPhrases, kind is BlockPatterns, kind.title))
    return {
        "name": section,
        "label": Stage(section).label,
        "entries": [entry for entry in entries.values() if entry.section == section],
        "kinds": [(kind.title, kind.key, _summary(kind)) for kind in kinds],
    }


def _summary(kind: type[Rule]) -> str:
    return inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0]


def _rule_page(
    file: OpenFile, entry: PolicyItem, kind: type[Rule], data: Any, context: dict[str, Any], fallback: str
) -> dict[str, Any] | str:
    written = entry.written
    was_shorthand = kind.is_shorthand(written)
    if was_shorthand or not isinstance(written, dict):
        written = {kind.shorthand: written} if was_shorthand and written is not None else {}
    values = entry.rule.model_dump(mode="json", by_alias=True) if entry.rule else written
    form = _form(kind, values, data, context)
    if kind is BlockContactFrequency and "ledger" not in written:
        del form.fields["ledger"]  # The server counts in its database.
    offered = useful_actions(kind, entry.section)
    action_form = ActionForm(data, offered=offered, written=entry.action, fallback=fallback)
    if not form.is_valid() or action_form.errors:
        return {
            "entry": entry,
            "action_form": action_form,
            "form": form,
            "about": _summary(kind),
            "stage": Stage(entry.section).label,
        }
    new: Any = form.written(written)
    if was_shorthand and list(new) == [kind.shorthand] and kind.is_shorthand(new[kind.shorthand]):
        new = new[kind.shorthand]
    item = {kind.key: new}
    if action_form.action is not None:
        item["action"] = action_form.action
    if entry.index < 0:
        return editing.append(file.text, (entry.section,), item, file.path)
    return editing.set_value(file.text, (entry.section, entry.index), item, file.path)


def _form(
    kind: type[Rule], values: dict[str, Any], data: Any, context: dict[str, Any]
) -> RuleForm | ClaimsForm:
    languages = context["languages"]
    if kind is RequireDone:
        return ClaimsForm(values, data, context=context, languages=languages)
    form = _OWN_FORMS.get(kind, RuleForm)
    return form(kind, values, data, context=context, choices=_choices(context), languages=languages)


def _choices(context: dict[str, Any]) -> dict[str, dict[str, str]]:
    return {
        "tool-name": {name: name for name in sorted(context["tools"])},
        "weekday": {day[:3]: str(WEEKDAYS[number]) for number, day in enumerate(DAYS)},
        "applies-to": {"all": _("All contact"), "outreach": _("Only contact that the bank starts")},
        "figure-kind": {kind: words.capitalize() for kind, words in FIGURE_WORDS.items()},
        "figure-source": {source: words.capitalize() for source, words in SOURCE_WORDS.items()},
        "on-missing": {"block": _("Treat it as a violation"), "append": _("Add it to the reply")},
    }
