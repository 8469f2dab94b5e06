"""Maps each `provider:` name to the factory of its adapter."""

import inspect
from collections.abc import Callable

from agents_app.engine.bridge.types import BridgeError, LLMAdapter
from agents_app.engine.config.schema import ModelConfig

AdapterFactory = Callable[[ModelConfig], LLMAdapter] | Callable[[], LLMAdapter]


def _openai(config: ModelConfig) -> LLMAdapter:
    from agents_app.engine.bridge.openai_chat import ChatAdapter
    from agents_app.engine.bridge.openai_responses import ResponsesAdapter

    api = config.api or ("chat" if config.base_url else "responses")
    return ChatAdapter(config) if api == "chat" else ResponsesAdapter(config)


def _anthropic(config: ModelConfig) -> LLMAdapter:
    from agents_app.engine.bridge.anthropic import AnthropicAdapter

    return AnthropicAdapter(config)


# The built-in adapters are imported when first built, so that a command that calls no model starts faster.
_factories: dict[str, Callable[..., LLMAdapter]] = {"openai": _openai, "anthropic": _anthropic}


def register_adapter(name: str, factory: AdapterFactory) -> None:
    """Make `factory` build the adapter for `provider: name`, in place of any earlier factory.

    The factory, a function or a class, gets the `ModelConfig` if its first parameter is required or is
    named `config`. Otherwise it is called with no arguments.
    """
    if not isinstance(name, str) or not name.strip():
        raise ValueError("An adapter needs a provider name.")
    if not callable(factory):
        raise TypeError(
            f'Register "{name}" with a class or a function that makes the adapter, such as `lambda: adapter`.'
        )
    _factories[name] = factory


def known_providers() -> list[str]:
    return sorted(_factories)


def build_adapter(config: ModelConfig) -> LLMAdapter:
    """The adapter for a model whose `${ENV:...}` references are already resolved."""
    factory = _factories.get(config.provider)
    if factory is None:
        raise BridgeError(f'Unknown provider "{config.provider}". Known: {", ".join(known_providers())}.')
    adapter = factory(config) if _takes_config(factory) else factory()
    if not callable(getattr(adapter, "complete", None)):
        raise BridgeError(f'The adapter registered as "{config.provider}" has no `complete` method.')
    return adapter


def _takes_config(factory: Callable[..., LLMAdapter]) -> bool:
    first = next(iter(inspect.signature(factory).parameters.values()), None)
    if first is None or first.kind not in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD):
        return False
    return first.default is first.empty or first.name == "config"
