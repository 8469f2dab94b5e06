"""A second process takes over part of a long walk, and never changes the verdict."""

import os
import sys
from types import SimpleNamespace

import pytest
from django.db import transaction

from audit_app.engine import lookahead
from audit_app.engine.inspection import Inspector
from audit_app.engine.rows import leaf_hash
from audit_app.engine.verifier import Cursor, Verifier
from tests.support.audit import Tamper, turn

ROWS = 2400
in_a_file = pytest.mark.parametrize("store", ["file"], indirect=True)


@pytest.fixture
def log(signed_log, data_key):
    """Checkpoints at rows 1,500 and 2,400. The second process starts at row 1,200."""
    data_key("k")
    steps = [step for number in range(ROWS // 3) for step in turn(f"c{number}")]
    signed_log.append(steps[:1500])
    signed_log.append(steps[1500:])
    return signed_log


@pytest.fixture
def work(log, monkeypatch):
    """The rows that this process inspects. The other finishes first, so that all it finds is used."""
    done = SimpleNamespace(rows=[], processes=set(), meanwhile=lambda ahead: None)
    leaves, inspect = lookahead.Lookahead.leaves, Inspector.inspect

    def patient(ahead, *arguments):
        if ahead.process not in done.processes:
            done.processes.add(ahead.process)
            ahead.process.wait()
            done.meanwhile(ahead)
        return leaves(ahead, *arguments)

    def counted(inspector, rows, prev):
        done.rows += [row[0] for row in rows]
        return inspect(inspector, rows, prev)

    monkeypatch.setattr(lookahead, "MIN_ROWS", ROWS // 2)
    monkeypatch.setattr(lookahead.Lookahead, "leaves", patient)
    monkeypatch.setattr(Inspector, "inspect", counted)
    return done


def test_the_later_rows_of_a_sqlite_file_are_left_to_the_second_process(log, work):
    result = log.verify(parallel=True)
    assert (result.fault, result.rows, result.checked, result.signed_rows) == (None, ROWS, ROWS, ROWS)
    shared = getattr(log.store, "dialect", "") == "sqlite"
    assert work.rows == list(range(1, 1501 if shared else ROWS + 1))
    log.append(turn("later"))
    assert log.verify(incremental=True, parallel=True).checked == 3
    assert len(work.processes) == shared


def rehash(tamper, seq):
    tamper.replace(seq, "header", "support", "lending")
    tamper.set(seq, "hash", leaf_hash(tamper.get(seq, "header")).hex())


CHANGES = {
    "content in the first half": (lambda t: t.set(3, "body", "other"), "payload_edited", 3),
    "content where they meet": (lambda t: t.set(1200, "body", "other"), "payload_edited", 1200),
    "content in the second half": (lambda t: t.set(2300, "body", "other"), "payload_edited", 2300),
    "a column": (lambda t: t.set(1501, "type", "other"), "column_edited", 1501),
    "a name": (lambda t: t.rename(t.get(1801, "customer"), "0" * 32, "other"), "name_edited", 1801),
    "a link between its batches": (lambda t: rehash(t, 1711), "link_broken", 1711),
    "the last row, hashed again": (lambda t: rehash(t, ROWS), "rewritten", 1501),
    "a row removed": (lambda t: t.delete(2000), "row_missing", 2000),
    "its whole second batch removed": (lambda t: t.delete(1712, 2223), "row_missing", 1712),
    "the tail cut": (lambda t: t.delete(ROWS), "tail_cut", ROWS),
}


@in_a_file
@pytest.mark.parametrize("case", CHANGES)
def test_a_break_is_named_as_it_is_by_one_process(log, work, case):
    change, *expected = CHANGES[case]
    change(Tamper(log.store))
    result = log.verify(parallel=True)
    assert [result.fault.code, result.fault.row] == expected
    assert len(work.processes) == 1
    assert result == log.verify()


@in_a_file
def test_leaves_that_do_not_follow_from_the_last_row_read_are_not_used(log, work):
    tamper = Tamper(log.store)
    work.meanwhile = lambda ahead: rehash(tamper, 1536)
    result = Verifier(log.store, None, None).run(Cursor(), parallel=True)
    assert (result.fault.code, result.fault.row) == ("link_broken", 1536)


@in_a_file
def test_a_leaf_that_is_half_written_is_not_used(log, work):
    work.meanwhile = lambda ahead: os.truncate(ahead.descriptor, 801 * 32 + 7)
    assert log.verify(parallel=True).rows == ROWS
    assert work.rows == [*range(1, 1501), *range(2001, ROWS + 1)]


@in_a_file
@pytest.mark.parametrize("executable", ["/bin/false", "/no/such/python"])
def test_every_row_is_checked_when_the_second_process_fails(log, work, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert log.verify(parallel=True)
    assert work.rows == list(range(1, ROWS + 1))


@in_a_file
def test_the_second_process_ends_with_the_walk(log, work):
    with lookahead.start_lookahead(log.store) as ahead:
        assert ahead.first == ROWS // 2
    assert ahead.process.returncode is not None


@in_a_file
def test_no_process_starts_unasked_or_for_a_short_log(log, work, monkeypatch):
    assert log.verify()
    monkeypatch.setattr(lookahead, "MIN_ROWS", ROWS + 1)
    assert log.verify(parallel=True)
    assert not work.processes


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("store", ["orm"], indirect=True)
def test_a_change_that_only_this_transaction_sees_is_found(log, work):
    tamper = Tamper(log.store)
    with transaction.atomic():
        tamper.set(2300, "body", "other")
        assert log.verify(parallel=True).fault.row == 2300
