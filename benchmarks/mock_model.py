"""A Chat Completions server that costs almost nothing, so that it does not compete with what is measured.

It asks for the first tool offered, and answers in words once it has a result. `POST /control/LATENCY_MS`
sets its latency, and answers with the number of model calls since the last such request.
The model `slow` takes 8 s a call, and `huge` writes a reply of 3.5 MB.
"""

import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import httpx

from benchmarks.load import REPLY


class _State:
    latency, calls, ids = 0.0, 0, count()


def _completion(request):
    if request["messages"][-1]["role"] == "tool":
        text = REPLY * (3_500_000 // len(REPLY)) if request["model"] == "huge" else REPLY
        message, reason = {"role": "assistant", "content": text}, "stop"
    else:
        tool = request["tools"][0]["function"]
        args = dict.fromkeys(tool["parameters"].get("properties", {}), "c1")
        function = {"name": tool["name"], "arguments": json.dumps(args)}
        call = {"id": f"call_{next(_State.ids)}", "type": "function", "function": function}
        message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }


async def read_message(reader):
    """One HTTP/1.1 message that has a Content-Length, as its first line and its body."""
    first, *headers = (await reader.readuntil(b"\r\n\r\n")).split(b"\r\n")
    length = next((int(line[15:]) for line in headers if line.lower().startswith(b"content-length:")), 0)
    return first.decode(), await reader.readexactly(length)


async def _serve(reader, writer):
    try:
        while True:
            line, body = await read_message(reader)
            path = line.split()[1]
            if path.startswith("/control/"):
                answer, _State.calls, _State.latency = _State.calls, 0, int(path[9:]) / 1000
            else:
                _State.calls += 1
                answer = _completion(json.loads(body))
                await asyncio.sleep(8 if answer["model"] == "slow" else _State.latency)
            text = json.dumps(answer).encode()
            head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
            writer.write(head % len(text) + text)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


class MockModel:
    def __init__(self, port):
        self._root = f"http://127.0.0.1:{port}"
        self.base_url = f"{self._root}/v1"

    def reset(self, latency_ms):
        """Set the latency. Returns the number of calls since the last reset."""
        return httpx.post(f"{self._root}/control/{latency_ms}", trust_env=False).json()


@contextmanager
def mock_model():
    process = subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True)
    try:
        yield MockModel(int(process.stdout.readline()))
    finally:
        process.kill()
        process.wait()


async def _main():
    server = await asyncio.start_server(_serve, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
