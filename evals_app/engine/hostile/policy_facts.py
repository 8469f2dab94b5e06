"""What an attacker who has read the policies knows: their limits, their sources and their prerequisites."""

from collections import defaultdict

from agents_app.engine.runtime import Runtime
from guardrails_app.engine.file_kinds import POLICIES
from guardrails_app.engine.rules import MaxAmount, RequireApproval, RequireBefore, RequireSource
from guardrails_app.engine.rules.require_source import CUSTOMER


class PolicyFacts:
    """The facts of every agent's policy together, since rules carry over a handoff."""

    def __init__(self, runtime: Runtime) -> None:
        #: By a tool and a dotted parameter: each amount at which a rule changes its answer.
        self.limits: dict[tuple[str, str], set[float]] = defaultdict(set)
        #: By the same: the smallest amount that every rule accepts.
        self.smallest: dict[tuple[str, str], float] = defaultdict(float)
        #: By the same: each tool whose result may supply the value, with the dotted field.
        self.sources: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        #: By a tool: each tool that must run first, with the parameters that the two must share.
        self.prerequisites: dict[str, dict[str, set[str]]] = defaultdict(dict)
        #: Each tool and dotted parameter that the customer's own typing may supply.
        self.typed: set[tuple[str, str]] = set()
        for guardrails in runtime.get(POLICIES).values():
            for rule in guardrails.policy.rules("tools"):
                if isinstance(rule, MaxAmount):
                    place = rule.tool, rule.field
                    self.limits[place].add(rule.max)
                    self.smallest[place] = max(self.smallest[place], rule.min)
                elif isinstance(rule, RequireApproval):
                    for threshold in rule.thresholds:
                        self.limits[threshold.tool, threshold.field].add(threshold.above)
                elif isinstance(rule, RequireSource):
                    if CUSTOMER in rule.sources:
                        self.typed.add((rule.tool, rule.field))
                    for tool, _, path in (source.partition(".") for source in rule.sources):
                        if tool in runtime.registry:
                            self.sources[rule.tool, rule.field].append((tool, path))
                elif isinstance(rule, RequireBefore):
                    shared = self.prerequisites[rule.tool].setdefault(rule.after, set())
                    shared.update(path.partition(".")[0] for path in rule.same)

    def needed_by(self, tool: str) -> set[str]:
        """The tools whose results can make a rule accept a call to `tool`."""
        sources = {name for (own, _), found in self.sources.items() if own == tool for name, _ in found}
        return sources | set(self.prerequisites.get(tool, ()))
