"""A server's threads share one malloc arena, so that one thread reuses what another has freed."""

import platform

import pytest

from tests.support.bank import bank_files, write_files
from tests.support.server import Served

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has arenas")

#: A bank's module that starts threads as it is imported. glibc then prints a heading for each arena.
THREADS = """
import ctypes, threading

together = threading.Barrier(4)
threads = [threading.Thread(target=together.wait) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.parametrize(("env", "arenas"), [({}, 1), ({"MALLOC_ARENA_MAX": "3"}, 3)])
def test_there_is_one_arena_unless_the_operator_asks_for_more(tmp_path, monkeypatch, env, arenas):
    monkeypatch.delenv("MALLOC_ARENA_MAX", raising=False)
    files = bank_files("{ provider: openai, name: m }")
    files["tools.py"] += THREADS
    bank = write_files(tmp_path / "bank", files)
    with Served(bank, tmp_path / "data", {"OPENAI_API_KEY": "unused", **env}) as server:
        assert server.output.count("Arena ") == arenas
