"""Runs `zolva` in processes that are forked from one that has already imported the slow modules.

Importing takes most of the time that a command needs. A forked command is still a process of its own, with
its own environment, and it loads Django's settings, apps and database itself.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

#: None of these reads a setting or an environment variable when it is imported.
PRELOADED = [
    "agents_app.engine.channels",
    "agents_app.engine.config.merging",
    "audit_app.engine.log",
    "evals_app.engine",
    "feedback_app.engine",
    "guardrails_app.engine.impact",
    "zolva.cli",
    "autobahn.websocket.protocol",
    "django.contrib.admin",
    "django.core.management",
    "django.db.migrations.executor",
    "django_stubs_ext",
    "markdown_it",
    "psycopg",
    "twisted.internet.endpoints",
    "twisted.web.http",
]


class ForkServer:
    """The tests' side. The server starts at the first command. Several threads may use it at once."""

    def __init__(self, folder):
        self._folder, self._env = folder, dict(os.environ)
        self._server, self._lock = None, threading.Lock()

    def can_run(self, env):
        """Python and glibc read their variables only as a program starts, so a fork cannot change them."""
        names = [name for name in {*env, *self._env} if name.startswith(("PYTHON", "MALLOC_"))]
        return all(env.get(name) == self._env.get(name) for name in names)

    def run(self, args, env, input=None):
        """As `subprocess.run` of `python -m zolva`, with the output captured as text."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        stdout, stderr = folder / "stdout", folder / "stderr"
        process = self.start(args, env, stdout, stderr, input)
        try:
            returncode = process.wait()
        finally:
            process.kill()  # if the test has timed out
        return subprocess.CompletedProcess(args, returncode, stdout.read_text(), stderr.read_text())

    def start(self, args, env, stdout, stderr, input=None):
        """As `subprocess.Popen`. The output is appended to the files at the two paths."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        stdin, result = folder / "stdin", folder / "returncode"
        stdin.write_text(input or "")
        files = {"stdin": stdin, "stdout": stdout, "stderr": stderr, "result": result}
        request = json.dumps({"args": args, "env": env, "cwd": os.getcwd(), **files}, default=os.fspath)
        with self._lock:
            if self._server is None:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
                self._server = subprocess.Popen([sys.executable, "-P", __file__], env=self._env, **pipes)
            print(request, file=self._server.stdin, flush=True)
            pid = self._server.stdout.readline()
        assert pid, "The fork server has ended."
        return ForkedProcess(int(pid), result)

    def close(self):
        if self._server:
            self._server.stdin.close()
            self._server.stdout.close()
            self._server.wait()


class ForkedProcess:
    """The parts of `subprocess.Popen` that tests use. The return code arrives in the file `result`."""

    def __init__(self, pid, result):
        self.pid, self._result = pid, result

    def poll(self):
        text = self._result.read_text() if self._result.exists() else ""
        return int(text) if text else None

    returncode = property(poll)

    def wait(self, timeout=None):
        began = time.monotonic()
        while self.poll() is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired("zolva", timeout)
            time.sleep(0.02)
        return self.returncode

    def send_signal(self, signum):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signum)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _serve():
    """Fork for each request. Returns the request in the command's own process, and nowhere else."""
    with open(sys.stdin.fileno(), closefd=False) as requests:
        for line in requests:
            if os.fork() == 0:
                request = json.loads(line)
                _fork_and_report(Path(request["result"]))
                return request
    sys.exit()


def _fork_and_report(result):
    """Returns in the child. The parent prints the child's id, writes its return code, and exits."""
    if child := os.fork():
        try:
            print(child, flush=True)
            _, status = os.waitpid(child, 0)
            result.write_text(str(os.waitstatus_to_exitcode(status)))
        finally:
            os._exit(0)


def _become(request):
    """Take on the command's files, environment, folder and arguments."""
    for stream, name, mode in [(0, "stdin", "r"), (1, "stdout", "a"), (2, "stderr", "a")]:
        with open(request[name], mode) as file:
            os.dup2(file.fileno(), stream)
    os.environ.clear()
    os.environ.update(request["env"])
    os.chdir(request["cwd"])
    sys.path.insert(0, request["cwd"])  # as `python -m` does
    sys.argv = ["zolva", *request["args"]]


if __name__ == "__main__":
    for module in PRELOADED:
        import_module(module)
    gc.freeze()  # Otherwise each command's collector visits, and so copies, every imported object.
    _become(_serve())
    import_module("zolva.cli").main()
