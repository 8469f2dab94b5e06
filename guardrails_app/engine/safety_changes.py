"""Lists the ways in which a change may weaken policies or redaction.

A change is listed unless it is clearly at least as strict as before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from agents_app.engine.file_kinds import Sentence, listed, missing_from, quoted_list
from guardrails_app.engine.actions import is_never_broken
from guardrails_app.engine.descriptions import ACTION_WORDS, consequence_words, kinds_in_words
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import LOOKS_AT, Rule, SectionName, action_of, with_action
from guardrails_app.engine.rulebook import AgentRules, RedactionFile, Rulebook
from guardrails_app.engine.rules import (
    BlockOutsideWindow,
    BlockPatterns,
    BlockPhrases,
    JudgedRule,
    RequireApproval,
    RequireDisclaimer,
)
from guardrails_app.engine.text import Phrase, TextForms


def in_policies(was: Rulebook, now: Rulebook) -> list[Sentence]:
    before, after = was.config.workspace, now.config.workspace
    by_path = {rules.path: rules for rules in was.agents.values()}
    found: dict[tuple[str, str], list[str]] = {}
    for name, rules in now.agents.items():
        # A renamed agent is compared with what its policy file said before.
        earlier = was.agents.get(name) or by_path.get(rules.path)
        if earlier is None:
            continue
        if earlier.policy is None or rules.policy is None:
            same = earlier.path == rules.path and before[earlier.path] == after[rules.path]
            texts = [] if same else ["A file has errors, so the rules could not be compared."]
        else:
            texts = list(_policy_changes(earlier.policy, rules.policy, rules))
        for text in dict.fromkeys(texts):
            found.setdefault((rules.path, text), []).append(name)
    return [Sentence(path, f"{listed(names, 'and')}: {text}") for (path, text), names in found.items()]


def _policy_changes(was: Policy, now: Policy, agent: AgentRules) -> Iterator[str]:
    for section, rule in was.entries():
        yield from _losses(rule, section, was, agent.effective())
        yield from _milder_action(rule, section, was, agent.effective())
    old, new = was.on_violation.action, now.on_violation.action
    mildest_first = list(ACTION_WORDS)
    if any(now.entries()) and mildest_first.index(new) < mildest_first.index(old):
        yield f"A violation is now {ACTION_WORDS[new]}. It was {ACTION_WORDS[old]}."
    if was.needs_judge and now.needs_judge and was.judge != now.judge:
        yield "The policy names another judge, or other settings for it."


def _losses(rule: Rule, section: SectionName, was: Policy, now: Policy) -> Iterator[str]:
    """What `rule` objected to and the rules of `now` do not, whatever their actions."""
    rules = now.rules(section)
    if isinstance(rule, JudgedRule):
        yield from _topic_changes(rule, section, rules)
    elif isinstance(rule, BlockPatterns):
        kept = {each for other in rules if isinstance(other, BlockPatterns) for each in other.shown}
        if lost := [each for each in rule.shown if each not in kept]:
            yield f"{LOOKS_AT[section].capitalize()} may now match {quoted_list(lost)}."
    elif isinstance(rule, BlockPhrases):
        blocked = [Phrase(each) for other in rules if isinstance(other, BlockPhrases) for each in other.shown]
        if lost := [each for each in rule.shown if not any(map(TextForms(each).mentions, blocked))]:
            yield f"{LOOKS_AT[section].capitalize()} may now contain {quoted_list(lost)}."
    elif isinstance(rule, RequireApproval):
        yield from _approval_changes(rule, [other for other in rules if isinstance(other, RequireApproval)])
    else:
        yield from _rule_changes(rule, section, was, now)


def _approval_changes(rule: RequireApproval, successors: Sequence[RequireApproval]) -> Iterator[str]:
    always = {tool for other in successors for tool in other.tools}
    lost: list[tuple[str, str]] = [(tool, "always") for tool in rule.tools if tool not in always]
    lost += [
        (each.tool, f"if {each.condition}")
        for each in rule.thresholds
        if not any(other.covers_threshold(each) for other in successors)
    ]
    gone = []
    for tool, was in lost:
        if now := [each.condition for other in successors for each in other.thresholds if each.tool == tool]:
            yield f"A person now approves “{tool}” only if {listed(now)}. It was: {was}."
        else:
            gone.append(tool)
    if gone:
        yield f"A person no longer approves {quoted_list(dict.fromkeys(gone))}."


def _milder_action(rule: Rule, section: SectionName, was: Policy, now: Policy) -> Iterator[str]:
    """Warn if some of what `rule` stopped is now left to a rule whose action is milder."""
    if is_never_broken(rule):
        return
    earlier = was.consequence(rule)
    milder = [
        other
        for _, other in now.entries()
        if not is_never_broken(other) and not now.consequence(other).is_as_strict_as(earlier)
    ]

    def losses_without(left_out: Sequence[Rule]) -> list[str]:
        sections = {name: tuple(missing_from(left_out, rules)) for name, rules in now.sections.items()}
        return list(_losses(rule, section, was, replace(now, sections=sections)))

    for other in milder:
        # With no action on either side, the sentence about the policy's own setting says it.
        has_own_action = action_of(rule) or action_of(other)
        is_alike = type(other) is type(rule)
        if (
            has_own_action
            and is_alike
            and losses_without(missing_from([other], milder)) != losses_without(milder)
        ):
            old, new = consequence_words(earlier), consequence_words(now.consequence(other))
            yield f"{other.sentence(section)} A violation of this rule is now {new}. It was {old}."


def _topic_changes(rule: JudgedRule, section: SectionName, rules: Sequence[Rule]) -> Iterator[str]:
    for topic in rule.topics:
        successors = [
            (other.absolute, each)
            for other in rules
            if isinstance(other, JudgedRule)
            for each in other.topics
            if each.name == topic.name
        ]
        as_strict = [each for absolute, each in successors if absolute or not rule.absolute]
        if not successors:
            yield f"{LOOKS_AT[section].capitalize()} is no longer checked for {topic.words}."
        elif not as_strict:
            yield f"The topic “{topic.words}” is no longer under “never”, so a handoff can lift it."
        elif all(each.description.split() != topic.description.split() for each in as_strict):
            yield f"The judge's description of “{topic.words}” was reworded, so it may catch less."


def _rule_changes(rule: Rule, section: SectionName, was: Policy, now: Policy) -> Iterator[str]:
    # A window for outreach applies whichever section it is in.
    anywhere = isinstance(rule, BlockOutsideWindow) and rule.applies_to == "outreach"
    rules: Sequence[Any] = now.windows() if anywhere else now.rules(section)
    successors: list[Any] = [other for other in rules if type(other) is type(rule)]
    if isinstance(rule, RequireDisclaimer) and rule.on_missing == "append":
        # A flagged reply is sent unchanged, so only a rule that appends still ensures the disclaimer.
        successors = [
            other for other in successors if other.on_missing == "append" or not now.only_flags(other)
        ]
    if any(with_action(other, action_of(rule)).covers(rule) for other in successors):
        return
    old = was.rules(section)
    edited = [other.sentence(section) for other in rules if type(other) is type(rule) and other not in old]
    if edited:
        yield f"A rule may now allow more. It was: {rule.sentence(section)} Now: {' '.join(edited)}"
    else:
        yield f"A rule was removed: {rule.sentence(section)}"


def in_redaction(before: RedactionFile, after: RedactionFile) -> Iterator[str]:
    was, now = before.config, after.config
    if was is None:
        return
    if now is None:
        if after.path:  # If no file is named any more, the kind for zolva.yaml says so.
            yield "The redaction file has errors, so it could not be compared."
        return
    hidden = {*now.builtin, *now.custom, *now.never_store}
    if lost := [kind for kind in (*was.builtin, *was.custom, *was.never_store) if kind not in hidden]:
        yield f"Model providers will now see {kinds_in_words(lost)}."
    if lost := [kind for kind in was.never_store if kind not in now.never_store]:
        yield f"Transcripts will now keep {kinds_in_words(lost)}."
    for name, pattern in was.custom.items():
        if now.custom.get(name, pattern) != pattern:
            yield f"The pattern for “{name}” was changed, so it may hide less."
    newly_replaced = now.replaced() - was.replaced()
    if lost := [kind for kind in (*was.builtin, *was.never_store) if kind in newly_replaced]:
        kinds = kinds_in_words(lost)
        yield f"The bank's own pattern replaces the built-in one for {kinds}, so it may hide less."
    if lost := [name for name in was.recognisers if name not in now.recognisers]:
        yield f"Model providers will now see what {quoted_list(lost, 'and')} recognised."
    lost = [code for code in was.regions if code not in now.regions]
    if lost and "phone" in hidden:
        yield f"Local phone numbers of {listed(lost, 'and')} are no longer hidden without a context word."
