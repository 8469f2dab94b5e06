"""Oversized, slow and idle clients of a real `zolva serve`."""

import json
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.server import Served, until

MOCKBANK = Path(__file__).parents[2] / "examples" / "mockbank"
MESSAGES = "/api/v1/agents/support-agent/messages"
CONNECTIONS, MB = 120, 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"BODY_SECONDS": 4, "IDLE_SECONDS": 6, "CONNECTIONS": CONNECTIONS}
    env = {f"ZOLVA_LIMIT_{name}": str(value) for name, value in limits.items()}
    with Served(MOCKBANK, tmp_path_factory.mktemp("connections") / "data", env) as served:
        served.token = served.key("chat", "desk")
        yield served
        assert '"ERROR"' not in served.output


def line(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)


def head(*headers, path=MESSAGES):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.read().decode()


def ask(server, *parts):
    with line(server) as connection:
        for part in parts:
            connection.sendall(part)
        return answer(connection)


def still_answers(server):
    with server.client(server.token) as client:
        body = {"session_id": "after", "customer_ref": "c1", "text": "hello"}
        return client.post(MESSAGES, json=body).status_code == 200


def chat(server):
    return connect(f"ws{server.url.removeprefix('http')}/ws/chat/v1", proxy=None, compression=None)


def admit(server, socket, customer):
    with server.client(server.token) as client:
        body = {"channel": "web", "agent": "support-agent", "customer_ref": customer}
        token = client.post("/api/v1/webchat/tokens", json=body).json()["token"]
    socket.send(json.dumps({"type": "auth", "token": token}))
    assert json.loads(socket.recv(30))["type"] == "history"


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(30)
    return closed.value.rcvd.code


TOO_MUCH = {
    "declared": ([head("Content-Length: 99999999999")], 413, "1,000,000 bytes"),
    "expected": ([head("Content-Length: 1000001", "Expect: 100-continue")], 413, "1,000,000 bytes"),
    "chunks": (
        [head("Transfer-Encoding: chunked"), *[b"100000\r\n" + b"x" * MB + b"\r\n"] * 6],
        413,
        "ZOLVA_LIMIT_BODY_BYTES",
    ),
    "small chunks": (  # So that more of them follow the refusal within one read.
        [head("Transfer-Encoding: chunked"), *[(b"100\r\n" + b"x" * 256 + b"\r\n") * 4096] * 40],
        413,
        "ZOLVA_LIMIT_BODY_BYTES",
    ),
    "a form": ([head(f"Content-Length: {5 * MB}", path="/login/")], 413, "4,194,304 bytes"),
    "an upload": ([head(f"Content-Length: {22 * MB}", path="/knowledge/import/")], 413, "22,020,096 bytes"),
    "one header": ([head(f"Cookie: {'x' * 100_000}")], 431, "16,384 bytes"),
    "many headers": ([head(*[f"X-{n}: {'x' * 100}" for n in range(400)])], 431, "16,384 bytes"),
    "no line end": ([b"GET /" + b"x" * MB], 431, "16,384 bytes"),
}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_too_much_is_refused_with_the_limit(server, kind):
    parts, status, limit = TOO_MUCH[kind]
    given, body = ask(server, *parts)
    assert (given, limit in json.loads(body)["detail"]) == (status, True)


@pytest.mark.parametrize("path", [MESSAGES, "/api/v1/feedback", "/api/v1/tickets/take-over"])
@pytest.mark.parametrize("body", [b"[" * 400_000, b'{"session_id":' * 60_000], ids=["lists", "objects"])
def test_deep_nesting_is_refused(server, path, body):
    with server.client(server.token) as client:
        assert (
            client.post(path, content=body, headers={"Content-Type": "application/json"}).status_code == 400
        )


def test_a_body_in_chunks_reaches_both_kinds_of_route(server):
    with server.client(server.token) as client:
        for path, rest in ((MESSAGES, b', "text": "hello"}'), ("/api/v1/tickets/take-over", b"}")):
            chunks = iter([b'{"session_id": "chunks"', rest])
            assert client.post(path, content=chunks, headers={"Content-Type": "application/json"}).is_success


