"""A throw-away PostgreSQL, PgBouncer and Redis on loopback, for tests that stop and restart them."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg
import redis

from tests.support.server import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _program(name, package):
    """Debian keeps PostgreSQL's server programs and PgBouncer off PATH."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders), "/usr/sbin"]))
    assert found, f"These tests need `{name}`. Install the package {package}."
    return found


class Postgres:
    """A context manager. It keeps its port and its data across `stop` and `start`."""

    def __init__(self):
        self.port, self._numbers = free_port(), count(1)
        # PostgreSQL refuses to run as root.
        self._user = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="zolva-postgres-"))
        if self._user:
            shutil.chown(self._folder, **self._user)
        self._run("initdb", "-U", "zolva", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        return self.start()

    def __exit__(self, *exc):
        if self.running:
            self.stop()
        shutil.rmtree(self._folder)

    @property
    def running(self):
        return (self._folder / "data" / "postmaster.pid").exists()

    @property
    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += " -c max_connections=300"
        options += " -c fsync=off"  # That matters only if the machine crashes. Tests crash only PostgreSQL.
        self._run("pg_ctl", "start", "--wait", "-l", str(self._folder / "log"), "-o", options)
        return self

    def stop(self, mode="immediate"):
        """`immediate` is a crash, from which the next start recovers. `fast` is an orderly stop."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    @contextmanager
    def frozen(self):
        """Its processes stand still. Its connections stay open, and nothing answers on them."""
        postmaster = psutil.Process(int((self._folder / "data" / "postmaster.pid").read_text().split()[0]))
        postmaster.suspend()
        children = postmaster.children()
        try:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
            yield
        finally:
            for process in (*children, postmaster):
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def database(self):
        """The URL of a new, empty database."""
        name = f"zolva{next(self._numbers)}"
        query(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgres://zolva@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        command = [_program(name, "postgresql"), *arguments, "-D", str(self._folder / "data")]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._user)
        assert done.returncode == 0, done.stdout + done.stderr


def query(url, sql, parameters=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


class PgBouncer:
    """A context manager: a pooler in transaction mode, in front of a `Postgres`.

    It deals its connections out in turn, so that state left in a session soon meets another client.
    """

    def __init__(self, postgres):
        self.port, self._postgres = free_port(), postgres

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="zolva-pgbouncer-"))
        self._folder.chmod(0o755)
        (self._folder / "users").write_text('"zolva" ""\n')
        (self._folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\nserver_round_robin = 1\ndefault_pool_size = 6\n"
        )
        command = [_program("pgbouncer", "pgbouncer"), "--quiet", "ini"]
        self._process = subprocess.Popen(command, cwd=self._folder, **self._postgres._user)
        until(self._answers)
        return self

    def __exit__(self, *exc):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def through(self, url):
        """The address of the same database, by way of the pooler."""
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _answers(self):
        assert self._process.poll() is None, "PgBouncer did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Redis:
    """A context manager. It keeps its port across `stop` and `start`, and none of its data."""

    def __init__(self):
        self.port, self._process = free_port(), None
        self.url = f"redis://127.0.0.1:{self.port}/0"

    @property
    def running(self):
        return self._process is not None

    def start(self):
        program = _program("redis-server", "redis-server")
        command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(self._answers)
        return self

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    __enter__ = start

    def __exit__(self, *exc):
        self.stop()

    def _answers(self):
        assert self._process.poll() is None, "Redis did not start"
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False
