"""A bank's code that hangs, and data that is large, hold up only the conversations that need them."""

import asyncio
import threading
from dataclasses import dataclass
from functools import partial

import pytest

from agents_app.engine import threads
from agents_app.engine.masking import NoRedaction
from agents_app.engine.offload import LARGE, SMALL, offload
from agents_app.engine.plugins import import_plugin
from tests.support.bank import bank_files, calls, ran, says, write_files
from tests.support.server import eventually
from zolva import AgentApp, ToolRegistry, Verdict
from zolva.bridge.fake import FakeAdapter
from zolva.handover import HandoverRef


class Caller:
    """Calls the tool that the customer names, and then says so."""

    async def complete(self, *, model, system, messages, tools=()):
        name = messages[-1].content
        if name not in [tool.name for tool in tools]:
            return says("Done.")
        return calls(name) if name == "get_dues" else calls(name, amount=50)


@pytest.fixture
def unblock():
    yield (event := threading.Event())
    event.set()


@pytest.fixture
def bank(tmp_path):
    def make(*tools, **options):
        def get_dues(customer_id: str) -> int:
            return 4200

        def pay(customer_id: str, amount: int) -> str:
            return "paid"

        def refund(customer_id: str, amount: int) -> str:
            return "refunded"

        registry, given = ToolRegistry(), {function.__name__: function for function in tools}
        for usual in (get_dues, pay, refund):
            registry.register(given.get(usual.__name__, usual))
        folder = write_files(tmp_path, bank_files(files={"tools.py": ""}))
        return AgentApp.from_config(folder, adapter=Caller(), registry=registry, **options).rehearsal()

    return make


def ask(app, text, session_id="s1", agent="support"):
    return app.respond(agent, session_id, text, customer_ref="c1")


def holds(condition):
    async def probe():
        return condition()

    return eventually(probe)


async def test_a_healthy_tool_runs_while_every_thread_of_another_hangs(bank, unblock):
    started = []

    def pay(customer_id: str, amount: int) -> str:
        started.append(amount)
        unblock.wait()
        return "paid"

    app = bank(pay)
    hung = asyncio.gather(*(ask(app, "pay", f"p{number}") for number in range(70)))
    await holds(lambda: len(started) == 64)
    assert (await ask(app, "get_dues", agent="hardship")).status == "answered"
    assert len(started) == 64
    unblock.set()
    assert [result.status for result in await hung] == ["answered"] * 70


async def test_a_call_that_gets_no_thread_says_that_it_never_started_and_keeps_its_approval(
    bank, unblock, monkeypatch
):
    started = []

    def refund(customer_id: str, amount: int) -> str:
        started.append(amount)
        unblock.wait()
        return "refunded"

    monkeypatch.setenv("ZOLVA_LIMIT_TOOL_THREADS", "1")
    app = bank(refund)
    app.runtime.registry["refund"].timeout = 0.2
    first, second = [(await ask(app, "refund", session)).ticket_id for session in ("s1", "s2")]
    await app.approve("s1", first, actor="amy")
    assert threads.stuck()["tool", "refund"] == 1
    await app.approve("s2", second, actor="amy")

    hung, waited = app.tickets[-2:]
    assert (hung.reason, waited.reason) == ("tool_outcome_unknown", "tool_error")
    assert "was not started" in waited.trigger and "ZOLVA_LIMIT_TOOL_THREADS" in waited.trigger
    assert await app.pending_approvals("s1") == []
    assert [pending.id for pending in await app.pending_approvals("s2")] == [second]

    unblock.set()
    await holds(lambda: not threads.stuck()["tool", "refund"])
    assert len(started) == 1
    app.runtime.registry["refund"].timeout = None
    await app.resume("support", "s2", "The tool has a thread again")
    assert (await app.approve("s2", second, actor="amy")).status == "answered"
    assert len(started) == 2 and await app.pending_approvals("s2") == []


@pytest.mark.parametrize(("fault", "kept"), [("raises", True), ("refuses", False)])
async def test_an_approval_outlasts_a_check_that_broke_but_not_one_that_refused(bank, fault, kept):
    def check(step):
        if step.data["approved"] and fault == "raises":
            raise OSError
        return Verdict(allow=not step.data["approved"])

    app = bank()
    app.bus.on(check, steps=["tool_call"])
    approval = (await ask(app, "refund")).ticket_id
    assert (await app.approve("s1", approval, actor="amy")).status == "escalated"
    assert bool(await app.pending_approvals("s1")) == kept


async def test_a_backend_hears_of_an_approval_only_once_its_call_has_started(tmp_path):
    class Backend:
        async def escalate(self, ticket):
            return HandoverRef(id=ticket.id)

        async def resume(self, ref, resolution):
            told.append((ref.id, resolution))

    def check(step):
        if step.data["approved"] and faults:
            raise faults.pop()

    told, faults = [], [OSError()]
    app = AgentApp.from_config(write_files(tmp_path, bank_files()), adapter=Caller(), handover=Backend())
    app.bus.on(check, steps=["tool_call"])
    approval = (await ask(app, "refund")).ticket_id
    await app.approve("s1", approval, actor="amy")
    assert (told, ran(tmp_path)) == ([], [])
    await app.approve("s1", approval, actor="amy")
    assert (told, ran(tmp_path)) == ([(approval, "approved")], ["refund c1 50"])


