from itertools import permutations

import pytest

from agents_app.conversations.hooks import turn_hooks
from agents_app.desk import open_tickets
from agents_app.server.registry import Registry


@pytest.mark.parametrize("entries", list(permutations([("desk", 0), ("alerts", 100), ("replies", 100)])))
def test_entries_come_by_order_and_name_whichever_app_registers_first(entries):
    registry = Registry()
    for name, order in entries:
        registry.register(name, name.upper(), order=order)
    assert list(registry) == ["DESK", "ALERTS", "REPLIES"]


def test_registering_a_name_again_replaces_its_entry():
    registry = Registry()
    registry.register("desk", "old")
    registry.register("desk", "new")
    assert list(registry) == ["new"]


def test_the_desk_stores_a_turns_tickets_before_any_other_hook_runs():
    assert next(iter(turn_hooks)).on_commit is open_tickets.on_commit
