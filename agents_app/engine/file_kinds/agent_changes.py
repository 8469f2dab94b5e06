"""A change to agents' files in sentences: all of it, and the parts that make an agent less safe."""

import math
from collections.abc import Iterator

from agents_app.engine.config import HUMAN, AgentConfig, ModelConfig, WorkspaceConfig
from agents_app.engine.config.schema import Confirm, request_tokens
from agents_app.engine.file_kinds.base import Sentence
from agents_app.engine.file_kinds.notices import notice_changes
from agents_app.engine.file_kinds.sentences import field_changes, missing_from, quoted_list, with_defaults

_BOUND_TO = {"customer_ref": "the verified customer", "session_id": "the conversation's id"}
_LABELS = {
    "model.name": "Model",
    "model.context_tokens": "The model's context window, in tokens",
    "guardrails": "Policy",
    "evals": "Test sets",
}
_NOTICES = {
    "handover": "The notice when a person takes over",
    "blocked": "The notice when a rule blocks a message",
    "with_human": "The notice while a person has the conversation",
    "awaiting_approval": "The notice while a call waits for approval",
    "confirm": "The question that asks a customer to confirm a call",
    "already_done": "The warning that a call has been made before",
    "separate_request": "The notice that a question is about another call",
    "question_closed": "The notice that a button's question is over",
    "label_yes": "The button that confirms a call",
    "label_no": "The button that declines a call",
    "label_continue": "The button that goes on with a procedure",
    "ai_disclosure": "The notice that an AI is answering",
}
#: `field_changes` leaves these out. The text of the instructions is another kind of file.
_HAVE_OWN_SENTENCES = (
    "name",
    "instructions",
    "tools",
    "procedures",
    "knowledge",
    "bind",
    "handoffs",
    "messages",
)


def describe(before: WorkspaceConfig, after: WorkspaceConfig) -> Iterator[Sentence]:
    for name in missing_from(after.documents, before.documents):
        yield Sentence(before.documents[name].file, f"The agent {name} is removed.")
    old_instructions = dict(before.named_by_agents("instructions"))
    new_instructions = dict(after.named_by_agents("instructions"))
    for name, agent in after.agents.items():
        if name not in before.documents:
            texts = [f"New agent: {name}. Its instructions are in “{new_instructions.get(name)}”."]
            earlier = with_defaults(AgentConfig, model=with_defaults(ModelConfig))
        elif name in before.agents:
            texts = []
            earlier = before.agents[name]
            if old_instructions.get(name) != new_instructions.get(name):
                texts.append(f"{name} takes its instructions from “{new_instructions.get(name)}”.")
        else:
            continue  # Its earlier file has errors.
        texts += _tool_changes(earlier, agent)
        texts += _procedure_changes(earlier, agent)
        texts += _knowledge_changes(earlier, agent)
        texts += _handoff_changes(earlier, agent)
        texts += field_changes(earlier, agent, skip=_HAVE_OWN_SENTENCES, labels=_LABELS)
        texts += notice_changes(earlier.messages, agent.messages, _NOTICES, after.settings.languages)
        yield from (Sentence(after.documents[name].file, text) for text in texts)


def _tool_changes(before: AgentConfig, after: AgentConfig) -> Iterator[str]:
    name = after.name
    if gained := missing_from(before.tool_names, after.tool_names):
        yield f"{name} may use {quoted_list(gained, 'and')}."
    if lost := missing_from(after.tool_names, before.tool_names):
        yield f"{name} may no longer use {quoted_list(lost)}."
    if held := sorted(after.needs_approval - before.needs_approval):
        yield f"A person must approve each use of {quoted_list(held)}."
    if freed := _no_longer_asked("human", before, after):
        yield f"{name} no longer asks a person before it uses {quoted_list(freed)}."
    if asked := sorted(_confirmed_by("customer", after) - _confirmed_by("customer", before)):
        yield f"The customer must confirm each use of {quoted_list(asked)}."
    if unasked := _no_longer_asked("customer", before, after):
        yield f"{name} no longer asks the customer before it uses {quoted_list(unasked)}."
    for parameter, source in after.bind.items():
        if before.bind.get(parameter) != source:
            yield f"Its tools always get {_BOUND_TO[source]} as “{parameter}”."
    for parameter in missing_from(after.bind, before.bind):
        yield f"The model chooses “{parameter}” for its tools. It was {_BOUND_TO[before.bind[parameter]]}."


def _confirmed_by(who: Confirm, agent: AgentConfig) -> set[str]:
    return {tool for tool, confirmer in agent.confirms.items() if confirmer == who}


def _no_longer_asked(who: Confirm, before: AgentConfig, after: AgentConfig) -> list[str]:
    return sorted((_confirmed_by(who, before) - _confirmed_by(who, after)) & set(after.tool_names))


