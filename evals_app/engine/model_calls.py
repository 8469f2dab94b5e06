"""Chooses the models that grade conversations or play customers, and asks them a question."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agents_app.engine import bridge
from agents_app.engine.bridge import BridgeError, LLMAdapter, Message
from agents_app.engine.config import ConfigError, ModelConfig, resolve_env
from agents_app.engine.config.schema import request_tokens
from agents_app.engine.context_window.transcript import Transcript
from agents_app.engine.context_window.window import ContextWindow
from agents_app.engine.inputs import storable
from agents_app.engine.runtime import Judge, Runtime
from evals_app.engine.conversation import CaseError
from guardrails_app.engine.file_kinds import POLICIES

#: An adapter with the name of the model to ask it for. The persona's model has the same shape as a judge.
Model = Judge


def given_model(runtime: Runtime, adapter: LLMAdapter | None, name: str, role: str) -> Model | None:
    """The model for an adapter passed to a runner. Its name defaults to that of the workspace's judge."""
    if adapter is None:
        return None
    default_name = runtime.settings.judge.name if runtime.settings.judge else role
    return Model(adapter, name or default_name)


def build_model(config: ModelConfig, role: str) -> Model:
    try:
        resolved = resolve_env(config)
        return Model(bridge.build_adapter(resolved), resolved.name, request_tokens(config))
    except BridgeError as error:
        raise ConfigError(f"The {role}'s model, {config.name}, cannot be used: {error}") from None


def rules_judge(runtime: Runtime, agent: str) -> Model | None:
    """The judge that the assembly gave to the agent's rules."""
    guardrails = runtime.get(POLICIES).get(agent)
    judge = guardrails.judge if guardrails else None
    return Model(judge.adapter, judge.model, judge.request_tokens) if judge else None


def judge_for(runtime: Runtime, agent: str) -> Model:
    """The first that exists of: the app's `judge`, the policy's, the workspace's, the agent's own model."""
    if guardrails := runtime.get(POLICIES).get(agent):
        if judge := rules_judge(runtime, agent):
            return judge
        if guardrails.policy.judge is not None:
            return build_model(guardrails.policy.judge, "judge")
    # The agent's model is built anew from config, so an adapter passed to the app is never the judge.
    return runtime.judge or build_model(runtime.agents[agent].model, "judge")


async def ask(model: Model, role: str, system: str, question: str, seconds: float) -> str:
    """The model's answer. Raises `CaseError` when there is none."""
    with _as_case_error(role, seconds):
        return await _answer(model, role, system, question, seconds)


async def ask_about(
    transcript: Transcript, model: Model, system: str, question: Callable[[str], str], seconds: float
) -> str:
    """As `ask`, for a judge. `question` is given the transcript, with its tool results cut to fit."""

    async def send(text: str) -> str:
        return await _answer(model, "judge", system, question(text), seconds)

    with _as_case_error("judge", seconds):
        window = ContextWindow(model.model, model.request_tokens)
        return await transcript.ask(send, window, (system, question("")))


async def _answer(model: Model, role: str, system: str, question: str, seconds: float) -> str:
    async with asyncio.timeout(seconds):
        with bridge.deadline(seconds):
            answer = await model.adapter.complete(
                model=model.model, system=system, messages=[Message(role="user", content=question)], tools=[]
            )
    if text := storable(answer.text).strip():
        return text
    raise CaseError(f"The {role} gave an empty answer.")


@contextmanager
def _as_case_error(role: str, seconds: float) -> Iterator[None]:
    try:
        yield
    except CaseError:
        raise
    except BridgeError as error:
        raise CaseError(f"The call to the {role} failed: {error}") from None
    except TimeoutError:
        raise CaseError(f"The {role} gave no answer within {seconds:g} s.") from None
    except Exception as error:
        # Unlike a BridgeError's, this message may hold a key.
        raise CaseError(f"The call to the {role} failed with {type(error).__name__}.") from None
