"""Finds what is wrong with a procedure that fits the schema, before any customer meets it."""

from collections.abc import Sequence

from agents_app.engine.config import Document
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.procedures.validation import names, paths, value_tests, words
from agents_app.engine.procedures.validation.faults import report


def read_procedure(document: Document, languages: Sequence[str]) -> Procedure | None:
    """The procedure in a file, or None if it has errors. Its calls are checked later, against the tools."""
    has_empty_keys = report(document, names.keys_without_a_value(document))
    procedure = document.validate(Procedure)
    if procedure is None or has_empty_keys:
        return None
    report(document, words.cut_by_comments(document))
    has_wrong_words = report(document, words.faults(procedure, languages))
    has_wrong_references = report(document, names.reference_faults(procedure))
    # The paths are followed only if they are clear. Otherwise one slip would show as many errors.
    if report(document, [*names.step_faults(procedure), *value_tests.faults(procedure)]):
        return None
    has_wrong_paths = report(document, paths.faults(procedure))
    return None if has_wrong_words or has_wrong_references or has_wrong_paths else procedure
