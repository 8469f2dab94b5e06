"""A real server exits when told to, whatever a bank's tool is doing."""

import signal
from concurrent.futures import ThreadPoolExecutor
from subprocess import TimeoutExpired

import pytest

from tests.support.bank import bank_files, ran, write_files
from tests.support.server import Served, until

PLUGIN = """
import asyncio, multiprocessing, signal, sqlite3, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from zolva import tool
from zolva.bridge import LLMResponse, ToolCall, register_adapter


def hang():
    (Path(__file__).parent / "ran.log").write_text("hanging")
    threading.Event().wait()


@tool(timeout=1)
def pay(customer_id: str) -> str:
    hang()


@tool(timeout=1)
async def get_dues(customer_id: str) -> str:
    await asyncio.wrap_future(ThreadPoolExecutor().submit(hang))


@tool
async def block(customer_id: str) -> str:
    hang()


@tool
async def block_in_c(customer_id: str) -> str:
    (Path(__file__).parent / "ran.log").write_text("hanging")
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n"
    sqlite3.connect(":memory:").execute(endless)


@tool
def fork(customer_id: str) -> str:
    child = multiprocessing.get_context("fork").Process(target=signal_itself)
    child.start()
    child.join()
    raise RuntimeError("This ends the turn")


def signal_itself():
    signal.raise_signal(signal.SIGTERM)
    signal.raise_signal(signal.SIGTERM)


@tool
def refund(customer_id: str) -> str:
    return ""


class Caller:
    async def complete(self, *, messages, **rest):
        return LLMResponse(tool_calls=[ToolCall(id="1", name=messages[-1].content, args={})])


register_adapter("scripted", Caller)
"""


@pytest.fixture
def server(tmp_path):
    files = bank_files(files={"tools.py": PLUGIN})
    files["agents/support.yaml"] = files["agents/support.yaml"].replace(
        "tools: [", "tools: [block, block_in_c, fork, "
    )
    with Served(write_files(tmp_path / "bank", files), tmp_path / "data") as served:
        yield served


def call(client, tool):
    body = {"session_id": tool, "text": tool, "customer_ref": "c1"}
    return client.post("/api/v1/agents/support/messages", json=body)


def test_one_signal_stops_a_server_with_hung_threads_and_the_log_gives_each_handovers_reason(server):
    with server.client(server.key("chat")) as client:
        assert [call(client, tool).json()["status"] for tool in ("pay", "get_dues")] == ["escalated"] * 2
    assert server.stop() == 0
    ended = [line for line in server.output.splitlines() if "A turn ended" in line]
    assert ["tool_outcome_unknown" in line for line in ended] == [True, True]


@pytest.mark.parametrize("tool", ["block", "block_in_c"])
def test_a_second_signal_stops_a_server_whose_event_loop_is_blocked(server, tmp_path, tool):
    with server.client(server.key("chat")) as client, ThreadPoolExecutor(1) as caller:
        caller.submit(call, client, tool)
        until(lambda: ran(tmp_path / "bank"))
        server.process.send_signal(signal.SIGTERM)
        assert server.stop(signal.SIGINT) == 1
    assert "did not stop" in server.output


def test_signals_to_a_tools_forked_child_do_not_end_the_server(server):
    with server.client(server.key("chat")) as client:
        assert call(client, "fork").json()["status"] == "escalated"
    with pytest.raises(TimeoutExpired):
        server.process.wait(5)
    assert server.stop() == 0
