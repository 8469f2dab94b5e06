"""The kinds for policies and for the redaction file."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agents_app.engine.config import Document, KeyPath, Problems, WorkspaceConfig, is_config
from agents_app.engine.file_kinds import (
    Claim,
    Connection,
    FileKind,
    Layout,
    LoadedWorkspace,
    RuntimeBuilder,
    Sentence,
    find_connections,
)
from agents_app.engine.file_kinds.settings import SETTINGS
from agents_app.engine.knowledge.file_kind import ARTICLES
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.runtime import Judge
from guardrails_app.engine import descriptions, safety_changes
from guardrails_app.engine.ask_for_person import AskForPerson, warn_of_missing_languages
from guardrails_app.engine.conflicts import warn_of_conflicts
from guardrails_app.engine.contact_counter import (
    ContactCounter,
    ContactMover,
    any_cap_counts_replies,
    shared_ledger,
)
from guardrails_app.engine.grounding import prepare_grounding
from guardrails_app.engine.guardrails import Guardrails
from guardrails_app.engine.knowledge.hook import CitationChecks
from guardrails_app.engine.outreach import OutreachGate
from guardrails_app.engine.policy import Policy, load_policy, policy_json_schema
from guardrails_app.engine.redaction import Redactor
from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.rule import SECTIONS, registered_rules
from guardrails_app.engine.rulebook import POLICIES_FOLDER, RedactionFile, Rulebook
from guardrails_app.engine.rules import RequireDone, RequireGrounded

#: The usual path of the redaction file, without its extension.
REDACTION_STEM = f"{POLICIES_FOLDER}/redaction"
_FIRST_POLICY = (
    "post:\n  - never: [threats, third_party_disclosure]\non_violation: { action: block_and_escalate }\n"
)


def has_possessive_quantifier_bug() -> bool:
    """CPython's issue 106052. The behaviour is tested, since a distribution may have backported the fix."""
    return re.fullmatch("(?:ab?c)*+", "a") is not None


def _is_usual_redaction_path(path: str) -> bool:
    return posixpath.splitext(path)[0].lower() == REDACTION_STEM


class PolicyKind(FileKind[Rulebook, Mapping[str, Guardrails]]):
    """Builds the `Guardrails` of each agent that has a policy."""

    name = "policy"
    label = "Policy"
    layout = Layout(folders=(POLICIES_FOLDER,), path_keys=("guardrails",), opt_in=False)
    in_evidence_packs = True
    can_be_added = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        for agent, path in config.named_by_agents("guardrails"):
            if is_config(path):
                yield Claim(path, agent)
        for path in config.workspace.config_files(POLICIES_FOLDER):
            if not _is_usual_redaction_path(path):
                yield Claim(path, is_read=False)

    def load(self, loaded: LoadedWorkspace) -> Rulebook:
        files = {
            path: load_policy(
                loaded.workspace,
                path,
                loaded.problems,
                tools=loaded.tools,
                registry=loaded.registry,
                providers=loaded.providers,
                languages=loaded.config.settings.languages,
            )
            for path in sorted(loaded.config.policy_files)
        }
        if document := loaded.config.settings_document:
            warn_of_missing_languages(loaded.config.settings, document)
        warn_of_conflicts(loaded, files)
        return Rulebook(loaded.config, files)

    def json_schema(self) -> dict[str, Any]:
        return policy_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        def is_free_text(path: KeyPath) -> bool:
            # The keys of the built-in `require_done` name tools, such as reset_password.
            names_tools = len(path) > 2 and registered_rules().get(str(path[2])) is RequireDone
            return path[0] in SECTIONS and ("reasons" in path or names_tools)

        return find_connections(document, is_free_text=is_free_text, any_url=False)

    def safety_changes(self, before: Rulebook, after: Rulebook) -> Iterable[Sentence]:
        return safety_changes.in_policies(before, after)

    def describe(self, before: Rulebook, after: Rulebook) -> Iterator[Sentence]:
        for path in {claim.path: None for book in (before, after) for claim in self.claims(book.config)}:
            old, new = before.policy_at(path), after.policy_at(path)
            if old is not None and new is not None:
                yield from (Sentence(path, text) for text in descriptions.of_policy(old, new))

    def build(self, spec: Rulebook, builder: RuntimeBuilder) -> Mapping[str, Guardrails]:
        config, policies = spec.config, spec.written_policies()
        judges = {agent: _judge(agent, policy, builder) for agent, policy in policies.items()}
        if builder.problems:
            return {}
        knowledge = builder.get(ARTICLES)
        rules = (rule for policy in policies.values() for _, rule in policy.entries())
        if knowledge or any(isinstance(rule, RequireGrounded) for rule in rules):
            procedures = builder.get(PROCEDURES)
            prepare_grounding(
                config.settings.languages,
                [
                    (each.instructions, [procedures[path] for path in each.procedures])
                    for each in config.agents.values()
                ],
            )
        handover = config.settings.handover
        builder.add_hook(AskForPerson(handover.phrases, handover.extra_phrases).attach)
        builder.add_hook(CitationChecks(knowledge, policies).attach)
        ledger = shared_ledger(policies.values(), config.workspace.root)
        counts_replies = any_cap_counts_replies(policies.values())
        guardrails = {}
        for agent, policy in policies.items():
            judge = judges[agent]
            guardrails[agent] = Guardrails(
                policy,
                agent=agent,
                judge=judge.adapter if judge else None,
                judge_model=judge.model if judge else "",
                judge_tokens=judge.request_tokens if judge else None,
                root=config.workspace.root,
                ledger=ledger,
                always_count=counts_replies,
            )
            builder.add_hook(guardrails[agent].attach)
        without_policy = config.agents.keys() - guardrails.keys()
        if counts_replies and without_policy:
            builder.add_hook(ContactCounter(without_policy, ledger).attach)
        if counts_replies:
            builder.add_hook(ContactMover([ledger, *(each.ledger for each in guardrails.values())]).attach)
        builder.contact_gate = OutreachGate(guardrails, ledger)
        return guardrails

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        return {f"{POLICIES_FOLDER}/{name}.yaml": _FIRST_POLICY}


