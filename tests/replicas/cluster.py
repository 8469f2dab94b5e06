"""Two real `zolva serve` processes and a `zolva worker`, with the bank, model and gateway around them."""

import asyncio
import json
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import httpx
import psutil
from websockets.sync.client import connect

from audit_app.engine.checkpoints import SigningKey
from tests.support.bank import bank_files, ran, write_files
from tests.support.loopback import Loopback
from tests.support.providers import MockProvider, call
from tests.support.server import ZOLVA, Served, until
from tests.support.services import query
from zolva import sign_payload

PASSWORD = "a long enough pass phrase"
POLICY = "post:\n  - block_contact_frequency: { max_contacts: 3, window_hours: 168, applies_to: outreach }\n"
SECRETS = {"OPENAI_API_KEY": "test-key", "ZOLVA_HANDOVER_SECRET": "tickets", "OUT": "out", "IN": "in"}
#: Stands for the time in which a lease or a burst's pause runs out.
END_WAITS = "UPDATE conversations_conversation SET lease_until = now() WHERE lease_until IS NOT NULL"

#: Runs `zolva` with a clock that is wrong by the seconds in its first argument.
_SKEWED = """
import sys
from datetime import timedelta
from django.utils import timezone

true, error = timezone.now, timedelta(seconds=float(sys.argv.pop(1)))
timezone.now = lambda: true() + error
from zolva.cli import main
main()
"""

_numbers = count(1)


def unique(prefix):
    return f"{prefix}{next(_numbers)}"


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


class Node(Served):
    """A server or a worker, whose clock may be wrong by `skew` seconds."""

    skew = 0

    def start(self):
        serves, seen = self.command[0] == "serve", len(self.output)
        port = ["--port", self.url.rpartition(":")[2] if self.url else "0"] if serves else []
        program = [sys.executable, "-c", _SKEWED, str(self.skew)] if self.skew else ZOLVA
        self.process = self.spawn([*self.command, *port], program)

        def announced():
            assert self.running, self.output[seen:]
            return re.search(r"(?:Serving|Working on) release \d+(?: at (\S+))?\n", self.output[seen:])

        self.url = until(announced, 180)[1]
        return self

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def freeze(self):
        """Returns once every thread has stopped. On a busy machine, some run on after the signal."""
        self.process.send_signal(signal.SIGSTOP)
        until(self._stopped)

    def _stopped(self):
        threads = psutil.Process(self.process.pid).threads()
        with suppress(psutil.NoSuchProcess):  # A thread has just ended.
            return all(psutil.Process(thread.id).status() == psutil.STATUS_STOPPED for thread in threads)
        return False

    def kill(self):
        if self.running:
            self.stop(signal.SIGKILL)


