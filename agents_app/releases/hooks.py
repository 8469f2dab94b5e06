"""The extension point through which the conversations app tells Review whom a change affects."""

from collections.abc import Callable

from agents_app.server.registry import Registry

#: Each is given an agent's name, and returns how many open conversations it knows that agent to have.
#: They are called when the page of a change or a rollback that removes the agent is shown.
conversation_counters: Registry[Callable[[str], int]] = Registry()
