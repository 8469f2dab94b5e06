"""Verification lists all damage, and an acknowledgement covers that and nothing else."""

import json
import tracemalloc

import pytest

from audit_app.engine import writing
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError, encode_steps, leaf_hash
from audit_app.engine.steps import Step
from tests.support.audit import Tamper, history, turn
from tests.support.cli import zolva

ADMIN = {"actor": "user:root", "reason": "A bad disk"}


@pytest.fixture
def log(signed_log):
    """Checkpoints at rows 6 and 10."""
    signed_log.append(history()[:6])
    signed_log.append(history()[6:])
    return signed_log


@pytest.fixture
def tamper(log):
    return Tamper(log.store)


def listed(log):
    return [(fault.code, fault.row, fault.last or fault.row) for fault in log.verify().faults]


def rewrite_from(first, log, tamper):
    last = log.size
    tamper.delete(first, last)
    with log.store.lock():
        writing.append_rows(log.store, encode_steps([Step("tick", "", "")] * (last - first + 1)))


def test_every_damaged_row_is_listed_and_neighbours_with_one_fault_share_a_line(log, tamper):
    tamper.replace(2, "header", "get_dues", "pay_dues")
    tamper.delete(4)
    for seq in (8, 9):
        tamper.set(seq, "body", "other")
    assert listed(log) == [("row_edited", 2, 2), ("row_missing", 4, 4), ("payload_edited", 8, 9)]
    assert log.verify().fault.row == 2
    assert "Row 4 is missing.\n- Rows 8 to 9 were edited" in log.verify().summary()


def test_a_rewrite_or_a_cut_does_not_hide_behind_a_damaged_row(log, tamper):
    tamper.replace(2, "header", "get_dues", "pay_dues")
    rewrite_from(9, log, tamper)
    assert listed(log) == [("row_edited", 2, 2), ("rewritten", 7, 10)]
    tamper.delete(9, 10)
    assert listed(log) == [("row_edited", 2, 2), ("tail_cut", 9, 10)]


def test_rows_that_a_gap_keeps_from_being_compared_with_their_checkpoints_are_named(log, tamper):
    tamper.delete(8, 9)
    assert listed(log) == [("row_missing", 8, 9), ("unproven", 7, 10)]


CHANGES = {
    "another row": lambda log, tamper: tamper.delete(8),
    "the same row": lambda log, tamper: tamper.set(3, "body", "yet another"),
    "a rewrite": lambda log, tamper: rewrite_from(9, log, tamper),
    "a cut": lambda log, tamper: tamper.delete(10),
}


@pytest.mark.parametrize("change", CHANGES)
def test_damage_done_after_the_list_was_shown_is_not_acknowledged(log, tamper, change):
    tamper.set(3, "body", "other")
    assert not log.verify()
    CHANGES[change](log, tamper)
    with pytest.raises(AuditError, match="Nothing was acknowledged"):
        log.acknowledge(**ADMIN)
    assert log.signer.sink.epochs() == [1]
    log.acknowledge(fingerprint=log.verify().fingerprint, **ADMIN)
    assert log.verify()


def test_rows_that_were_added_since_the_list_was_shown_do_not_stop_its_acknowledgement(log, tamper):
    tamper.delete(9, 10)
    shown = log.verify()
    log.append(turn("c3"))
    log.acknowledge(fingerprint=shown.fingerprint, **ADMIN)
    assert log.verify()


AGAIN = {
    "content": lambda tamper: tamper.set(3, "body", "yet another"),
    "content removed": lambda tamper: tamper.set(3, "body", None),
    "content marked as erased": lambda tamper: tamper.set(3, "body", "erased:11"),
    "column": lambda tamper: tamper.set(3, "type", "feedback"),
    "header": lambda tamper: tamper.replace(3, "header", "support", "lending"),
    "row removed": lambda tamper: tamper.delete(3),
}


@pytest.mark.parametrize("change", AGAIN)
def test_a_row_that_is_changed_again_after_its_acknowledgement_is_a_new_break(log, tamper, change):
    tamper.set(3, "body", "other")
    log.acknowledge(**ADMIN)
    assert log.verify()
    AGAIN[change](tamper)
    assert (log.verify().fault.code, log.verify().fault.row) == ("changed_again", 3)
    log.acknowledge(**ADMIN)
    assert (bool(log.verify()), log.verify().damaged) == (True, ((3, 3),))


