import pytest

from agents_app.engine.tools.results import AWAITING_CUSTOMER, AWAITING_STAFF
from tests.support.policies import call, context, guarded, used

ELIGIBLE = {"field": "eligible", "equals": True, "same": ["id"]}


def checked(id, result=None, **more):
    return used("check", {"id": id}, {"eligible": True} if result is None else result, **more)


async def refusal(history, parameters=ELIGIBLE, args=None, agent="collections"):
    bus = guarded({"tools": [{"require_before": {"tool": "credit", "after": "check", **parameters}}]})
    so_far = context(*history, held_by=["collections"], customer_ref="c1")
    ruling = await bus.emit(call("credit", args or {"id": "T1"}, context=so_far, agent=agent))
    assert not ruling.errored
    return ruling.refusal and ruling.refusal.reason


@pytest.mark.parametrize(
    ("history", "fault"),
    [
        (checked("T1"), None),
        (checked("T1", kind="procedure_call"), None),
        ([*checked("T1"), *checked("T2", {"eligible": False})], None),
        ([*checked("T1", {"eligible": False}), *checked("T1")], None),
        ([*checked("T1", AWAITING_CUSTOMER), *checked("T1", kind="confirmed")], None),
        ([], "there is no recent one"),
        (checked("T2"), "there is no recent one"),
        (checked("t1"), "there is no recent one"),
        (checked("T1")[:1], "there is no recent one"),
        (used("other", {"id": "T1"}, {"eligible": True}), "there is no recent one"),
        ([*checked("T1"), *checked("T1", {"eligible": False})], "did not return true as eligible"),
        *[
            (checked("T1", {"eligible": each}), "did not return")
            for each in (1, "true", None, [], [True, False])
        ],
        ([*checked("T1"), *checked("T1", is_error=True)], "did not succeed"),
        (checked("T1", {"eligible": True, "error": "stale"}), "did not succeed"),
    ],
)
@pytest.mark.parametrize("agent", ["collections", "after-a-handoff"])
async def test_the_latest_call_for_the_same_payment_decides(history, fault, agent):
    reason = await refusal(history, agent=agent)
    assert reason is None if fault is None else fault in reason


async def test_with_no_test_of_its_result_the_earlier_call_must_have_run_and_succeeded():
    assert await refusal(checked("T2", "done"), {}) is None
    for result in (AWAITING_STAFF, AWAITING_CUSTOMER, False, {"status": "failed"}):
        assert await refusal(checked("T1", result), {})


async def test_a_rule_may_ask_for_the_whole_result_or_for_a_value_that_reads_as_a_failure():
    assert await refusal(checked("T1", False), {"equals": False}) is None
    assert await refusal(checked("T1", True), {"equals": False})
    assert (
        await refusal(checked("T1", {"status": "declined"}), {"field": "status", "equals": "declined"})
        is None
    )


async def test_numbers_are_the_same_by_value_and_lists_item_by_item():
    history = used("check", {"amount": 50, "ids": ["T1", "T2"]}, "fine")
    same = {"same": ["amount", "ids", "customer_id"]}
    args = {"amount": "50.00", "ids": ["T1", "T2"], "customer_id": "c1"}
    assert await refusal(history, same, args) is None
    for other in ({"amount": 500}, {"ids": ["T1", "T2", "T3"]}, {"customer_id": "c2"}):
        assert await refusal(history, same, args | other)


async def test_yes_and_no_match_true_and_false_as_they_do_in_a_procedure():
    for written, passes in ("yes", True), ("no", False):
        rule = {"field": "eligible", "equals": written}
        assert await refusal(checked("T1", {"eligible": passes}), rule) is None
        assert await refusal(checked("T1", {"eligible": not passes}), rule)
