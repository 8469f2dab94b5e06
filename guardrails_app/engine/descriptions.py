"""A change to a policy or to the redaction file, in sentences for the person who approves it."""

from collections.abc import Iterator, Sequence

from agents_app.engine.file_kinds import field_changes, listed, missing_from, quoted
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.redaction import KINDS
from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.rule import LOOKS_AT, SECTIONS, Rule, SectionName
from guardrails_app.engine.rules import BlockPhrases
from guardrails_app.engine.rules.block_phrases import PHRASE_SUBJECTS

#: What each `on_violation` action does, from the mildest to the strictest.
ACTION_WORDS = {
    "flag": "only recorded",
    "block": "blocked with no ticket",
    "block_and_escalate": "blocked and handed to a person",
}


def of_policy(before: Policy, after: Policy) -> Iterator[str]:
    for section in SECTIONS:
        old, new = before.rules(section), after.rules(section)
        texts = [*_phrase_changes(section, old, new), *_rule_changes(section, old, new)]
        if old != new and not texts:
            texts = [f"The rules for {LOOKS_AT[section]} are the same, in another order or grouping."]
        yield from texts
    if before.on_violation.action != after.on_violation.action:
        was, now = ACTION_WORDS[before.on_violation.action], ACTION_WORDS[after.on_violation.action]
        yield f"A violation is now {now}. It was {was}."
    yield from field_changes(before.on_violation, after.on_violation, skip=("action",))
    yield from (f"The policy's own judge. {text}" for text in field_changes(before.judge, after.judge))


def _phrase_changes(section: SectionName, before: Sequence[Rule], after: Sequence[Rule]) -> Iterator[str]:
    """Blocked phrases are compared one by one, so that a long list is not repeated for one new phrase."""

    def phrases(rules: Sequence[Rule]) -> list[str]:
        return [phrase for rule in rules if isinstance(rule, BlockPhrases) for phrase in rule.shown]

    old, new = phrases(before), phrases(after)
    if added := missing_from(old, new):
        yield f"{PHRASE_SUBJECTS[section]} may not say {quoted(added)}."
    if removed := missing_from(new, old):
        yield f"{PHRASE_SUBJECTS[section]} are no longer checked for {quoted(removed)}."


def _rule_changes(section: SectionName, before: Sequence[Rule], after: Sequence[Rule]) -> Iterator[str]:
    removed = [rule for rule in missing_from(after, before) if not isinstance(rule, BlockPhrases)]
    added = [rule for rule in missing_from(before, after) if not isinstance(rule, BlockPhrases)]
    for rule in added:
        earlier = next((other for other in removed if type(other) is type(rule)), None)
        if earlier is None:
            yield f"New rule: {rule.sentence(section)}"
        else:
            removed.remove(earlier)
            yield from _edited_rule(section, earlier, rule)
    for rule in removed:
        yield f"Rule removed: {rule.sentence(section)}"


def _edited_rule(section: SectionName, before: Rule, after: Rule) -> Iterator[str]:
    was, now = before.sentence(section), after.sentence(section)
    if was != now:
        yield f"Rule changed: {now} It was: {was}"
    # A rule's sentence need not mention every parameter. Those that it leaves out are listed by name.
    in_sentence = [
        name
        for name, value in after
        if name in type(after).model_fields and _with_value(before, name, value).sentence(section) != was
    ]
    for text in field_changes(before, after, skip=in_sentence):
        yield f"Rule “{after.title}”. {text}"


def _with_value(rule: Rule, name: str, value: object) -> Rule:
    """A new rule, since a copy would keep the properties that the rule has cached."""
    values = {key: getattr(rule, key) for key in type(rule).model_fields}
    return rule.model_construct(**{**values, name: value})


def of_redaction(before: RedactionConfig | None, after: RedactionConfig) -> Iterator[str]:
    before = before or RedactionConfig(builtin=[])
    if hidden := missing_from(before.builtin, after.builtin):
        yield f"Models no longer see {kinds_in_words(hidden, 'or')}."
    if shown := missing_from(after.builtin, before.builtin):
        yield f"The list of what is hidden from models no longer has {kinds_in_words(shown, 'or')}."
    if unstored := missing_from(before.never_store, after.never_store):
        yield f"Transcripts no longer keep {kinds_in_words(unstored, 'or')}."
    if stored := missing_from(after.never_store, before.never_store):
        yield f"Transcripts now keep {kinds_in_words(stored)}."
    yield from field_changes(before, after, skip=("builtin", "never_store"))


def kinds_in_words(kinds: list[str], last: str = "and") -> str:
    return listed((KINDS.get(kind, f"“{kind}”") for kind in dict.fromkeys(kinds)), last)
