"""CPU time a request for Zolva's HTTP client and for the alternatives, with many requests waiting at once.

Run from the repository's root: python -m benchmarks.http_clients [--concurrent 200] [--rounds 7]

To include the other transports for httpx, first run: pip install httpx-aiohttp pyqwest h2
"""

import argparse
import asyncio
import json
import time
from contextlib import AsyncExitStack
from functools import partial
from importlib.util import find_spec
from statistics import median

import httpx

from agents_app.engine import http
from benchmarks.mock_model import mock_model

LATENCY_MS = 500
REQUESTS_EACH = 4
MESSAGES = [{"role": "system", "content": "Be brief. " * 200}, {"role": "tool", "content": "4200"}]
BODY = json.dumps({"model": "mock", "messages": MESSAGES}).encode()


def httpx_transports(connections):
    limits = httpx.Limits(max_connections=connections, keepalive_expiry=600)
    yield "httpx's own transport", httpx.AsyncHTTPTransport(limits=limits)
    if find_spec("httpx_aiohttp"):
        from httpx_aiohttp import AiohttpTransport

        yield "httpx-aiohttp", AiohttpTransport(limits=limits)
    if find_spec("pyqwest"):
        from pyqwest import HTTPTransport
        from pyqwest.httpx import AsyncPyqwestTransport

        inner = HTTPTransport(enable_otel=False, follow_redirects=False, pool_max_idle_per_host=connections)
        yield "pyqwest", AsyncPyqwestTransport(inner)


async def post_through(transport, url, *, content, timeout):
    """The least that a caller of an httpx transport must do."""
    async with asyncio.timeout(timeout):
        request = httpx.Request("POST", url, content=content, extensions={"timeout": {"connect": 5}})
        response = await transport.handle_async_request(request)
        await response.aread()
        return response


async def cpu_ms_a_request(post, url, concurrent):
    async def customer(number):
        await asyncio.sleep(LATENCY_MS / 1000 * number / concurrent)  # Spreads the requests evenly.
        for _ in range(REQUESTS_EACH):
            if not (await post(url, content=BODY, timeout=300)).is_success:
                raise RuntimeError("The mock model refused a request")

    began = time.process_time()
    await asyncio.gather(*map(customer, range(concurrent)))
    return 1000 * (time.process_time() - began) / (concurrent * REQUESTS_EACH)


async def compare(url, concurrent, rounds):
    async with AsyncExitStack() as stack:
        clients = {"Zolva (aiohttp)": http.post}
        for name, transport in httpx_transports(concurrent):
            clients[name] = partial(post_through, await stack.enter_async_context(transport))
        results = {name: [] for name in clients}
        for _ in range(1 + rounds):
            for name, post in clients.items():
                results[name].append(await cpu_ms_a_request(post, url, concurrent))
    print("| Client | CPU ms a request (range) |\n|---|--:|")
    for name, (_warm_up, *costs) in results.items():
        print(f"| {name} | {median(costs):.2f} ({min(costs):.2f}–{max(costs):.2f}) |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--concurrent", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with mock_model() as model:
        model.reset(LATENCY_MS)
        asyncio.run(compare(f"{model.base_url}/chat/completions", options.concurrent, options.rounds))


if __name__ == "__main__":
    main()
