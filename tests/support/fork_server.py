"""Runs `zolva` commands in processes forked from one that has already imported the slow modules.

Importing takes most of a short command's time. A forked command is still a process of its own, with its own
environment, and it loads Django's settings, apps and database itself. Servers are never started this way.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import threading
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
    "django.contrib.admin",
    "django.core.management",
    "django.db.migrations.executor",
    "django_stubs_ext",
    "markdown_it",
    "psycopg",
]


class ForkServer:
    """The tests' side. The server starts at the first command. `run` may be called from several threads."""

    def __init__(self):
        self._process, self._lock = None, threading.Lock()
        self._env = dict(os.environ)

    def can_run(self, env):
        """Python reads variables such as PYTHONPATH only as it starts, so a fork cannot change them."""
        names = [name for name in {*env, *self._env} if name.startswith("PYTHON")]
        return all(env.get(name) == self._env.get(name) for name in names)

    def run(self, args, env, input=None):
        """As `subprocess.run` of `python -m zolva`, with the output captured as text."""
        with tempfile.TemporaryDirectory(prefix="zolva-command-") as name:
            folder = Path(name)
            (folder / "stdin").write_text(input or "")
            os.mkfifo(folder / "returncode")
            self._send({"args": args, "env": env, "cwd": os.getcwd(), "folder": name})
            returncode = int((folder / "returncode").read_text())
            stdout, stderr = (folder / "stdout").read_text(), (folder / "stderr").read_text()
        return subprocess.CompletedProcess(["zolva", *args], returncode, stdout, stderr)

    def close(self):
        if self._process:
            self._process.communicate()

    def _send(self, request):
        with self._lock:
            if self._process is None:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
                self._process = subprocess.Popen([sys.executable, "-P", __file__], env=self._env, **pipes)
            print(json.dumps(request, default=os.fspath), file=self._process.stdin, flush=True)
            assert self._process.stdout.readline(), "The fork server has ended."


def _serve():
    """Fork for each request. Returns the request in the command's own process, and nowhere else."""
    with open(sys.stdin.fileno(), closefd=False) as requests:
        for line in requests:
            request = json.loads(line)
            if os.fork() == 0:
                _fork_and_report(Path(request["folder"], "returncode"))
                return request
            print("started", flush=True)
    sys.exit()


def _fork_and_report(fifo):
    """Returns in the child. The parent waits for the child, writes its return code and exits."""
    if child := os.fork():
        try:
            _, status = os.waitpid(child, 0)
            fifo.write_text(str(os.waitstatus_to_exitcode(status)))
        finally:
            os._exit(0)


def _become(request):
    """Take on the command's files, environment, folder and arguments."""
    for stream, name, mode in [(0, "stdin", "r"), (1, "stdout", "w"), (2, "stderr", "w")]:
        with Path(request["folder"], name).open(mode) as file:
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
