"""Write or register a model adapter."""

from agents_app.engine.bridge import (
    BridgeError,
    ContextOverflow,
    LLMAdapter,
    LLMResponse,
    Message,
    ToolCall,
    ToolSpec,
    Usage,
    register_adapter,
)
from agents_app.engine.config.schema import ModelConfig

__all__ = [
    "BridgeError",
    "ContextOverflow",
    "LLMAdapter",
    "LLMResponse",
    "Message",
    "ModelConfig",
    "ToolCall",
    "ToolSpec",
    "Usage",
    "register_adapter",
]