def _judge(agent: str, policy: Policy, builder: RuntimeBuilder) -> Judge | None:
    """The first of: the caller's judge, the policy's, the one in zolva.yaml, the agent's own model."""
    config = builder.config
    if builder.options.judge is not None:
        return builder.get(SETTINGS).judge
    if not policy.needs_judge:
        return None
    if policy.judge is not None:
        return builder.judge(policy.judge, config.workspace.document(policy.path, Problems()), "judge")
    if config.settings.judge is not None:
        return builder.get(SETTINGS).judge
    builder.problems.warn(policy.path, None, f"No judge is set, so {agent}'s own model judges its replies.")
    # Built again from the file, so that an adapter given by the caller never acts as the judge too.
    return builder.judge(config.agents[agent].model, config.documents[agent], "model")


class RedactionKind(FileKind[RedactionFile, Redactor | None]):
    """Builds the redactor, if zolva.yaml names a redaction file."""

    name = "redaction"
    label = "Redaction"
    layout = Layout(path_keys=("redaction",), opt_in=False)
    in_evidence_packs = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        if config.settings.redaction:
            yield Claim(config.settings.redaction)
        for path in config.workspace.variants(REDACTION_STEM):
            yield Claim(path, is_read=False)

    def load(self, loaded: LoadedWorkspace) -> RedactionFile:
        if not (path := loaded.config.settings.redaction):
            return RedactionFile()
        if has_possessive_quantifier_bug():
            message = "A bug in this Python leaves some phone numbers unmasked. Use Python 3.11.5 or newer."
            loaded.problems.warn(path, None, message)
        return RedactionFile(path, Redactor.load(loaded.workspace, path, loaded.problems))

    def json_schema(self) -> dict[str, Any]:
        return RedactionConfig.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        return find_connections(document, is_free_text=lambda path: path[0] == "custom", any_url=False)

    def safety_changes(self, before: RedactionFile, after: RedactionFile) -> Iterable[Sentence]:
        return (Sentence(after.path, text) for text in safety_changes.in_redaction(before, after))

    def describe(self, before: RedactionFile, after: RedactionFile) -> Iterable[Sentence]:
        if after.config is None:
            return ()
        return (Sentence(after.path, text) for text in descriptions.of_redaction(before.config, after.config))

    def build(self, spec: RedactionFile, builder: RuntimeBuilder) -> Redactor | None:
        return spec.redactor


POLICIES = PolicyKind()
REDACTION = RedactionKind()
