"""`AuditLog("audit.db")`, in a bank's own service and from the command line."""

import json
import shutil
import subprocess
import sys

import pytest

from audit_app.engine.rows import AuditError
from audit_app.engine.steps import ResponseSource, Step, StepType
from tests.support.audit import Tamper, file_bytes, history, turn
from tests.support.bank import bank_files, calls, says, write_files
from tests.support.cli import zolva
from zolva import AgentApp, AuditLog
from zolva.bridge.fake import FakeAdapter


@pytest.fixture
def path(tmp_path):
    with AuditLog(tmp_path / "audit.db") as log:
        log.append(history())
    return tmp_path / "audit.db"


async def test_an_attached_log_records_a_turn_and_a_lost_log_stops_the_next(tmp_path):
    adapter = FakeAdapter(script=[calls("get_dues"), says("4,200."), says("unrecorded")])
    app = AgentApp.from_config(write_files(tmp_path / "bank", bank_files()), adapter=adapter)
    log = AuditLog(tmp_path / "audit.db").attach(app)
    assert await app.run("support", "s1", "what do I owe?", customer_ref="c1") == "4,200."
    types = [header.type for header in log.headers(customer_ref="c1")]
    assert (types[0], types[3:5], types[-1]) == ("user_msg", ["tool_call", "tool_result"], "response")
    assert log.verify() and log.verify(incremental=True)
    (tmp_path / "audit.db").unlink()
    with pytest.raises(Exception, match=r"could not be recorded|cannot be used"):
        await app.run("support", "s1", "again", customer_ref="c1")
    assert not log.verify()


def test_a_file_that_was_deleted_is_a_break_for_the_log_made_in_its_place(path):
    path.unlink()
    with AuditLog(path) as log:
        assert log.verify().fault.code == "tail_cut"


def test_two_processes_share_one_file_one_key_and_one_chain(tmp_path):
    code = (
        "import sys; from zolva import AuditLog, Step\nlog = AuditLog(sys.argv[1])\n"
        "for _ in range(30): log.append([Step('tick', 's', 'a')])\nassert 'django' not in sys.modules"
    )
    command = [sys.executable, "-c", code, tmp_path / "audit.db"]
    writers = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 2
    assert zolva("audit", "verify", tmp_path / "audit.db").stdout.startswith("OK: 60 row(s) intact, 60 under")


def test_the_command_names_the_first_bad_row(path):
    assert zolva("audit", "verify", path).exit_code == 0
    with AuditLog(path) as log:
        Tamper(log.store).replace(6, "body", "4,200", "1")
    result = zolva("audit", "verify", path, "--json")
    assert (result.exit_code, json.loads(result.stdout)["fault"]["row"]) == (1, 6)


def test_an_auditor_verifies_a_copy_with_their_own_key_and_checkpoints(path, tmp_path):
    (tmp_path / "key.txt").write_text("\ufeff" + zolva("audit", "key", path).stdout, newline="\r\n")
    copy = shutil.copy(path, tmp_path / "copy.db")
    assert zolva("audit", "verify", copy).exit_code == 1
    assert "would not show" in zolva("audit", "verify", copy, "--chain-only").stdout
    held = ["audit", "verify", copy, "--checkpoints", f"{path}.checkpoints", "--public-key"]
    assert zolva(*held, tmp_path / "key.txt").exit_code == 0
    other = zolva(*held, zolva("audit", "key", "--new", tmp_path / "other.key").stdout.strip())
    assert (other.exit_code, "cannot be trusted" in other.stdout) == (1, True)


@pytest.mark.parametrize("content", [None, b"", b"not a database, though long enough to have a header" * 9])
def test_a_log_that_is_missing_is_an_error_and_is_not_made(tmp_path, content):
    if content is not None:
        (tmp_path / "audit.db").write_bytes(content)
    result = zolva("audit", "verify", tmp_path / "audit.db")
    assert (result.exit_code, "audit.db" in result.stderr, result.stdout) == (1, True, "")
    assert len(list(tmp_path.iterdir())) == (content is not None)


def test_an_empty_log_proves_nothing(tmp_path):
    AuditLog(tmp_path / "audit.db").close()
    assert zolva("audit", "verify", tmp_path / "audit.db").exit_code == 1


def test_a_restored_backup_is_a_break_until_it_is_acknowledged(path, tmp_path):
    backup = shutil.copy(path, tmp_path / "backup")
    with AuditLog(path) as log:
        log.append(turn("c3"))
    shutil.copy(backup, path)
    assert "row 11 and those after it are gone" in zolva("audit", "verify", path).stdout
    assert zolva("audit", "checkpoint", path).exit_code == 1
    assert zolva("audit", "acknowledge", path, "--reason", "Restored a backup").exit_code == 0
    assert "epoch 2" in zolva("audit", "verify", path).stdout


def test_the_erase_command_leaves_no_trace_in_the_files(path):
    with AuditLog(path) as log:
        for number in range(40):
            log.append(
                [*turn("cust-gone", f"sess-gone-{number}", "my marker " * number), *turn(f"c{number}")]
            )
        assert b"my marker" in file_bytes(path)
        assert zolva("audit", "erase", path, "--customer", "cust-gone").exit_code == 0
        assert [w for w in (b"my marker", b"cust-gone", b"sess-gone") if w in file_bytes(path)] == []
        assert log.verify()


def test_an_erasure_needs_an_actor(path):
    with AuditLog(path) as log, pytest.raises(AuditError, match="actor"):
        log.erase("c1", actor="")


def test_a_step_made_with_enum_members_is_stored_and_printed_as_with_plain_strings():
    step = Step(StepType.RESPONSE, "s1", "support", labels={"source": ResponseSource.MODEL})
    log = AuditLog()
    log.append([step])
    [row] = log.rows(types=[StepType.RESPONSE])
    assert '"type":"response"' in row.header_text
    assert '"labels":{"source":"model"}' in row.header_text
    assert row.step == step
    assert repr(row.step) == repr(step)
