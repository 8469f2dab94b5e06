"""What a workspace's policies and redaction file say, in a form in which two workspaces can be compared."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from agents_app.engine.config import ModelConfig, Problems, WorkspaceConfig
from guardrails_app.engine.policy import Policy, load_policy
from guardrails_app.engine.redaction import Redactor
from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.rules import RequireApproval

POLICIES_FOLDER = "policies"


@dataclass(frozen=True)
class AgentRules:
    #: The policy's file or, with no policy, the agent's.
    path: str
    #: None if a file has errors.
    policy: Policy | None
    #: The tools that the agent's own file holds for approval.
    confirmed: frozenset[str] = frozenset()
    judge: ModelConfig | None = None

    def effective(self) -> Policy:
        """The policy with the agent's own approvals as one more rule, and the judge that it will get."""
        policy = self.policy or Policy()
        own = (RequireApproval(tools=sorted(self.confirmed)),) if self.confirmed else ()
        return replace(
            policy, sections={**policy.sections, "tools": (*policy.rules("tools"), *own)}, judge=self.judge
        )


@dataclass(frozen=True)
class Rulebook:
    config: WorkspaceConfig
    #: Each policy that an agent names, by its path. None if it has errors.
    files: Mapping[str, Policy | None]

    @cached_property
    def agents(self) -> dict[str, AgentRules]:
        found = {}
        for name, document in self.config.documents.items():
            if (agent := self.config.agents.get(name)) is None:
                found[name] = AgentRules(document.file, None)
                continue
            policy = self.files[agent.guardrails] if agent.guardrails else Policy()
            judge = (policy and policy.judge) or self.config.settings.judge or agent.model
            path = agent.guardrails or document.file
            found[name] = AgentRules(path, policy, frozenset(agent.needs_approval), judge)
        return found

    def written_policies(self) -> dict[str, Policy]:
        """The policy of each agent that names a valid one, as its file has it."""
        named = {name: self.files.get(agent.guardrails or "") for name, agent in self.config.agents.items()}
        return {name: policy for name, policy in named.items() if policy is not None}

    def effective_policies(self) -> dict[str, Policy]:
        """Everything that holds for each agent. See `AgentRules.effective`."""
        return {name: rules.effective() for name, rules in self.agents.items()}

    def policy_at(self, path: str) -> Policy | None:
        """Any policy file, even one that no agent names. Empty if it is absent, and None if it has errors."""
        if path in self.files:
            return self.files[path]
        workspace = self.config.workspace
        return load_policy(workspace, path, Problems()) if path in workspace else Policy()


@dataclass(frozen=True)
class RedactionFile:
    #: Empty if zolva.yaml names no redaction file.
    path: str = ""
    #: None if there is no file, or if it has errors.
    redactor: Redactor | None = None

    @property
    def config(self) -> RedactionConfig | None:
        return self.redactor.config if self.redactor else None
