"""A change to a policy or to the redaction file, in sentences for the person who approves it."""

from collections.abc import Iterator, Sequence

from agents_app.engine.file_kinds import field_changes, listed, missing_from, quoted_list, with_defaults
from guardrails_app.engine.actions import Consequence, action_warnings
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.redaction import KINDS
from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.rule import (
    LOOKS_AT,
    SECTIONS,
    Rule,
    SectionName,
    action_of,
    is_built_in,
    with_action,
)
from guardrails_app.engine.rules import BlockPhrases, JudgedRule
from guardrails_app.engine.rules.block_phrases import PHRASE_SUBJECTS
from guardrails_app.engine.topics import TOPICS

#: What each action but `retry` does, from the mildest to the strictest.
ACTION_WORDS = {
    "flag": "only recorded",
    "ask_customer": "held until the customer confirms the call",
    "ask_staff": "held until a person approves the call",
    "block": "blocked with no ticket",
    "block_and_escalate": "blocked and handed to a person",
}


def of_policy(before: Policy, after: Policy) -> Iterator[str]:
    for section in SECTIONS:
        old, new = ([with_action(rule, None) for rule in each.rules(section)] for each in (before, after))
        texts = [
            *_phrase_changes(section, old, new),
            *_rule_changes(section, old, new),
            *_action_changes(section, before, after),
        ]
        if before.rules(section) != after.rules(section) and not texts:
            texts = [f"The rules for {LOOKS_AT[section]} are the same, in another order or grouping."]
        yield from texts
    if before.on_violation.action != after.on_violation.action:
        was, now = ACTION_WORDS[before.on_violation.action], ACTION_WORDS[after.on_violation.action]
        yield f"A violation is now {now}. It was {was}."
    yield from field_changes(before.on_violation, after.on_violation, skip=("action",))
    yield from (f"The policy's own judge. {text}" for text in field_changes(before.judge, after.judge))


def consequence_words(consequence: Consequence) -> str:
    """The end of a sentence that begins "A violation is"."""
    last = ACTION_WORDS[consequence.last]
    if consequence.first == "retry":
        return f"sent back to the agent to try again, twice at most, and then {last}"
    return last


def _action_changes(section: SectionName, before: Policy, after: Policy) -> Iterator[str]:
    """The rules whose own action is new, changed or gone."""
    old, new = before.rules(section), after.rules(section)
    removed = missing_from(new, old)
    # A rule whose parameters are unchanged is paired first, so that an edited one cannot take its place.
    added = sorted(missing_from(old, new), key=lambda rule: not _with_same_parameters(rule, removed))
    for rule in added:
        alike = _with_same_parameters(rule, removed) or [each for each in removed if type(each) is type(rule)]
        earlier = alike[0] if alike else None
        if earlier is not None:
            removed.remove(earlier)
        if action_of(rule) == (action_of(earlier) if earlier else None):
            continue
        if warnings := action_warnings(rule):
            yield f"Rule “{rule.title}”. {warnings[0]}"
            continue
        now = consequence_words(after.consequence(rule))
        text = f"A violation of this rule is {now}"
        if action_of(rule) is None:
            text += ", as the policy says"
        if earlier is not None and (was := consequence_words(before.consequence(earlier))) != now:
            text += f". It was {was}"
        yield f"{rule.sentence(section)} {text}."


def _with_same_parameters(rule: Rule, others: Sequence[Rule]) -> list[Rule]:
    return [other for other in others if with_action(other, action_of(rule)) == rule]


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
