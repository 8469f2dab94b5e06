"""Whatever is done to a stored log, `verify` fails and says where."""

import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from audit_app.engine import writing
from audit_app.engine.checkpoints import SigningKey
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError, encode_steps, leaf_hash
from audit_app.engine.sinks import FolderSink
from audit_app.engine.steps import Step
from audit_app.engine.verifier import Cursor, Verifier
from tests.support.audit import COLUMNS, Tamper, history, turn


@pytest.fixture
def log(signed_log):
    signed_log.append(history()[:6])
    signed_log.append(history()[6:])
    assert signed_log.verify()
    return signed_log


@pytest.fixture
def tamper(log):
    return Tamper(log.store)


def unsigned(log, steps, extra=None):
    with log.store.lock():
        writing.append_rows(log.store, encode_steps(steps, extra))


def edit_and_rehash(tamper, log):
    tamper.replace(5, "header", "get_dues", "pay_dues")
    tamper.set(5, "hash", leaf_hash(tamper.get(5, "header")).hex())


def move_text_between_rows(tamper, log):
    tamper.set(4, "body", tamper.get(1, "body"))


def move_text_between_fields(tamper, log):
    tamper.replace(3, "body", 'harsh","Because', '","harshBecause')


def move_text_between_columns(tamper, log):
    tamper.set(7, "customer", tamper.get(7, "actor"))
    tamper.set(7, "actor", "")


def move_text_between_salt_and_name(tamper, log):
    [(id, salt, name)] = log.store.read_names("id", [log.id_of("customer", "c2")])
    tamper.rename(id, salt[:-1], salt[-1] + name)


def rename_a_customer(tamper, log):
    [(id, salt, _)] = log.store.read_names("id", [log.id_of("customer", "c2")])
    tamper.rename(id, salt, 'customer:"c3"')


def rewrite(first):
    def change(tamper, log):
        tamper.delete(first, 10)
        unsigned(log, [Step("user_msg", "s-c1", "support", {"text": "other words"})] * (11 - first))
        assert Verifier(log.store, None, None).run(Cursor()), "the chain alone cannot tell"

    return change


def borrow_an_erasure(tamper, log):
    log.erase("c2", actor="system")
    tamper.set(1, "body", "erased:11")


def forge_an_epoch(tamper, log):
    tamper.replace(3, "body", "4,200", "9,900")
    unsigned(log, [Step("epoch_opened", "", "")], {"epoch": {"number": 2, "damaged": [[3, 3]]}})


CASES = {
    "header edited": (lambda t, log: t.replace(5, "header", "get_dues", "pay"), "row_edited", 5, None),
    "header edited and hashed again": (edit_and_rehash, "link_broken", 5, 6),
    "content edited": (lambda t, log: t.replace(3, "body", "4,200", "9,900"), "payload_edited", 3, None),
    "content removed": (lambda t, log: t.set(3, "body", None), "payload_missing", 3, None),
    "content marked as erased": (lambda t, log: t.set(3, "body", "erased:7"), "payload_missing", 3, None),
    "another's erasure borrowed": (borrow_an_erasure, "payload_missing", 1, None),
    "column edited": (lambda t, log: t.set(2, "type", "response"), "column_edited", 2, None),
    "row removed": (lambda t, log: t.delete(4), "row_missing", 4, 4),
    "first rows removed": (lambda t, log: t.delete(1, 3), "row_missing", 1, 3),
    "rows swapped": (lambda t, log: t.swap(4, 5), "row_moved", 4, None),
    "row moved before the start": (lambda t, log: t.set(10, "seq", 0), "row_moved", 0, None),
    "tail cut": (lambda t, log: t.delete(9, 10), "tail_cut", 9, 10),
    "all rows deleted": (lambda t, log: t.delete(1, 10), "tail_cut", 1, 6),
    "chain rewritten": (rewrite(1), "rewritten", 1, 6),
    "tail rewritten": (rewrite(9), "rewritten", 7, 10),
    "text moved between rows": (move_text_between_rows, "payload_edited", 4, None),
    "text moved between fields": (move_text_between_fields, "payload_edited", 3, None),
    "text moved between columns": (move_text_between_columns, "column_edited", 7, None),
    "text moved between salt and name": (move_text_between_salt_and_name, "name_edited", 4, None),
    "customer renamed": (rename_a_customer, "name_edited", 4, None),
    "epoch forged": (forge_an_epoch, "epoch_unsigned", 11, None),
}


