"""What servers really put on the wire, byte for byte."""

import asyncio
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from agents_app.engine import http, network, transport
from tests.support.certificates import server_context, write_certificate
from tests.support.loopback import Loopback, Reply
from tests.support.server import until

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
        b"HTTP/1.1 200 D\xe9j\xe0\r\nX-Long: " + b"\xe9" * 20_000 + b"\r\nContent-Length: 5\r\n\r\nhello",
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
        says(OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\nhunter2\r\n"),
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


@pytest.mark.parametrize("loop_heard", [False, True])
async def test_an_answer_that_arrives_on_an_idle_connection_is_given_to_nobody(loop_heard):
    idle, written = threading.Event(), threading.Event()

    def answers_twice(peer):
        peer.sendall(SIZED)
        idle.wait(10)
        peer.sendall(OK + b"Content-Length: 5\r\n\r\nstale")
        written.set()
        with suppress(ConnectionResetError):
            peer.recv(65536)

    with speaking(answers_twice, says(SIZED)) as url:
        await http.post(url)
        idle.set()
        assert await asyncio.to_thread(written.wait, 10) if loop_heard else written.wait(10)
        assert (await http.post(url)).content == b"hello"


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


@pytest.mark.parametrize("method", ["GET", "PUT", "POST"])
async def test_a_request_whose_reused_connection_breaks_is_not_repeated(method):
    with Loopback() as server:
        server.script(Reply(), Reply(hang_up=True))
        await http.request(method, server.url)
        with pytest.raises(http.RequestFailed, match="connection broke") as caught:
            await http.request(method, server.url)
    assert (caught.value.sent, len(server.requests), server.connections) == (True, 2, 1)


async def test_a_redirect_is_returned_and_not_followed():
    with Loopback() as server:
        server.script(Reply(307, headers={"location": f"{server.url}/elsewhere"}))
        assert (await http.post(server.url)).status_code == 307
    assert len(server.requests) == 1


async def test_the_path_is_sent_as_given_and_no_header_is_added():
    with Loopback() as server:
        await http.post(f"{server.url}/a%2Fb%7E", content=b"x", headers={"X-Key": "a b"})
    [request] = server.requests
    assert request.path == "/a%2Fb%7E"
    assert set(request.headers) == {
        "host",
        "user-agent",
        "accept",
        "accept-encoding",
        "content-length",
        "x-key",
    }


async def test_a_port_where_nothing_listens_counts_as_not_sent():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(http.RequestFailed, match="could not connect") as caught:
            await http.post(f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert not caught.value.sent


async def test_a_handshake_that_is_never_answered_times_out_as_not_sent(monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(http.TimedOut) as caught:
        await http.post(f"https://127.0.0.1:{silent.getsockname()[1]}", timeout=60)
    assert (str(caught.value), caught.value.sent) == ("could not connect within 0.05 s", False)


async def test_a_request_that_was_given_up_is_not_sent_to_its_end():
    started, given_up, received = threading.Event(), threading.Event(), []
    body = bytes(32_000_000)  # more than the kernel's buffers hold

    def reads_late(peer):
        started.set()
        given_up.wait(10)
        with suppress(ConnectionResetError):
            while data := peer.recv(1 << 20):
                received.append(len(data))
        started.clear()

    with speaking(reads_late) as url:
        sending = asyncio.create_task(http.post(url, content=body, timeout=60))
        assert await asyncio.to_thread(started.wait, 10)
        sending.cancel()
        await asyncio.wait([sending])
        given_up.set()
        await asyncio.to_thread(until, lambda: not started.is_set())
    assert sum(received) < len(body) / 2


async def test_a_server_that_does_not_speak_tls_is_named():
    with speaking(says(SIZED)) as url, pytest.raises(http.RequestFailed, match="not speak TLS") as caught:
        await http.post(url.replace("http:", "https:"))
    assert not caught.value.sent


@pytest.fixture
def use_proxy(monkeypatch):
    """Sends even loopback requests through the given proxy."""
    return lambda url: monkeypatch.setattr(network, "proxy_for", lambda *origin: url)


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    """A server's TLS context, whose certificate SSL_CERT_FILE names."""
    certificate = write_certificate(tmp_path / "loopback.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    network.ssl_context.cache_clear()
    yield server_context(certificate)
    network.ssl_context.cache_clear()


async def test_a_certificate_for_another_host_is_named(trusted):
    with Loopback(ssl=trusted) as server, pytest.raises(http.RequestFailed, match="another host") as caught:
        await http.post(f"https://localhost:{server.port}")
    assert (caught.value.sent, server.requests) == (False, [])


async def test_tls_connections_are_reused(trusted):
    with Loopback(ssl=trusted) as server:
        assert [(await http.post(server.url)).status_code for _ in range(3)] == [200] * 3
    assert server.connections == 1


async def test_https_goes_through_a_tunnel_and_the_proxys_login_stays_outside_it(trusted, use_proxy):
    seen = []

    def tunnel(listener):
        with listener.accept()[0] as peer:
            seen.append(peer.recv(65536).lower())
            peer.sendall(OK + b"\r\n")
            with trusted.wrap_socket(peer, server_side=True) as secure:
                seen.append(secure.recv(65536).lower())
                secure.sendall(SIZED)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        use_proxy(f"http://me:p%40ss@127.0.0.1:{port}")
        threading.Thread(target=tunnel, args=[listener], daemon=True).start()
        answer = await http.post(f"https://127.0.0.1:{port}/v1", headers={"x-key": "hunter2"})
    outside, inside = seen
    assert answer.content == b"hello"
    assert outside.startswith(b"connect 127.0.0.1:") and inside.startswith(b"post /v1 ")
    assert b"proxy-authorization: basic bwu6cebzcw==" in outside and b"hunter2" not in outside
    assert b"hunter2" in inside and b"authorization" not in inside


async def test_plain_http_gives_the_proxy_its_login(use_proxy):
    with Loopback() as proxy:
        use_proxy(proxy.url.replace("//", "//me:p%40ss@"))
        await http.post(f"{proxy.url}/v1")
    [request] = proxy.requests
    assert (request.path, request.headers["proxy-authorization"]) == (f"{proxy.url}/v1", "Basic bWU6cEBzcw==")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(b"HTTP/1.1 407 Login\r\nContent-Length: 0\r\n\r\n", "proxy refused"), (b"", "could not connect")],
)
async def test_a_tunnel_that_the_proxy_does_not_open_counts_as_not_sent(use_proxy, answer, cause):
    with speaking(says(answer)) as proxy, pytest.raises(http.RequestFailed, match=cause) as caught:
        use_proxy(proxy)
        await http.post(proxy.replace("http:", "https:"))
    assert not caught.value.sent


async def test_a_proxy_of_another_kind_is_named_and_not_bypassed(use_proxy):
    with Loopback() as server, pytest.raises(http.RequestFailed, match="not an http or https URL") as caught:
        use_proxy(server.url.replace("http:", "socks5:"))
        await http.post(server.url)
    assert (caught.value.sent, server.connections) == (False, 0)


@pytest.mark.parametrize(
    ("wire", "status", "body"),
    [
        (b"HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n{}", 204, b""),
        (SIZED + b"stray", 200, b"hello"),
        (
            OK + b"".join(b"X-%d: y\r\n" % n for n in range(200)) + b"Content-Length: 5\r\n\r\nhello",
            200,
            b"hello",
        ),
    ],
)
async def test_a_complete_answer_counts_though_it_is_untidy(wire, status, body):
    """Calling it a failure would have the request sent again."""
    with speaking(says(wire)) as url:
        answer = await http.post(url, content=b"{}")
    assert (answer.status_code, answer.content) == (status, body)


async def test_a_bad_chunk_after_the_headers_fails_without_waiting_for_the_time_out():
    def script(peer):
        peer.sendall(OK + b"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n")
        time.sleep(0.1)  # so that the bad chunk is a packet of its own
        peer.sendall(b"nonsense\r\n")

    with speaking(script) as url, pytest.raises(http.RequestFailed) as raised:
        await http.post(url, timeout=60)
    assert (type(raised.value), raised.value.sent) == (http.RequestFailed, True)


async def test_a_closed_transport_says_that_it_sent_nothing():
    closed = transport.Transport()
    await closed.close()
    with pytest.raises(http.RequestFailed) as raised:
        await closed.send("POST", http.parse_url("http://127.0.0.1:9/"), {}, None, 100)
    assert raised.value.sent is False
