"""Converts uploaded files in a process of its own, so that a slow or huge file cannot hold up the server."""

import os
import pickle  # nosec B403
import subprocess  # nosec B404
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from agents_app.engine.config import ConfigError
from agents_app.engine.knowledge.importing.converted import Parts, Unreadable
from agents_app.engine.knowledge.importing.formats import convert
from agents_app.engine.knowledge.importing.plan import Convert

#: Less than the minute for which proxies usually wait for a response.
MAX_SECONDS = 45
MAX_MEMORY_BYTES = 2 * 2**30


@contextmanager
def converting_apart() -> Iterator[Convert]:
    """Gives a function like `convert`, which raises `ConfigError` once the time for all the files is up."""
    # The process gets none of the server's secrets.
    env = {"PYTHONPATH": os.pathsep.join(sys.path)}
    env |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "SYSTEMROOT") if name in os.environ}
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env)  # nosec B603
    requests, answers = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
    is_late = threading.Event()

    def stop() -> None:
        is_late.set()
        process.kill()

    def convert_there(path: str, content: bytes) -> Parts:
        try:
            pickle.dump((path, content), requests)
            requests.flush()
            answer: Parts | Unreadable = pickle.load(answers)  # nosec B301
        except (OSError, EOFError, pickle.UnpicklingError):
            cause = f"took more than {MAX_SECONDS} seconds" if is_late.is_set() else "failed"
            raise ConfigError(
                f"Nothing was imported. Reading the files {cause}, and stopped at {path}. "
                "Upload them in parts, or use `zolva knowledge import --change new`, which has no time limit."
            ) from None
        if isinstance(answer, Unreadable):
            raise answer
        return answer

    timer = threading.Timer(MAX_SECONDS, stop)
    timer.start()
    try:
        yield convert_there
    finally:
        timer.cancel()
        process.kill()
        with suppress(OSError):  # It may hold a request that was not sent.
            requests.close()
        answers.close()
        process.wait()


def _serve() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The host's own limit is lower.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
            # It ends even if the server has died.
            resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS * 2, MAX_SECONDS * 2))
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            path, content = pickle.load(sys.stdin.buffer)  # nosec B301
            try:
                pickle.dump(convert(path, content), answers)
            except Unreadable as error:
                pickle.dump(error, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
