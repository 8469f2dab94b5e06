"""A change to a policy or to the redaction file, in sentences for the person who approves it."""

from collections.abc import Iterator, Sequence

from agents_app.engine.file_kinds import field_changes, listed, missing_from, quoted_list, with_defaults
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.redaction import KINDS
from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.rule import LOOKS_AT, SECTIONS, Rule, SectionName, is_built_in
from guardrails_app.engine.rules import BlockPhrases, JudgedRule
from guardrails_app.engine.rules.block_phrases import PHRASE_SUBJECTS
from guardrails_app.engine.topics import TOPICS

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
        yield f"New rule: {PHRASE_SUBJECTS[section]} may not say {quoted_list(added)}."
    if removed := missing_from(new, old):
        yield f"{PHRASE_SUBJECTS[section]} are no longer checked for {quoted_list(removed)}."


def _rule_changes(section: SectionName, before: Sequence[Rule], after: Sequence[Rule]) -> Iterator[str]:
    removed = [rule for rule in missing_from(after, before) if not isinstance(rule, BlockPhrases)]
    added = [rule for rule in missing_from(before, after) if not isinstance(rule, BlockPhrases)]
    for rule in added:
        earlier = next((other for other in removed if type(other) is type(rule)), None)
        if earlier is None:
            yield from _new_rule(section, rule)
        else:
            removed.remove(earlier)
            yield from _edited_rule(section, earlier, rule)
    for rule in removed:
        yield f"Rule removed: {rule.sentence(section)}"


def _new_rule(section: SectionName, rule: Rule) -> Iterator[str]:
    yield f"New rule: {rule.sentence(section)}"
    fields = type(rule).model_fields
    if is_built_in(type(rule)):  # A built-in rule's sentence has all its required parameters.
        required = {name: getattr(rule, name) for name, field in fields.items() if field.is_required()}
        yield from _left_out_of_sentence(section, with_defaults(type(rule), **required), rule)
    else:
        yield from (f"Rule “{rule.title}”. {text}" for text in field_changes(with_defaults(type(rule)), rule))
    yield from _topic_descriptions(None, rule)


def _edited_rule(section: SectionName, before: Rule, after: Rule) -> Iterator[str]:
    was, now = before.sentence(section), after.sentence(section)
    if was != now:
        yield f"Rule changed: {now} It was: {was}"
    if isinstance(after, JudgedRule):
        yield from _topic_descriptions(before, after)
    else:
        yield from _left_out_of_sentence(section, before, after)


def _left_out_of_sentence(section: SectionName, before: Rule, after: Rule) -> Iterator[str]:
    """The parameters that differ, and whose difference does not show in the rule's sentence."""
    sentence = after.sentence(section)
    in_sentence = [
        name
        for name in type(after).model_fields
        if _with_value(after, name, getattr(before, name)).sentence(section) != sentence
    ]
    for text in field_changes(before, after, skip=in_sentence):
        yield f"Rule “{after.title}”. {text}"


def _topic_descriptions(before: Rule | None, after: Rule) -> Iterator[str]:
    """A topic's description is what the judge is asked, so a new or reworded one is quoted."""
    known = {name: topic.description for name, topic in TOPICS.items()}
    if isinstance(before, JudgedRule):
        known |= {topic.name: topic.description for topic in before.topics}
    for topic in after.topics if isinstance(after, JudgedRule) else ():
        if known.get(topic.name) != topic.description:
            yield f"The judge is told that “{topic.words}” means: “{topic.description}”"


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
