"""What servers really put on the wire, byte for byte."""

import asyncio
import socket
import struct
import threading
from contextlib import contextmanager

import pytest

from agents_app.engine import http, network

OK = b"HTTP/1.1 200 OK\r\n"
SIZED = OK + b"Content-Length: 5\r\n\r\nhello"


@contextmanager
def speaking(*scripts):
    """Each script gets the next connection, once its first request has arrived. Yields the URL."""

    def serve():
        for script in scripts:
            with listener.accept()[0] as peer:
                peer.recv(65536)
                script(peer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.join(10)
        assert not thread.is_alive()


def says(data, *, reset=False, stay=False):
    def script(peer):
        peer.sendall(data)
        if reset:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if stay:
            peer.recv(65536)

    return script


@pytest.mark.parametrize(
    "wire",
    [
        SIZED,
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\nX-Trailer: 1\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nhello",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + SIZED,
    ],
)
async def test_every_way_to_frame_a_body_gives_it_whole(wire):
    with speaking(says(wire)) as url:
        answer = await http.post(url)
    assert (answer.status_code, answer.content) == (200, b"hello")


@pytest.mark.parametrize(
    "script",
    [
        says(b""),
        says(SIZED[:-1]),
        says(OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n"),
        says(OK + b"\r\nhel", reset=True),
        says(b"hunter2 is no status line\r\n\r\n"),
        says(OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nhi"),
    ],
)
async def test_half_an_answer_is_no_answer(script):
    with speaking(script, says(SIZED)) as url:
        with pytest.raises(http.RequestFailed, match="connection broke") as caught:
            await http.post(url)
        assert caught.value.sent and "hunter2" not in str(caught.value)
        assert (await http.post(url)).content == b"hello"


async def test_an_answer_that_nobody_asked_for_is_given_to_nobody():
    with speaking(says(SIZED + OK + b"Content-Length: 5\r\n\r\nstale", stay=True), says(SIZED)) as url:
        assert [(await http.post(url)).content for _ in range(2)] == [b"hello", b"hello"]


@pytest.mark.parametrize("farewell", [b"", b"HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n"])
@pytest.mark.parametrize("loop_heard", [False, True])
async def test_a_connection_that_the_server_ended_while_idle_is_not_used_again(farewell, loop_heard):
    idle, ended = threading.Event(), threading.Event()

    def hangs_up(peer):
        peer.sendall(SIZED)
        idle.wait(10)
        peer.sendall(farewell)
        peer.close()
        ended.set()

    with speaking(hangs_up, says(SIZED)) as url:
        await http.post(url)
        idle.set()
        assert await asyncio.to_thread(ended.wait, 10) if loop_heard else ended.wait(10)
        assert (await http.post(url)).content == b"hello"


async def test_a_proxy_from_the_environment_is_used(monkeypatch):
    with speaking(says(SIZED)) as proxy:
        monkeypatch.setattr(network.urllib.request, "getproxies", lambda: {"http": proxy})
        assert (await http.post("http://provider.invalid/")).content == b"hello"