@pytest.mark.parametrize("case", CASES)
def test_verify_fails_and_says_where(log, tamper, case):
    change, *expected = CASES[case]
    change(tamper, log)
    result = log.verify()
    assert not result
    assert [result.fault.code, result.fault.row, result.fault.last] == expected
    assert result.summary().startswith("BROKEN: ")
    assert str(result.fault.row) in result.summary()
    with pytest.raises(AuditError):
        log.checkpoint()


_CHARACTERS = st.sampled_from('0123456789abcdefAF"\\,:{} \n$é') | st.characters(
    codec="utf-8", min_codepoint=1
)


@pytest.mark.parametrize("encrypted", [False, True])
def test_any_single_change_to_anything_stored_is_caught(signed_log, data_key, encrypted):
    if encrypted:
        data_key("k")
    signed_log.append(history())
    signed_log.erase("c2", actor="user:ana")
    tamper = Tamper(signed_log.store)

    @settings(max_examples=250, suppress_health_check=list(HealthCheck))
    @given(
        seq=st.integers(1, 11),
        column=st.sampled_from([*COLUMNS[1:], "header", "body", "header", "body"]),
        place=st.integers(0, 10_000),
        edit=st.sampled_from(["replace", "insert", "delete", "cut"]),
        character=_CHARACTERS,
    )
    def caught(seq, column, place, edit, character):
        old = tamper.get(seq, column)
        at = place % (len(old) + 1)
        rest = {"insert": character + old[at:], "replace": character + old[at + 1 :], "delete": old[at + 1 :]}
        new = old[:at] + rest.get(edit, "")
        tamper.set(seq, column, new)
        try:
            result = signed_log.verify()
        finally:
            tamper.set(seq, column, old)
        assert bool(result) == (new == old)
        # Damage to the erasure row first shows in the rows that it accounts for.
        assert result or result.fault.row == seq or (seq, result.fault.row) == (11, 4)

    caught()
    assert signed_log.verify()


def test_every_character_of_a_header_and_a_payload_counts():
    log = AuditLog()
    log.append(turn("c1"))
    tamper, missed = Tamper(log.store), []
    for column in COLUMNS[1:]:
        old = tamper.get(3, column)
        for at, character in enumerate(old):
            tamper.set(3, column, old[:at] + chr(ord(character) ^ 1) + old[at + 1 :])
            missed += [(column, at)] if Verifier(log.store, None, None).run(Cursor()) else []
        tamper.set(3, column, old)
    assert missed == []


def test_a_log_rebuilt_and_signed_with_another_key_fails_under_the_auditors_key(log, tamper, tmp_path):
    tamper.delete(1, 10)
    forged = AuditLog(
        log.store, sink=FolderSink(tmp_path / "new"), key=SigningKey.generate("bank.example/audit")
    )
    forged.append(turn("c9"))
    assert forged.verify()
    assert forged.verify(public_key=log.public_key).fault.code == "checkpoint_invalid"


def test_a_checkpoint_that_was_edited_is_not_trusted(log, tmp_path):
    note = max((tmp_path / "notes").rglob("*.note"))
    os.chmod(note, 0o600)
    note.write_text(note.read_text().replace("\n10\n", "\n9\n"))
    assert log.verify().fault.code == "checkpoint_invalid"


def test_rows_with_no_checkpoints_at_all_are_a_break(log, tmp_path):
    shutil.rmtree(tmp_path / "notes")
    assert log.verify().fault.code == "checkpoints_missing"


def test_an_incremental_run_reads_only_new_rows_and_still_notices_a_cut(log, tamper):
    log.append(turn("c3"))
    result = log.verify(incremental=True)
    assert (result.rows, result.checked) == (13, 3)
    tamper.delete(13)
    assert log.verify(incremental=True).fault.code == "tail_cut"


@pytest.mark.parametrize("case", [name for name in CASES if name != "row moved before the start"])
def test_an_acknowledged_break_opens_an_epoch_that_catches_the_next_one(log, tamper, case):
    CASES[case][0](tamper, log)
    assert not log.verify()
    opened = log.acknowledge(actor="user:root", reason="Restored Monday's backup")
    [*_, last] = log.append(turn("c5"))
    result = log.verify()
    assert (result.fault, result.epoch) == (None, opened.epoch)
    assert "acknowledged break" in result.summary()
    assert opened.note.startswith(f"bank.example/audit/epoch-{opened.epoch}\n")
    assert log.signer.sink.epochs() == [1, opened.epoch]
    tamper.replace(last.seq, "body", "4,200", "1")
    assert log.verify().fault.row == last.seq


def test_an_intact_log_has_no_break_to_acknowledge(log):
    with pytest.raises(AuditError, match="intact"):
        log.acknowledge(actor="user:root", reason="just in case")