def test_a_name_that_is_changed_again_is_a_new_break(log, tamper):
    ana = log.id_of("actor", "user:ana")
    tamper.rename(ana, "0" * 32, 'actor:"user:ben"')
    log.acknowledge(**ADMIN)
    tamper.rename(ana, "0" * 32, 'actor:"user:eve"')
    assert listed(log) == [("changed_again", 7, 7)]


def test_damage_that_was_acknowledged_is_not_listed_beside_new_damage(log, tamper):
    tamper.set(3, "body", "other")
    log.acknowledge(**ADMIN)
    tamper.set(8, "body", "other")
    assert listed(log) == [("payload_edited", 8, 8)]


def test_an_acknowledgement_that_was_edited_to_excuse_more_hides_nothing(log, tamper):
    tamper.set(3, "body", "other")
    log.acknowledge(**ADMIN)
    tamper.set(8, "body", "other")
    tamper.replace(11, "header", '"damaged":[[3,3]]', '"damaged":[[3,3],[8,8]]')
    tamper.replace(11, "header", '"seals"', '"unused"')
    tamper.set(11, "hash", leaf_hash(tamper.get(11, "header")).hex())
    assert ("payload_edited", 8, 8) in listed(log)


def test_erasing_a_damaged_row_is_no_new_break_but_putting_text_back_is(log, tamper):
    tamper.replace(3, "header", "support", "lending")
    log.acknowledge(**ADMIN)
    log.erase("c1", actor="user:ana")
    assert log.verify()
    tamper.set(3, "body", "other")
    assert listed(log) == [("changed_again", 3, 3)]


def damaged_throughout(rows, step):
    log = AuditLog()
    log.append([Step("tick", "", "")] * rows)
    log.store.rows[::step] = [(*row[:8], "other") for row in log.store.rows[::step]]
    return log


def test_a_wholly_damaged_log_is_one_line_and_takes_no_more_memory_when_longer():
    def peak(rows):
        log = damaged_throughout(rows, 1)
        tracemalloc.start()
        try:
            assert listed(log) == [("payload_edited", 1, rows)]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(8000) < 1.5 * peak(2000)


def test_scattered_damage_beyond_the_list_is_counted_and_still_recorded_row_by_row():
    log = damaged_throughout(2400, 2)
    *named, rest = log.verify().faults
    assert (len(named), rest.code, rest.row, rest.last) == (1000, "more_damage", 2001, 2399)
    assert "200 more" in rest.message
    log.acknowledge(**ADMIN)
    assert len(log.verify().damaged) == 1200
    Tamper(log.store).set(2301, "body", "yet another")
    fault = log.verify().fault
    assert fault.code == "changed_again"
    assert fault.row <= 2301 <= fault.last


def test_the_commands_list_all_damage_and_acknowledge_only_the_list_that_is_named(tmp_path):
    file = tmp_path / "audit.db"
    with AuditLog(file) as log:
        log.append([step for number in range(600) for step in turn(f"c{number}")])
        tamper = Tamper(log.store)
        tamper.replace(900, "header", "support", "lending")
        tamper.delete(1500)
        for options in ([], ["--chain-only"], ["--public-key", log.public_key]):
            shown = json.loads(zolva("audit", "verify", file, "--json", *options).stdout)
            assert (shown["fault"]["row"], [fault["row"] for fault in shown["faults"]]) == (900, [900, 1500])
        tamper.set(1700, "body", "other")
    acknowledge = ("audit", "acknowledge", file, "--reason", "A bad disk")
    for fingerprint in (shown["fingerprint"], "nonsense", "", "9" * 5000 + "-a"):
        refused = zolva(*acknowledge, "--fingerprint", fingerprint)
        assert (refused.exit_code, "Row 1700 was edited" in refused.stderr) == (1, True)
    done = zolva(*acknowledge)
    assert (done.exit_code, "Row 1500 is missing" in done.stderr) == (0, True)
    assert zolva("audit", "verify", file).exit_code == 0
