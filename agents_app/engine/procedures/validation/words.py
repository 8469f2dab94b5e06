"""Checks the words that a procedure sends to a customer, in each language."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from agents_app.engine.config import Document, KeyPath, quoted
from agents_app.engine.config.document import leaves
from agents_app.engine.file_kinds.notices import lacks_languages
from agents_app.engine.languages import in_language, language_name, languages_lacking, versions
from agents_app.engine.procedures.schema import Procedure, Value, root_of
from agents_app.engine.procedures.validation.faults import Fault, placed_steps, templates_of, warning
from agents_app.engine.templates import REFERENCE, fill, references_in

_DOUBLE_BRACES = re.compile(rf"\{{\{{ ?({REFERENCE.pattern}) ?\}}\}}")
#: A comment has a space after its sign. "#{file.reference}" and "#1" were meant as part of the text.
_NUMBER_SIGN = re.compile(r" +#[{\d]")


def cut_by_comments(document: Document) -> Iterator[Fault]:
    """YAML ends an unquoted text at a "#", so the customer would get only the first part."""
    for at, _ in leaves(document.data):
        node = document.root.find(at)
        if node and not node.style and _NUMBER_SIGN.match(document.text, node.end):
            yield warning(at, 'YAML drops the rest of this line, from its "#". Put the text in quotes.')


def faults(procedure: Procedure, languages: Sequence[str]) -> Iterator[Fault]:
    for at, step in placed_steps(procedure):
        for key, words in (("ask", step.ask), ("summary", step.summary), ("say", step.say)):
            if words:
                yield from _differing_versions((*at, key), words)
                yield from _untranslated((*at, key), words, languages)
        for name, value in (step.collect or {}).items():
            yield from _label_faults((*at, "collect", name), value, languages)
        for place, template in templates_of(at, step):
            for name in _DOUBLE_BRACES.findall(template):
                if root_of(name) in procedure.values or root_of(name) in procedure.by_id:
                    yield warning(
                        place, f'Double braces are sent as plain ones. For the value, write "{{{name}}}".'
                    )


def _differing_versions(at: KeyPath, words: str | dict[str, str]) -> Iterator[Fault]:
    """It is an error in a summary, since customers would agree to different things."""
    if isinstance(words, str):
        return
    # A result may hold one text in several languages: {plan.name.es} in Spanish matches {plan.name.en}.
    shown = {
        tag: {each.removesuffix(f".{tag}") for each in references_in(text)} for tag, text in words.items()
    }
    everywhere = set().union(*shown.values())
    for tag, references in shown.items():
        if lacking := ", ".join(f"{{{name}}}" for name in sorted(everywhere - references)):
            message = (
                f'In {language_name(tag)}, "{at[-1]}" leaves out {lacking}, which another language shows.'
            )
            yield Fault((*at, tag), message, is_warning=at[-1] != "summary")


def _untranslated(at: KeyPath, words: str | dict[str, str], languages: Sequence[str]) -> Iterator[Fault]:
    has_letters = any(char.isalpha() for text in versions(words) for char in fill(text, lambda name: ""))
    if has_letters and (lacking := languages_lacking(words, languages)):
        yield warning(at, lacks_languages(f'"{at[-1]}"', lacking))


def _label_faults(at: KeyPath, value: Value, languages: Sequence[str]) -> Iterator[Fault]:
    if value.options_from:
        yield from _untranslated((*at, "options_from", "label"), value.options_from.label, languages)
    labels = [option.label or option.id for option in value.options]
    worded = [label for label in labels if any(char.isalpha() for text in versions(label) for char in text)]
    if lacking := list(dict.fromkeys(tag for label in worded for tag in languages_lacking(label, languages))):
        yield warning((*at, "options"), lacks_languages("An option's label", lacking))
    for tag in dict.fromkeys(tag for label in labels if isinstance(label, dict) for tag in label) or [""]:
        counts = Counter(in_language(label, [tag]).strip().casefold() for label in labels)
        for label in (label for label, count in counts.items() if count > 1):
            yield Fault(
                (*at, "options"),
                f"Two options have the label {quoted(label)}, so a customer cannot tell them apart.",
            )