class Bank:
    """A workspace, its model and the receiver of its webhooks. A context manager.

    The model does what the last message says: `pay N`, `refund N`, `hardship`, or `wait` while `holding`.
    """

    def __init__(self, folder):
        self.folder, self.workspace, self.holding = folder, folder / "bank", False
        self.model, self.gateway = MockProvider(respond=self._respond), Loopback()
        self.stack, self.token = ExitStack(), None

    def __enter__(self):
        self.stack.enter_context(self.model)
        self.stack.enter_context(self.gateway)
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self.http = self.stack.enter_context(httpx.Client(timeout=90, limits=limits))
        write_files(self.workspace, self.files())
        return self

    def __exit__(self, *exc):
        self.stack.close()

    def files(self):
        secrets = {"secret": "${ENV:OUT}", "inbound_secret": "${ENV:IN}"}
        channels = {
            "app": {"adapter": "webhook", "url": f"{self.gateway.url}/replies", **secrets},
            "web": {"adapter": "webchat"},
        }
        backends = [{"type": "webhook", "url": f"{self.gateway.url}/tickets"}]
        more = {
            "channels.yaml": json.dumps({"channels": channels, "agents": {"support": list(channels)}}),
            "zolva.yaml": json.dumps({"handover": {"backends": backends}}),
        }
        model = json.dumps({"provider": "openai", "name": "mock", "base_url": self.model.base_url})
        return bank_files(model, policy=POLICY, files=more)

    def node(self, name, env, command="serve"):
        """Not yet started. Its data folder is named `name`."""
        node = Node(self.workspace, self.folder / name, SECRETS | env, [command, str(self.workspace)])
        self.stack.callback(node.kill)
        return node

    async def _respond(self, asked):
        last = asked.messages[-1]
        if last.role == "tool":
            return "Done."
        wish, _, rest = last.content.partition(" ")
        while wish == "wait" and self.holding:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        if wish in ("pay", "refund"):
            return call(wish, amount=int(rest))
        if wish == "hardship":
            return call("handoff", to="human-escalation", reason="Hardship")
        return f"Heard {last.content}, message {sum(m.role == 'user' for m in asked.messages)}."

    @contextmanager
    def held(self):
        """The model keeps `wait` waiting, and the tool `pay` does not return."""
        self.holding = True
        (self.workspace / "hold").touch()
        try:
            yield ThreadPoolExecutor(200)
        finally:
            self.holding = False
            (self.workspace / "hold").unlink()

    def asked(self, text):
        return sum(asked.messages[-1].content == text for asked in list(self.model.calls))

    def runs(self, tool, amount):
        return sum(line.split()[::2] == [tool, str(amount)] for line in ran(self.workspace))

    def api(self, node, path, body=None, key=None):
        headers = {"Authorization": f"Bearer {self.token}", **({"Idempotency-Key": key} if key else {})}
        if body is None:
            return self.http.get(f"{node.url}/api/v1/{path}", headers=headers)
        headers["Content-Type"] = "application/json"
        return self.http.post(f"{node.url}/api/v1/{path}", content=json.dumps(body), headers=headers)

    def say(self, node, session, text, key=None):
        body = {"session_id": session, "text": text, "customer_ref": f"c-{session}"}
        return self.api(node, "agents/support/messages", body, key)

    def webhook(self, node, session, text, **more):
        body = {"session_id": session, "text": text, "customer_ref": f"c-{session}", "message_id": text}
        raw = json.dumps(body | more).encode()
        timestamp, signature = sign_payload(SECRETS["IN"], raw)
        headers = {"X-Zolva-Timestamp": timestamp, "X-Zolva-Signature": signature}
        return self.http.post(f"{node.url}/channels/app/support", content=raw, headers=headers)

    def transcript(self, node, session, role=None):
        messages = self.api(node, f"sessions/{session}").json()["messages"]
        return [message["text"] for message in messages if role in (None, message["role"])]

    def tickets(self, node, session):
        found = self.api(node, "tickets?status=open&limit=200").json()["results"]
        return [ticket for ticket in found if ticket["session_id"] == session]

    def delivered(self, session):
        bodies = [request.json for request in list(self.gateway.requests) if request.path == "/replies"]
        return [body["text"] for body in bodies if body["session_id"].removeprefix("app:") == session]

    def ready(self, node):
        return self.http.get(f"{node.url}/readyz")

    def sign_in(self, node, name):
        """The session cookie of a user whose password is `PASSWORD`."""
        with httpx.Client(base_url=node.url, timeout=90) as browser:
            token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get("/login/").text)[1]
            form = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": token}
            assert browser.post("/login/", data=form).status_code == 302
            return {"Cookie": f"zolva_session={browser.cookies['zolva_session']}"}

    def desk(self, node, cookie):
        return connect(f"ws{node.url[4:]}/ws/desk/", origin=node.url, additional_headers=cookie, proxy=None)

    @contextmanager
    def chat(self, node, customer, minted_by):
        asked = {"channel": "web", "agent": "support", "customer_ref": customer}
        token = self.api(minted_by, "webchat/tokens", asked).json()["token"]
        with connect(f"ws{node.url[4:]}/ws/chat/v1", proxy=None) as line:
            line.send(json.dumps({"type": "auth", "token": token}))
            assert json.loads(line.recv(30))["type"] == "history"
            yield line


def hears(line, wanted, seconds=30):
    """Read frames from a socket until `wanted(frame)`."""
    deadline = time.monotonic() + seconds
    while not wanted(frame := json.loads(line.recv(deadline - time.monotonic()))):
        pass
    return frame


def shows(text):
    return lambda frame: any(text in message["text"] for message in frame.get("messages", ()))


class Cluster(Bank):
    """Its three processes start at the same moment, on an empty database."""

    def __init__(self, folder, postgres, redis):
        super().__init__(folder)
        self.postgres, self.redis, self.url = postgres, redis, postgres.database()
        self.env = {
            "DATABASE_URL": self.url,
            "REDIS_URL": redis.url,
            "ZOLVA_SECRET_KEY": "one secret key that every replica is given",
            "ZOLVA_AUDIT_KEY": SigningKey.generate().secret_text(),
            "ZOLVA_CHECKPOINT_DIR": str(folder / "checkpoints"),
        }
        self.a, self.b = self.node("a", self.env), self.node("b", self.env)
        self.worker = self.node("worker", self.env, "worker")

    def mend(self):
        """Start whatever is not running."""
        for service in (self.postgres, self.redis):
            if not service.running:
                service.start()
        if down := [node.start for node in (self.a, self.b, self.worker) if not node.running]:
            together(*down)
        if self.token is None:
            user = ("user", "create", "staff", "--role", "support", "--password-stdin")
            self.token, _ = together(
                lambda: self.a.key("chat", "desk", "read"), lambda: self.b.cli(*user, input=PASSWORD)
            )
            self.cookie = self.sign_in(self.a, "staff")
        return self

    def sql(self, text, parameters=None):
        return query(self.url, text, parameters)

    def settle(self):
        """Wait until no turn or delivery is left to do."""
        waiting = """SELECT 1 FROM conversations_conversation WHERE lease_until IS NOT NULL
                     UNION SELECT 1 FROM outbox_delivery WHERE due_at IS NOT NULL"""
        until(lambda: not self.sql(waiting), 90)

    def assert_one_gapless_chain(self):
        [(rows, first, last)] = self.sql("SELECT count(*), min(seq), max(seq) FROM audit_row")
        assert (first, last) == (1, rows)
        verified = self.worker.cli("audit", "verify")
        assert verified.returncode == 0, verified.stdout + verified.stderr
