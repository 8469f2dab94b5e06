"""A backup or restore that is killed leaves no partial copy of the data."""

import os
import signal
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.support.server import Served

#: Runs `zolva`, which sends itself a signal once the function named has handled some rows.
_INTERRUPTED = """
import os, sys
from zolva.cli import main, setup_django

signum, method, unnamed_files = sys.argv.pop(1), sys.argv.pop(1), sys.argv.pop(1)
if unnamed_files == "no":
    vars(os).pop("O_TMPFILE", None)
setup_django(migrate=False)
from zolva.backup.tables import Table

original, calls = getattr(Table, method), []

def interrupting(*arguments):
    calls.append(1)
    if len(calls) == 10:
        os.kill(os.getpid(), int(signum))
    return original(*arguments)

setattr(Table, method, interrupting)
main()
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    served = Served(None, tmp_path_factory.mktemp("killed") / "data")
    served.key("read")  # Any command migrates.
    return served


def interrupted(server, signum, method, *arguments, unnamed_files="yes"):
    command = [
        sys.executable,
        "-c",
        _INTERRUPTED,
        str(int(signum)),
        method,
        unnamed_files,
        *map(str, arguments),
    ]
    return subprocess.Popen(command, env=server.env)


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs unnamed files")
def test_a_killed_backup_leaves_nothing(server, tmp_path):
    assert interrupted(server, signal.SIGKILL, "read", "backup", tmp_path / "a.zip").wait() == -signal.SIGKILL
    assert os.listdir(tmp_path) == []


def test_without_unnamed_files_the_next_backup_removes_a_dead_ones_draft_and_spares_a_live_ones(
    server, tmp_path
):
    killed = interrupted(server, signal.SIGKILL, "read", "backup", tmp_path / "a.zip", unnamed_files="no")
    assert (killed.wait(), len(os.listdir(tmp_path))) == (-signal.SIGKILL, 1)
    paused = interrupted(server, signal.SIGSTOP, "read", "backup", tmp_path / "b.zip", unnamed_files="no")
    try:
        os.waitpid(paused.pid, os.WUNTRACED)
        assert server.cli("backup", str(tmp_path / "c.zip")).returncode == 0
    finally:
        paused.send_signal(signal.SIGCONT)
    assert (paused.wait(), sorted(os.listdir(tmp_path))) == (0, ["b.zip", "c.zip"])
    for file in tmp_path.iterdir():
        with ZipFile(file) as archive:
            assert (archive.testzip(), file.stat().st_mode & 0o777) == (None, 0o600)


def test_what_a_killed_restore_had_written_is_removed_by_the_next_command(server, tmp_path):
    assert server.cli("backup", str(file := tmp_path / "a.zip")).returncode == 0
    new = Served(None, tmp_path / "new")
    assert interrupted(new, signal.SIGKILL, "check_copy", "restore", file).wait() == -signal.SIGKILL
    assert list((tmp_path / "new").glob(".restoring-*"))
    assert new.cli("restore", str(file)).returncode == 0
    assert not list((tmp_path / "new").glob(".restoring-*"))