def test_a_trickle_does_not_keep_a_request_alive_and_silence_is_hung_up_on(server):
    def trickle(start):
        with line(server) as connection:
            connection.sendall(start)
            for _ in range(200):
                if select.select([connection], [], [], 0.2)[0]:
                    return answer(connection)[0]
                connection.sendall(b"x")
        return "never refused"

    starts = [b"GET /", b"GET / HTTP/1.1\r\nX-Slow: ", head("Content-Length: 1000")]
    with line(server) as silent, ThreadPoolExecutor() as pool:
        assert list(pool.map(trickle, starts)) == [408, 408, 408]
        assert silent.recv(1) == b""


def test_idle_connections_give_way_to_a_customer_and_an_open_chat_stays(server):
    process = psutil.Process(server.process.pid)
    with chat(server) as socket, ExitStack() as stack:
        admit(server, socket, "c1")
        for _ in range(3 * CONNECTIONS):
            stack.enter_context(line(server))
        assert still_answers(server)
        assert process.num_fds() < CONNECTIONS + 50
        assert socket.ping().wait(30)


def test_a_server_full_of_busy_connections_says_so_and_recovers(server):
    with ExitStack() as stack:
        for _ in range(CONNECTIONS):
            stack.enter_context(chat(server))
        status, body = ask(server, head())
        assert (status, "ZOLVA_LIMIT_CONNECTIONS" in body) == (503, True)
    until(lambda: still_answers(server))


def test_large_bodies_that_never_end_share_one_allowance(server):
    start = head(f"Content-Length: {4 * MB}", path="/login/") + b"x" * (4 * MB - 1)
    with ExitStack() as stack:
        connections = [stack.enter_context(line(server)) for _ in range(20)]
        for connection in connections:
            connection.sendall(start)
        assert still_answers(server)
        assert {answer(connection)[0] for connection in connections} == {408, 503}
    assert ask(server, start, b"x")[0] == 403  # All of it has been given back.


def test_refused_bodies_are_not_kept(server):
    """Over 600 MB is sent, so the bound is far from both a leak and the allocator's noise."""
    process = psutil.Process(server.process.pid)
    before, most = process.memory_info().rss, 0
    for path, size, status in ((MESSAGES, 10**6, 401), ("/channels/none/none", 4 * MB, 413)):
        request = head(f"Content-Length: {size}", path=path) + b"x" * size
        for _ in range(320 * MB // size):
            assert ask(server, request)[0] == status
            most = max(most, process.memory_info().rss)
    assert most - before < 100 * MB


@pytest.mark.parametrize("message", ["x" * 300_000, ["x" * 100_000] * 3], ids=["one frame", "fragments"])
def test_an_oversized_socket_message_closes_the_socket(server, message):
    with chat(server) as socket:
        with suppress(ConnectionClosed):
            socket.send(message)
        assert close_code(socket) == 1009


def test_the_longest_message_fits_in_a_frame(server):
    with chat(server) as socket:
        admit(server, socket, "c2")
        socket.send(json.dumps({"type": "message", "id": "1", "text": "🙂" * 16_000}))
        assert json.loads(socket.recv(30))["type"] == "stored"


@pytest.mark.parametrize(("size", "count"), [(1, 3000), (150_000, 30)], ids=["many", "large"])
def test_a_socket_that_floods_is_closed(server, size, count):
    frame = json.dumps({"type": "message", "id": "1", "text": " " * size})
    with chat(server) as socket:
        admit(server, socket, "c3")
        with suppress(ConnectionClosed):
            for _ in range(count):
                socket.send(frame)
        assert close_code(socket) == 1008
    assert still_answers(server)


def test_a_caller_cannot_move_the_sites_links(server):
    response = httpx.get(f"{server.url}/login/", headers={"Daphne-Root-Path": "/elsewhere"})
    assert (response.status_code, "/elsewhere" in response.text) == (200, False)
