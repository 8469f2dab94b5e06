"""The results that a test gives its tools, in place of those of fixtures.py."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from agents_app.engine.tools import Tool, ToolContext, ToolRegistry
from agents_app.engine.tools.fixture import FixtureTool
from evals_app.engine.schema import CustomerSetup, Identification


class _FixedResult(FixtureTool):
    """Returns the same result whatever its arguments are."""

    def __init__(self, real: Tool, result: Any, identification: Identification | None) -> None:
        super().__init__(real, None)
        self._result, self._identification = result, identification

    def prepare_call(self, args: Mapping[str, Any], context: ToolContext) -> Callable[[], Any]:
        return partial(self._answer, context)

    def _answer(self, context: ToolContext) -> Any:
        if (who := self._identification) and who.customer_ref:
            context.identify(who.customer_ref, level=who.level)
        elif who:
            context.identity_failed()
        return deepcopy(self._result)


def with_case_fixtures(registry: ToolRegistry, setup: CustomerSetup) -> ToolRegistry:
    """A registry for one conversation, so that tests which run at the same time cannot affect each other."""
    if not setup.fixtures:
        return registry
    fixed = {
        name: _FixedResult(registry[name], result, (setup.identifies or {}).get(name))
        for name, result in setup.fixtures.items()
    }
    return ToolRegistry({**registry, **fixed})
