"""The lists of values that a step's form offers beside its fields."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from agents_app.engine.procedures import wording
from agents_app.engine.procedures.schema import Procedure, ProcedureStep
from agents_app.engine.tools import Tool
from agents_app.procedures.engine.references import given_by, offered_by, steps_before

#: What is inserted, and its label.
Choice = tuple[str, str]


def pickers_for(
    procedure: Procedure, step: ProcedureStep, tools: Mapping[str, Tool]
) -> dict[str, list[Choice]]:
    """Each list by the name that editor.js knows it by."""
    before = steps_before(procedure, step.id)
    earlier = offered_by(procedure, before, tools)
    declared = [each for source in before for each in given_by(source, tools)]
    no_lists = {each.reference for each in declared if each.types and "array" not in each.types}
    no_lists.update(procedure.values)
    return {
        "earlier": [_choice(each) for each in earlier],
        "own": [_choice(each) for each in offered_by(procedure, [step], tools)],
        "lists": [_choice(each) for each in earlier if each not in no_lists],
        **{
            f"items of {each.reference}": [(name, name) for name in each.item_fields]
            for each in declared
            if each.item_fields
        },
    }


def _choice(reference: str) -> Choice:
    if reference.endswith("."):
        return reference, _("A field of %(result)s, whose name you type") % {"result": reference[:-1]}
    return reference, wording.reference_phrase(reference)
