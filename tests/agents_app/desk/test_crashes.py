"""The real server, stopped the hard way and the gentle way."""

import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from benchmarks import crash, crash_actions
from benchmarks.crash_load import ENV, files, respond
from tests.support.bank import TOOLS, ran, write_files
from tests.support.loopback import Loopback
from tests.support.providers import MockProvider
from tests.support.server import Served, until

pytestmark = pytest.mark.timeout(900)

PATIENT = {"ZOLVA_LIMIT_TOOL_SECONDS": "600", "ZOLVA_LIMIT_TURN_SECONDS": "600"}


@pytest.fixture
def paying(tmp_path):
    """A server that is inside the payment tool, and stays there until the file `hold` is removed."""
    with MockProvider(respond=respond) as model, Loopback() as receiver, ThreadPoolExecutor() as pool:
        bank = write_files(tmp_path / "bank", {**files(model.base_url, receiver.url), "tools.py": TOOLS})
        (bank / "hold").touch()
        with (
            Served(bank, tmp_path / "data", {**ENV, **PATIENT}) as server,
            server.client(server.key("chat", "desk")) as client,
        ):
            server.bank, server.api, server.model, server.receiver = bank, client, model, receiver
            server.payment = pool.submit(say, client, "pay 500")
            until(lambda: ran(bank))
            yield server


def say(client, text):
    body = {"session_id": "s1", "text": text, "customer_ref": "c1"}
    return client.post("/api/v1/agents/support/messages", json=body).json()


def tickets(server):
    return server.api.get("/api/v1/tickets").json()["results"]


def test_sigkill_inside_a_payment_becomes_a_ticket_and_never_a_second_payment(paying):
    paying.stop(signal.SIGKILL)
    (paying.bank / "hold").unlink()
    paying.start()
    assert say(paying.api, "hello?")["status"] == "with_human"
    [ticket] = tickets(paying)
    assert (ticket["reason"], ticket["priority"]) == ("tool_outcome_unknown", "urgent")
    assert "pay" in ticket["trigger"] and "500" in ticket["trigger"]

    paying.api.post(f"/api/v1/tickets/{ticket['id']}/resolve", json={"resolution": "It went through"})
    assert say(paying.api, "did it work?")["status"] == "answered"
    assert (ran(paying.bank), paying.model.rejected) == (["pay c1 500"], [])
    assert paying.cli("audit", "verify").returncode == 0


def test_sigterm_refuses_new_messages_finishes_the_turn_and_empties_the_outbox(paying):
    paying.model.respond = lambda asked: ""  # The turn ends in a ticket, which the webhook must get.
    paying.process.send_signal(signal.SIGTERM)
    until(lambda: paying.api.get("/readyz").status_code == 503)
    assert say(paying.api, "pay 7")["status"] == 503
    (paying.bank / "hold").unlink()
    answer = paying.payment.result(60)
    assert paying.process.wait(60) == 0
    assert [request.json["id"] for request in paying.receiver.requests] == [answer["ticket_id"]]

    paying.start()
    assert [ticket["reason"] for ticket in tickets(paying)] == ["model_empty"]
    assert ran(paying.bank) == ["pay c1 500"]


def test_kills_at_random_moments_under_load_break_no_promise(tmp_path):
    counts, broken = crash.run(tmp_path, kills=3, customers=10, seed=1, seconds=300)
    assert broken == []
    assert counts["acknowledged messages"] and counts["tool runs"]
    assert counts["tools killed while running"]
    assert counts["confirmed calls"] >= 2


@pytest.mark.parametrize(("then", "silent"), [([], True), (["staff"], False), (["assistant"], False)])
def test_the_crash_checks_take_no_holding_notice_on_a_closed_ticket_for_a_reply(then, silent):
    said = [("user", "hello?"), ("assistant", crash.WITH_HUMAN), *((role, "Here") for role in then)]
    sessions = {"s": [{"role": role, "text": text, "turn_id": 2} for role, text in said]}
    closed = {"session_id": "s", "kind": "handover", "status": "resolved"}
    assert bool(list(crash._unattended(sessions, [closed]))) == silent
    assert not list(crash._unattended(sessions, [{**closed, "status": "open"}]))


def test_the_crash_checks_notice_each_kind_of_broken_promise():
    load = SimpleNamespace(acknowledged=[("app:s", "user", "gone")], replies=[], approved={"t9"})
    said = {"role": "user", "text": "pay 1", "turn_id": 1, "at": "2026-01-01T00:00:00Z"}
    sessions = {"app:s": [{**said, "role": "staff", "text": "hello"}, said, said]}
    calls = ["began pay 1 a", "ended pay 1 a", "began pay 1 b", "began refund 2 c", "ended refund 2 c"]
    found = "\n".join(
        [
            *crash._lost(load, sessions),
            *crash._unattended(sessions, []),
            *crash._tools(load, calls, []),
            *crash._undelivered([], sessions, [{"id": "t1", "closed_at": None}]),
        ]
    )
    for words in [
        "Acknowledged and lost",
        "Stored 2 times",
        "Neither a reply nor a ticket",
        "pay(1) ran 2 times",
        "refund(2) ran without approval",
        "call b is unknown",
        "approval of t9",
        "never got ticket.opened",
        "The channel got []",
    ]:
        assert words in found


def test_the_crash_checks_notice_a_call_that_is_unconfirmed_out_of_order_or_dropped():
    answers = [
        crash_actions.Answer("s1", "send", "1", is_yes=False, is_binding=True),
        crash_actions.Answer("s2", "dispute", "2", is_yes=True, is_binding=True),
        crash_actions.Answer("s3", "send", "3", is_yes=True, is_binding=True),
        crash_actions.Answer("s4", "send", "4", is_yes=True, is_binding=True),
    ]
    calls = ["began send 1 a", "began dispute 2 b", "ended dispute 2 b", "ended freeze 2 c"]
    tickets = [
        {"session_id": "s3", "reason": "interrupted"},
        {"session_id": "s4", "reason": "tool_outcome_unknown"},
    ]
    assert list(crash_actions.broken_promises(answers, calls, tickets)) == [
        "send(1) ran without a yes",
        "dispute(2) ran before the step that comes first",
        "send(3) was confirmed, but never ran and is not in doubt",
    ]
