"""The faults. Each returns the other customers' `Load`, and what it saw of the fault itself."""

import json
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.faults.bank import SECONDS, SECRET
from tests.support.loopback import Reply
from tests.support.server import ZOLVA, until
from zolva import sign_payload

PASSWORD = "a-password-for-this-benchmark"


def _at_once(job, count):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(job, range(count)))


def _tally(outcomes):
    return ", ".join(f"{count} {outcome}" for outcome, count in Counter(outcomes).most_common())


def _burst(bank, agent, count):
    """The others are measured for just as long as these customers' turns last."""
    statuses, began = [], time.perf_counter()
    load = bank.others_during(lambda: statuses.extend(_at_once(lambda _: bank.say(agent), count)))
    return load, f"{_tally(statuses)} in {time.perf_counter() - began:.0f} s"


def hanging_tool(bank):
    """70 calls hang in one plain tool"""
    return _burst(bank, "hanging", 70)


def statements(bank):
    """30 customers fetch a 2,000-row statement"""
    return _burst(bank, "statements", 30)


def huge_reply(bank):
    """The model writes 3.5 MB replies, one after another"""
    statuses, until_time = [], time.monotonic() + SECONDS

    def ask():
        while time.monotonic() < until_time:
            statuses.append(bank.say("huge"))

    return bank.others_during(ask), _tally(statuses)


def _signed_in(bank, name):
    made = bank.server.cli("user", "create", name, "--role", "compliance", "--password-stdin", input=PASSWORD)
    made.check_returncode()
    browser = httpx.Client(base_url=bank.server.url, timeout=300, trust_env=False)
    browser.get("/login/")
    _submit(browser, "/login/", username=name, password=PASSWORD)
    return browser


def _submit(browser, url, **fields):
    [token] = [value for name, value in browser.cookies.items() if "csrf" in name]
    return browser.post(url, data={"csrfmiddlewaretoken": token, **fields})


def playground(bank):
    """Eight playground chats wait for a slow model"""
    browsers, probes = [_signed_in(bank, f"officer-{number}") for number in range(8)], []

    def chat(number):
        fields = {"do": "say", "agent": "slow", "customer_ref": "c1", "text": "Hello"}
        return _submit(browsers[number], "/agents/slow/playground/", **fields)

    def chat_and_probe():
        with ThreadPoolExecutor(1) as thread:
            chats = thread.submit(_at_once, chat, len(browsers))
            while not chats.done():
                probes.append(bank.client.get("/healthz").raise_for_status().elapsed.total_seconds())
                time.sleep(0.2)
            assert any("4,200" in page.text for page in chats.result()), "No chat reached the model"

    load = bank.others_during(chat_and_probe)
    return load, f"The slowest `/healthz` took {1000 * max(probes):.0f} ms"


def failing_gateway(bank):
    """3,000 deliveries wait for a gateway that answers 503"""
    bank.gateway.handler = lambda request: Reply(503)

    def queue(worker):
        for number in range(worker, 3000, 20):
            to = {"channel": "app", "session_id": f"s{number}", "customer_ref": f"c{number}"}
            bank.client.post(
                "/api/v1/outreach", json={"agent": "bench", "text": "Hello", **to}
            ).raise_for_status()

    _at_once(queue, 20)
    before = len(bank.gateway.requests)
    load = bank.others_during(bank.pause)
    return load, f"{(len(bank.gateway.requests) - before) / SECONDS:.1f} attempts a second"


def hanging_sink(bank):
    """The checkpoint sink hangs"""
    (bank.data / "hang").touch()
    bank.say("bench")
    until((bank.data / "hanging").exists, 120)
    return bank.others_during(bank.pause), "No checkpoint is signed"


def auto_responder(bank):
    """An auto-responder sends one message over and over"""
    sent, until_time = [], time.monotonic() + SECONDS

    def repeat():
        while time.monotonic() < until_time:
            body = json.dumps({"session_id": "robot", "text": "I am away.", "message_id": len(sent)}).encode()
            timestamp, signature = sign_payload(SECRET, body)
            headers = {"X-Zolva-Timestamp": timestamp, "X-Zolva-Signature": signature}
            sent.append(bank.client.post("/channels/app/bench", content=body, headers=headers).status_code)
            time.sleep(0.1)

    load = bank.others_during(repeat)
    assert 202 in sent, sent
    return load, f"{len(bank.gateway.requests)} replies to {len(sent)} messages"


def killed_backup(bank):
    """Backups are killed as they write"""
    folder, killed, until_time = bank.folder / "backups", [], time.monotonic() + SECONDS
    folder.mkdir()

    def back_up():
        while time.monotonic() < until_time:
            command = [*ZOLVA, "backup", str(folder / f"{len(killed)}.zip")]
            with subprocess.Popen(command, env=bank.server.env, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None and not _writes_in(process.pid, folder):
                    time.sleep(0.002)
                process.kill()
            killed.append(process.returncode != 0)

    load = bank.others_during(back_up)
    left = len(list(folder.iterdir())) - killed.count(False)
    return load, f"{sum(killed)} killed, {left} partial files left"


def _writes_in(pid, folder):
    try:
        return any(str(link.readlink()).startswith(str(folder)) for link in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:  # A file was closed, or the process ended, while they were being listed.
        return False


FAULTS = {
    fault.__name__: fault
    for fault in (
        hanging_tool,
        statements,
        playground,
        failing_gateway,
        hanging_sink,
        auto_responder,
        huge_reply,
        killed_backup,
    )
}