async def test_an_async_tool_that_hangs_on_threads_leaves_the_loops_own_free(bank, unblock):
    started = []

    def call_the_core():
        started.append(1)
        unblock.wait()

    async def pay(customer_id: str, amount: int) -> str:
        await asyncio.to_thread(call_the_core)
        return "paid"

    loop, app = asyncio.get_running_loop(), bank(pay)
    loop.set_default_executor(threads.DefaultExecutor())
    hung = asyncio.gather(*(ask(app, "pay", f"p{number}") for number in range(70)))
    await holds(lambda: len(started) == 64)
    assert await loop.getaddrinfo("127.0.0.1", 80)
    unblock.set()
    assert [result.status for result in await hung] == ["answered"] * 70


HOOKS = """
import asyncio, threading
from zolva import register_hook

started, tasks, unblock = [], [], threading.Event()

def call_the_fraud_service():
    started.append(1)
    unblock.wait()

async def check(step):
    await asyncio.to_thread(call_the_fraud_service)

def observe(step):
    tasks.append(asyncio.create_task(asyncio.sleep(0)))

register_hook(check, steps=["tool_call"])
register_hook(observe, steps=["user_msg"])
"""


@pytest.fixture
def hooked(tmp_path):
    files = {"zolva.yaml": "plugins: [fraud_hooks]\n", "fraud_hooks.py": HOOKS}
    app = AgentApp.from_config(write_files(tmp_path, bank_files(files=files)), adapter=Caller())
    yield app, (plugin := import_plugin("fraud_hooks", tmp_path).module)
    plugin.unblock.set()


async def test_a_plugins_plain_hook_runs_on_the_event_loop_and_can_start_a_task(hooked):
    app, plugin = hooked
    assert (await ask(app, "hello")).status == "answered"
    assert await asyncio.gather(*plugin.tasks) == [None]


async def test_a_plugins_hook_that_hangs_on_threads_leaves_the_loops_own_free(hooked):
    (app, plugin), loop = hooked, asyncio.get_running_loop()
    loop.set_default_executor(threads.DefaultExecutor())
    hung = asyncio.gather(*(ask(app, "get_dues", f"p{number}") for number in range(70)))
    await holds(lambda: len(plugin.started) == 64)
    assert await loop.getaddrinfo("127.0.0.1", 80)
    plugin.unblock.set()
    assert [result.status for result in await hung] == ["answered"] * 70


@pytest.mark.parametrize("stage", ["strip_data", "mask_result"])
async def test_a_customer_can_pay_while_anothers_long_statement_is_being_redacted(bank, unblock, stage):
    entered = threading.Event()

    def slowly(data):
        if "Corner shop" in str(data):
            entered.set()
            assert unblock.wait(20)
        return data

    def get_dues(customer_id: str) -> list[dict[str, str]]:
        return [{"payee": "Corner shop", "amount": "12.50"}] * 2000

    setattr(redaction := NoRedaction(), stage, slowly)
    app = bank(get_dues, redaction=redaction)
    statement = asyncio.create_task(ask(app, "get_dues"))
    await holds(entered.is_set)
    assert (await ask(app, "pay", "s2")).status == "answered"
    assert not statement.done()
    unblock.set()
    assert (await statement).status == "answered"


async def test_medium_work_does_not_queue_behind_large_and_cancelling_waits_only_for_work_begun(unblock):
    done = []

    def work(name):
        done.append(f"{name} began")
        unblock.wait()
        done.append(f"{name} ended")

    begun, queued = [asyncio.create_task(offload(partial(work, name), size=LARGE)) for name in "ab"]
    await holds(lambda: done)
    assert await offload(lambda: "medium", size=SMALL) == "medium"
    begun.cancel()
    queued.cancel()
    await asyncio.wait([queued])
    assert not begun.done()
    unblock.set()
    await asyncio.wait([begun])
    assert await offload(lambda: done, size=LARGE) == ["a began", "a ended"]
    assert begun.cancelled() and queued.cancelled()


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (says("x" * 32_000), "answered"),
        (says("x" * 3_500_000), "escalated"),
        (calls("pay", amount="9" * 3_500_000), "escalated"),
    ],
    ids=["at the limit", "text", "arguments"],
)
async def test_a_reply_over_the_limit_goes_to_a_person_and_is_stored_nowhere(tmp_path, reply, status):
    app = AgentApp.from_config(write_files(tmp_path, bank_files()), adapter=FakeAdapter([reply])).rehearsal()
    assert (await ask(app, "hello")).status == status
    if status == "escalated":
        assert "ZOLVA_LIMIT_REPLY_CHARS" in app.tickets[0].trigger
        assert sum(len(str(step.data)) for step in app.steps) < 2000


@dataclass
class Owner:
    account: object = None


async def test_a_result_that_refers_to_itself_is_a_tool_error_and_does_not_hang_the_loop(bank):
    def get_dues(customer_id: str) -> object:
        owner = Owner()
        owner.account = Owner(owner)
        return owner

    app, steps = bank(get_dues), []
    app.bus.on(steps.append, name="steps", steps=["handover"])
    assert (await ask(app, "get_dues")).status == "escalated"
    assert [step.labels["reason"] for step in steps] == ["tool_error"]