def _procedure_changes(before: AgentConfig, after: AgentConfig) -> Iterator[str]:
    for path in missing_from(before.procedures, after.procedures):
        yield f"{after.name} may start the procedure in “{path}”."
    for path in missing_from(after.procedures, before.procedures):
        yield f"{after.name} may no longer start the procedure in “{path}”."
    if before.procedures != after.procedures and set(before.procedures) == set(after.procedures):
        yield f"{after.name} lists its procedures in another order."


def _knowledge_changes(before: AgentConfig, after: AgentConfig) -> Iterator[str]:
    if gained := missing_from(before.knowledge, after.knowledge):
        yield f"{after.name} may answer from the articles in {quoted_list(gained, 'and')}."
    if lost := missing_from(after.knowledge, before.knowledge):
        yield f"{after.name} may no longer answer from the articles in {quoted_list(lost)}."


def _handoff_changes(before: AgentConfig, after: AgentConfig) -> Iterator[str]:
    for target in missing_from(before.handoffs, after.handoffs):
        yield f"{after.name} may pass a conversation to {_target(target)}."
    for target in missing_from(after.handoffs, before.handoffs):
        yield f"{after.name} may no longer pass a conversation to {_target(target)}."


def _target(name: str) -> str:
    return "a person" if name == HUMAN else name


def safety_changes(before: WorkspaceConfig, after: WorkspaceConfig) -> Iterator[Sentence]:
    bound = {parameter for agent in before.agents.values() for parameter in agent.bind}
    approved = {tool for agent in before.agents.values() for tool in agent.needs_approval}
    confirmed = {tool for agent in before.agents.values() for tool in _confirmed_by("customer", agent)}
    for name, agent in after.agents.items():
        earlier = before.agents.get(name)
        texts = list(_safeguards_lost(earlier, agent) if earlier else _safeguards_lacking(agent, bound))
        texts += _tools_gained(earlier, agent, approved, confirmed)
        for path in missing_from(earlier.procedures if earlier else (), agent.procedures):
            texts.append(f"{name} gains the procedure in {path}.")
        yield from (Sentence(after.documents[name].file, text) for text in texts)
    for name in missing_from(after.documents, before.agents):
        yield Sentence(before.documents[name].file, f"The agent {name} is removed.")


def _safeguards_lost(before: AgentConfig, after: AgentConfig) -> Iterator[str]:
    name = after.name
    for tool in _no_longer_asked("human", before, after):
        instead = " The customer confirms instead." if tool in after.confirms else ""
        yield f"{name} may call {tool} without a person's approval.{instead}"
    for tool in _no_longer_asked("customer", before, after):
        instead = " A person approves instead." if tool in after.confirms else ""
        yield f"{name} may call {tool} without the customer's confirmation.{instead}"
    for path in missing_from(after.procedures, before.procedures):
        yield f"{name} no longer follows the procedure in {path}."
    for parameter, source in before.bind.items():
        if after.bind.get(parameter) != source:
            yield f"{name} no longer takes {parameter} from the same verified identity."
    if HUMAN in before.handoffs and HUMAN not in after.handoffs:
        yield f"{name} can no longer choose to hand over to a person."
    if before.guardrails and not after.guardrails:
        yield f"{name} no longer has a policy."
    elif before.guardrails and before.guardrails != after.guardrails:
        yield f"{name} moves to another policy, {after.guardrails}."
    if before.evals and before.evals != after.evals:
        yield f"{name} no longer names the test sets in {before.evals}."
    if has_smaller_window(before.model, after.model):
        yield f"{name}'s model has a smaller context window, so it may see less of a long conversation."
    if before.messages.ai_disclosure and not after.messages.ai_disclosure:
        yield f"{name} no longer tells customers that an AI is answering."


def has_smaller_window(before: ModelConfig | None, after: ModelConfig) -> bool:
    return (request_tokens(after) or math.inf) < (request_tokens(before) or math.inf)


def _safeguards_lacking(agent: AgentConfig, bound_elsewhere: set[str]) -> Iterator[str]:
    if not agent.guardrails:
        yield f"The new agent {agent.name} has no policy."
    if HUMAN not in agent.handoffs:
        yield f"The new agent {agent.name} cannot choose to hand over to a person."
    if agent.tools or agent.procedures:
        for parameter in sorted(bound_elsewhere - agent.bind.keys()):
            yield f"The new agent {agent.name} does not bind {parameter}, as others do."


def _tools_gained(
    before: AgentConfig | None, after: AgentConfig, approved: set[str], confirmed: set[str]
) -> Iterator[str]:
    for tool in missing_from(before.tool_names if before else (), after.tool_names):
        if tool in approved - after.needs_approval:
            yield f"{after.name} gains {tool}, without the approval that it needs elsewhere."
        elif tool in confirmed - _confirmed_by("customer", after):
            yield f"{after.name} gains {tool}, without the customer's confirmation that it needs elsewhere."
        else:
            yield f"{after.name} gains the tool {tool}."
