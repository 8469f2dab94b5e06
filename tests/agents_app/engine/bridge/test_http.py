import asyncio
import gzip
import socket
import ssl
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate

import pytest

from agents_app.engine import http, network
from tests.support.certificates import server_context, write_certificate
from tests.support.loopback import Loopback, Reply


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


async def test_connections_are_reused_and_cookies_are_not(server):
    server.script(Reply(headers={"set-cookie": "a=b"}), Reply(201, json={"ok": 1}))
    await http.post(server.url, content=b"one")
    response = await http.post(server.url.replace("//", "//me:p%40ss@"), content=b"two")
    assert (response.is_success, response.json(), server.connections) == (True, {"ok": 1}, 1)
    assert "cookie" not in server.requests[1].headers
    assert server.requests[1].headers["authorization"] == "Basic bWU6cEBzcw=="


async def test_three_hundred_requests_are_in_flight_at_once(server):
    everyone = asyncio.Barrier(300)

    async def together(request):
        await everyone.wait()
        return {"echo": request.body.decode()}

    server.handler = together
    answers = await asyncio.gather(
        *(http.post(server.url, content=b"%d" % n, timeout=60) for n in range(300))
    )
    assert [int(answer.json()["echo"]) for answer in answers] == list(range(300))
    await http.aclose()
    await asyncio.to_thread(server.wait_until, lambda: server.open_connections == 0)
    server.handler = None
    assert (await http.post(server.url)).is_success


def test_every_loop_on_every_thread_closes_its_own_connections(server):
    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(lambda _: asyncio.run(http.post(server.url)).is_success, range(9)))
    server.wait_until(lambda: server.open_connections == 0)


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Reply(body="x" * 101), http.TooLarge),
        (Reply(body="xxxx", stall=True), http.TimedOut),
        (Reply(hang_up=True), http.RequestFailed),
    ],
)
async def test_a_bad_answer_fails_alone(server, reply, error):
    server.script(reply, Reply(body="x" * 100))
    with pytest.raises(error) as caught:
        await http.post(server.url, max_bytes=100, timeout=0.5 if reply.stall else 20)
    assert caught.value.sent and type(caught.value) is error
    assert (await http.post(server.url, max_bytes=100)).content == b"x" * 100


async def test_a_cancelled_request_leaves_no_answer_for_the_next(server):
    server.script(Reply(body="first", delay=60), Reply(body="second"))
    waiting = asyncio.create_task(http.post(server.url))
    await server.received(1)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert (await http.post(server.url)).content == b"second"


async def test_a_request_that_never_left_says_so_without_quoting_it(server):
    bad_header = [(server.url, {"x": "hunter2\r\ny: z"}), (server.url, {"x": "hunter2€"})]
    bad_url = [(url, {}) for url in ("hunter2", "ftp://hunter2", "http://localhost\\hunter2/")]
    for url, headers in [*bad_url, *bad_header]:
        with pytest.raises(http.RequestFailed) as caught:
            await http.post(url, headers=headers)
        assert not caught.value.sent and "hunter2" not in str(caught.value)
    assert server.requests == []


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "1.5"}, 1.5),
        *(({"retry-after": odd}, None) for odd in ("-1", "nan", "inf", "soon", formatdate(0))),
        ({}, None),
    ],
)
def test_wait_hints_are_read_in_order_and_nonsense_is_ignored(headers, seconds):
    assert http.retry_after(headers) == seconds


def test_a_wait_hint_may_be_a_date():
    assert http.retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) == pytest.approx(
        3600, abs=60
    )


@pytest.fixture
def certificate(tmp_path):
    yield write_certificate(tmp_path / "loopback.pem")
    network.ssl_context.cache_clear()


def test_a_private_certificate_is_refused_until_it_is_trusted(certificate, monkeypatch):
    with Loopback(ssl=server_context(certificate)) as server:
        with pytest.raises(http.RequestFailed, match="certificate is not trusted"):
            asyncio.run(http.post(server.url))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        network.ssl_context.cache_clear()
        assert asyncio.run(http.post(server.url)).is_success
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("SSL_CERT_FILE", "/no/such/ca.pem", "SSL_CERT_FILE cannot be read"),
        ("SSL_CERT_FILE", __file__, "SSL_CERT_FILE holds no certificate"),
        ("SSL_CERT_DIR", "/no/such/folder", "SSL_CERT_DIR names no folder"),
    ],
)
async def test_a_mistyped_trust_store_is_named_and_nothing_is_sent(
    certificate, server, monkeypatch, variable, value, cause
):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv(variable, value)
    network.ssl_context.cache_clear()
    with pytest.raises(http.RequestFailed, match=cause) as caught:
        await http.post(server.url.replace("http:", "https:"))
    assert (caught.value.sent, server.connections) == (False, 0)
    assert (await http.post(server.url)).is_success


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_server_that_wants_a_client_certificate_is_named_and_counts_as_not_sent(
    certificate, monkeypatch, version
):
    context = server_context(certificate)
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, version
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    network.ssl_context.cache_clear()

    def refuse(listener):
        with listener.accept()[0] as connection, suppress(OSError):
            with suppress(ssl.SSLError):
                context.wrap_socket(connection.dup(), server_side=True)
            while connection.recv(4096):  # Closing with the request unread would reset the connection.
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        thread.submit(refuse, listener)
        with pytest.raises(http.RequestFailed, match="a client certificate") as caught:
            asyncio.run(http.post(f"https://127.0.0.1:{listener.getsockname()[1]}"))
    assert not caught.value.sent


@pytest.mark.parametrize(("no_proxy", "proxied"), [("bank.example, 127.0.0.0/8", 0), ("127.1.0.0/16", 1)])
async def test_no_proxy_may_name_a_range_of_addresses(server, monkeypatch, no_proxy, proxied):
    """Nothing listens at the address, so a request that skips the proxy cannot connect."""
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", no_proxy)
    with suppress(http.RequestFailed):
        await http.post(f"http://127.0.0.2:{server.port}/")
    assert len(server.requests) == proxied


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
async def test_a_compressed_answer_is_decoded_within_the_limit(server, encoding, compress):
    bodies = [compress(b'{"ok": 1}'), compress(b" " * 5_000_000), b"not compressed"]
    server.script(*(Reply(body=body, headers={"content-encoding": encoding}) for body in bodies))
    assert (await http.post(server.url)).json() == {"ok": 1}
    with pytest.raises(http.TooLarge):
        await http.post(server.url)
    with pytest.raises(http.RequestFailed, match="compression is broken"):
        await http.post(server.url)


async def test_a_compressed_answer_that_is_cut_short_is_not_taken_for_the_whole(server):
    bodies = [gzip.compress(b"Your balance is 1000")[:-11], b""]
    server.script(*(Reply(body=body, headers={"content-encoding": "gzip"}) for body in bodies))
    with pytest.raises(http.RequestFailed, match="compression is broken"):
        await http.post(server.url)
    assert (await http.post(server.url)).content == b""


def test_importing_it_hides_no_module_from_the_program_that_embeds_it():
    script = (
        "import importlib.util, sys; importlib.util.find_spec = lambda *names: None; "
        "import agents_app.engine.http; assert sys.modules.get('sniffio', 'absent') is not None"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_aiohttp_is_not_imported_until_a_request_is_made():
    script = "import sys, agents_app.engine.http; assert 'aiohttp' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
