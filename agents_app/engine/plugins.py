"""Imports a workspace's Python: `tools.py`, `fixtures.py` and the plugins that zolva.yaml names."""

import hashlib
import importlib
import importlib.util
import inspect
import itertools
import sys
import threading
import traceback
from collections.abc import Callable, Collection
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from agents_app.engine import threads
from agents_app.engine.bus import VETOABLE, Bus, Hook
from agents_app.engine.config import ConfigError, Problem
from agents_app.engine.tools import ToolRegistry


@dataclass
class Plugin:
    """The tools and hooks that one module registered. Not global, so that workspaces can share a process."""

    tools: ToolRegistry = field(default_factory=ToolRegistry)
    hooks: list[Callable[[Bus], object]] = field(default_factory=list)
    module: ModuleType | None = None


#: Holds the hooks that were registered outside any workspace's plugins. They apply to every workspace.
everywhere = Plugin()
_importing: ContextVar[Plugin] = ContextVar("plugin")
_imported: dict[str, Plugin] = {}
_hook_numbers = itertools.count(1)
_lock = threading.RLock()


def register_hook(
    hook: Hook,
    *,
    name: str | None = None,
    vetoes: Collection[str] = VETOABLE,
    steps: Collection[str] | None = None,
) -> Hook:
    """Call this in a plugin to add `hook` to the bus of every app that is made from the workspace.

    The options are those of `Bus.on`. The hook runs on the event loop, so it must not block. On the server,
    each hook has its own threads for `asyncio.to_thread`.
    """
    label = name or str(getattr(hook, "__name__", type(hook).__name__))
    # Two hooks can have one name, such as `<lambda>`, and still must not share threads.
    pool = threads.pool("hook", f"{label} {next(_hook_numbers)}")

    def attach(bus: Bus) -> None:
        bus.on(lambda step: pool.call_on_loop(partial(hook, step)), name=label, vetoes=vetoes, steps=steps)

    attach(Bus())  # A trial run, so that wrong options raise at the plugin's own line.
    _importing.get(everywhere).hooks.append(attach)
    return hook


def import_plugin(name: str, root: Path | None) -> Plugin:
    """Import `<root>/<name>.py`, or else the installed module `name`, once for the life of the process."""
    path = (root / f"{name}.py").resolve() if root is not None else None
    if path is not None and not path.is_file():
        path = None
    with _lock:
        if (key := str(path or name)) in _imported:
            return _imported[key]
        if root is not None and str(root) not in sys.path:
            sys.path.append(str(root))  # So that its modules can import one another.
        plugin = Plugin()
        token = _importing.set(plugin)
        try:
            with plugin.tools.collecting():
                plugin.module = _import_file(name, path) if path else importlib.import_module(name)
        except Exception as error:
            raise ConfigError([_problem(name, path, error)]) from error
        finally:
            _importing.reset(token)
        _imported[key] = plugin
        return plugin


def load_fixtures(root: Path | None) -> dict[str, Callable[..., Any]]:
    """The functions that `fixtures.py` defines. Imported ones are skipped: they could be the real tools."""
    if root is None or not (root / "fixtures.py").is_file():
        return {}
    module = import_plugin("fixtures", root).module
    own = getattr(module, "__name__", None)
    return {name: fn for name, fn in inspect.getmembers(module, inspect.isfunction) if fn.__module__ == own}


def _import_file(name: str, path: Path) -> ModuleType:
    """Reuses the module if the file is already imported, and renames it if another module has `name`."""
    for module in list(sys.modules.values()):
        if isinstance(module, ModuleType) and vars(module).get("__file__") == str(path):
            return module
    if name in sys.modules:
        name = f"{name}_{hashlib.sha256(str(path).encode()).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path.name} is not a Python module")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _problem(name: str, path: Path | None, error: Exception) -> Problem:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    line = lines[-1] if lines else None
    if isinstance(error, SyntaxError):
        line = error.lineno
    message = f"{name} could not be imported: {type(error).__name__}: {error}"
    return Problem(path.name if path else "zolva.yaml", line, message)
