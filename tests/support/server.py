"""The server for tests: in this process (`publish`, `running`) or as `zolva serve` (`Served`)."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from django.conf import settings

from tests.support.bank import write_files

ZOLVA = [sys.executable, "-m", "zolva"]


def publish(files_or_folder, folder=None, *, adapter=None):
    """Make a release live in the test database. `adapter` answers for the provider `scripted`."""
    from agents_app.engine.bridge import register_adapter
    from agents_app.engine.config import Workspace
    from agents_app.releases import live, selectors, services

    if adapter is not None:
        register_adapter("scripted", lambda: adapter)
    if not isinstance(files_or_folder, dict):
        workspace = Workspace.from_folder(files_or_folder)
    elif folder is not None:
        workspace = Workspace.from_folder(write_files(folder, files_or_folder))
    else:
        workspace = Workspace(files_or_folder)
    settings.ZOLVA_WORKSPACE = workspace.root
    current = selectors.live_publication()
    live.forget()
    return services.publish(
        workspace=workspace, after=current.number if current else 0, how="pipeline", actor="system"
    )


@asynccontextmanager
async def running(key=None, *, jobs=True):
    """An httpx client on the ASGI application, with the background jobs going. Needs `transactional_db`."""
    from agents_app.conversations.scheduler import scheduler
    from agents_app.server import background
    from zolva_site.asgi import application

    if jobs:
        background.start()
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    transport = httpx.ASGITransport(application)
    try:
        async with httpx.AsyncClient(
            transport=transport, base_url="http://localhost", headers=headers
        ) as client:
            yield client
    finally:
        await scheduler().drain(5)
        await background.stop()
        await background.run_in_thread(lambda: None)
        scheduler().draining = False


async def say(client, text, session_id="s1", *, agent="support", key=None, **body):
    """Post a customer's message, by default as customer c1."""
    body = {"session_id": session_id, "text": text, "customer_ref": "c1", **body}
    headers = {"Idempotency-Key": key} if key else {}
    return await client.post(f"/api/v1/agents/{agent}/messages", json=body, headers=headers)


async def db(job):
    """Run ORM code from an async test."""
    from agents_app.server import database

    return await database.read(job)


async def eventually(probe, seconds=20):
    """Await `probe()` until it gives something true, and return that."""
    async with asyncio.timeout(seconds):
        while not (found := await probe()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return found


def until(probe, seconds=45):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Served:
    """A real `zolva serve` on a free port, with a data folder of its own. A context manager."""

    #: Under pytest, `tests.support.shortcuts` sets these two. Benchmarks run without them.
    fork_server = None
    copy_migrated_database = None

    def __init__(self, workspace, data_dir, env=None, command=None):
        self.command = command or ["serve", str(workspace)]
        inherited = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
        self.env = {**inherited, "ZOLVA_DATA_DIR": str(data_dir), **(env or {})}
        self.log = Path(f"{data_dir}-{id(self)}.log")
        self.process, self.url = None, None

    def cli(self, *args, input=None):
        if self.fork_server and self.fork_server.can_run(self.env):
            return self.fork_server.run(args, self.env, input)
        return subprocess.run([*ZOLVA, *args], env=self.env, input=input, capture_output=True, text=True)

    def key(self, *scopes):
        self._prepare_database()
        options = [part for scope in scopes for part in ("--scope", scope)]
        made = self.cli("apikey", "create", f"test-{time.time_ns()}", *options)
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()

    def client(self, key):
        return httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {key}"}, timeout=60)

    def _prepare_database(self):
        if self.copy_migrated_database and self.command[0] == "serve" and "DATABASE_URL" not in self.env:
            self.copy_migrated_database(Path(self.env["ZOLVA_DATA_DIR"]))

    def spawn(self, args, program=ZOLVA):
        """Start a process that writes to the log."""
        if program is ZOLVA and self.fork_server and self.fork_server.can_run(self.env):
            return self.fork_server.start(args, self.env, self.log, self.log)
        with self.log.open("a") as log:
            return subprocess.Popen([*program, *args], env=self.env, stdout=log, stderr=log)

    def start(self, ready=r"(http://127\.0\.0\.1:\d+)"):
        """A restart listens on the same port."""
        port = self.url.rpartition(":")[2] if self.url else "0"
        seen = len(self.output)
        self._prepare_database()
        self.process = self.spawn([*self.command, "--port", port])

        def announced():
            assert self.process.poll() is None, self.output
            return re.search(ready, self.output[seen:])

        self.url = until(announced, 180)[1]
        return self

    @property
    def output(self):
        return self.log.read_text() if self.log.exists() else ""

    def stop(self, signum=signal.SIGTERM):
        self.process.send_signal(signum)
        return self.process.wait(60)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            if self.process:
                self.process.kill()  # One that is too slow to start would outlive the tests.
            raise

    def __exit__(self, *exc):
        self.stop(signal.SIGKILL)
