"""Calls to model providers: the `LLMAdapter` protocol, and an adapter for each provider's API."""

from agents_app.engine.bridge.deadlines import deadline
from agents_app.engine.bridge.fake import FakeAdapter
from agents_app.engine.bridge.registry import build_adapter, known_providers, register_adapter
from agents_app.engine.bridge.types import (
    BridgeError,
    ContextOverflow,
    LLMAdapter,
    LLMResponse,
    Message,
    ToolCall,
    ToolSpec,
    Usage,
)

__all__ = [
    "BridgeError",
    "ContextOverflow",
    "FakeAdapter",
    "LLMAdapter",
    "LLMResponse",
    "Message",
    "ToolCall",
    "ToolSpec",
    "Usage",
    "build_adapter",
    "deadline",
    "known_providers",
    "register_adapter",
]
