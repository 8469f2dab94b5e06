"""`RuntimeBuilder`: what a kind of file is given in order to add its part to a runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from agents_app.engine.bridge import BridgeError, LLMAdapter, build_adapter
from agents_app.engine.bus import Bus
from agents_app.engine.config import ConfigError, Document, ModelConfig, resolve_env
from agents_app.engine.config.env import resolve_name
from agents_app.engine.config.schema import request_tokens
from agents_app.engine.contact import ContactGate
from agents_app.engine.file_kinds.base import AnyKind, Built, FileKind
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.runtime import Judge
from agents_app.engine.tools import Tool, ToolRegistry


@dataclass(frozen=True)
class BuildOptions:
    """What the caller supplies in place of the files' own settings, and what it has no use for."""

    #: Answers for every agent.
    adapter: LLMAdapter | None = None
    #: Judges for every policy.
    judge: LLMAdapter | None = None
    judge_model: str = ""
    backends: bool = True
    channels: bool = True


class RuntimeBuilder:
    """Each kind is built once, when it is first asked for. Report errors to `problems`."""

    def __init__(self, loaded: LoadedWorkspace, options: BuildOptions) -> None:
        self.config = loaded.config
        self.problems = loaded.problems
        self.options = options
        self.registry = loaded.registry
        #: Becomes `Runtime.contact_gate`. The policies set it.
        self.contact_gate: ContactGate | None = None
        self.hooks: list[Callable[[Bus], object]] = []
        self.built: dict[AnyKind, Any] = {}
        self._loaded = loaded

    def get(self, kind: FileKind[Any, Built]) -> Built:
        if kind not in self.built:
            self.built[kind] = kind.build(self._loaded.get(kind), self)
        return cast(Built, self.built[kind])

    def add_hook(self, attach: Callable[[Bus], object]) -> None:
        """`attach` is called with the runtime's bus, once every kind has been built without an error."""
        self.hooks.append(attach)

    def add_tool(self, tool: Tool) -> None:
        """Add a tool, or replace the one that `load` declared without its secrets. A bank's own tool wins."""
        if tool.name not in self.registry or tool.name in self._loaded.added_tools:
            self.registry = ToolRegistry({**self.registry, tool.name: tool})

    def adapter(self, model: ModelConfig, document: Document | None, key: str) -> LLMAdapter | None:
        """The adapter for the model under `key`. None means that the reason is now in `problems`."""
        try:
            return build_adapter(resolve_env(model, within=document))
        except ConfigError as error:
            self.problems.extend(error.problems)
        except BridgeError as error:
            line = document.line((key,)) if document else None
            self.problems.add(document.file if document else "", line, str(error))
        return None

    def judge(self, model: ModelConfig, document: Document | None, key: str, name: str = "") -> Judge | None:
        """As `adapter`, for a model that judges. `name` replaces the model's own."""
        adapter = self.adapter(model, document, key)
        if adapter is None:
            return None
        return Judge(adapter, name or resolve_name(model.name), request_tokens(model))
