"""One contract for every store."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from django.db import DatabaseError, connection

from audit_app.engine import writing
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError, encode_steps
from audit_app.engine.steps import Step
from audit_app.engine.stores import AuditStore, InMemoryAuditStore
from tests.support.audit import history, sql, turn
from zolva_base.encryption import DataKeyError


def test_what_was_appended_comes_back_whole_and_in_order(signed_log):
    steps = history()
    assert [header.seq for header in signed_log.append(steps)] == list(range(1, 11))
    assert [row.step for row in signed_log.rows()] == steps
    assert isinstance(signed_log.store, AuditStore)
    assert signed_log.verify().summary() == "OK: 10 row(s) intact, 10 under a signed checkpoint."


def test_rows_are_found_by_type_conversation_and_customer(signed_log):
    signed_log.append(history())

    def found(**filters):
        return [header.seq for header in signed_log.headers(**filters)]

    assert found(types=["response", "sign_in"]) == [3, 6, 7, 10]
    assert found(session_id="s-c2") == [4, 5, 6]
    assert found(customer_ref="c1", after=2) == [3, 8, 9, 10]
    assert found(customer_ref="c1", session_id="s-c2") == found(customer_ref="nobody") == []
    assert [row[0] for row in signed_log.store.read(0, 2, ("type", "user_msg"), newest_first=True)] == [8, 4]
    assert signed_log.sessions_of("c1") == ["s-c1", "s-later"]


def test_a_header_holds_no_name_and_no_free_text(signed_log):
    signed_log.append([*turn("cust-77", "+919812345678", "my secret"), Step("x", "", "", actor="user:nina")])
    chained = " ".join(str(cell) for row in signed_log.store.read(0, 9) for cell in row[:8])
    assert "never:threats" in chained
    assert [w for w in ("cust-77", "919812345678", "secret", "nina", "harsh", "tone") if w in chained] == []


@pytest.mark.parametrize("text", ["nul \0 here", "lone \ud800", "a\nb", "100% ? ' \" \\", "😀", "erased:1"])
def test_any_text_is_kept_exactly_and_the_chain_verifies(signed_log, text):
    step = Step("user_msg", text, text, {text: text}, customer_ref=text, actor=text, labels={text: text})
    signed_log.append([step])
    assert [row.step for row in signed_log.rows(session_id=text)] == [step]
    assert signed_log.verify()


def test_values_that_json_lacks_are_still_recorded(signed_log):
    loop = []
    loop.append(loop)
    signed_log.append([Step("tool_result", "s", "a", {"nan": float("nan"), "loop": loop, "set": {1}})])
    assert signed_log.row(1).step.data == {"nan": "NaN", "loop": ["[contains itself]"], "set": [1]}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Step("Not A Type", "s", "a"), "snake_case"),
        (Step("erasure", "s", "a"), "Only the log itself"),
        (Step("x", "s", "a", at=datetime(2026, 1, 1)), "time zone"),  # noqa: DTZ001
        (Step("x", "s" * 3000, "a"), "at most 2600"),
    ],
)
def test_one_bad_step_writes_nothing_of_its_batch(signed_log, bad, cause):
    with pytest.raises(AuditError, match=cause):
        signed_log.append([*turn("c1"), bad])
    assert (signed_log.size, signed_log.id_of("customer", "c1")) == (0, None)


def test_an_error_under_the_lock_undoes_rows_names_and_erasures(signed_log, store):
    signed_log.append(turn("c1"))
    with pytest.raises(ZeroDivisionError), store.lock():
        writing.append_rows(store, encode_steps(turn("c2")))
        writing.erase(store, "c1", (), (), Step("erasure", "", "", actor="system"))
        raise ZeroDivisionError
    assert [row.step.customer_ref for row in signed_log.rows()] == ["c1"] * 3
    assert signed_log.id_of("customer", "c2") is None
    assert signed_log.append(turn("c2"))[0].seq == 4
    assert signed_log.verify()


def test_writers_at_once_leave_no_gap_and_no_fork(store):
    def write(number):
        try:
            for _ in range(10):
                AuditLog(store, auto_checkpoint=False).append(turn("shared", f"s{number}"))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    log = AuditLog(store, auto_checkpoint=False)
    assert len({header.customer for header in log.headers()}) == 1
    assert (log.verify().rows, log.verify().fault) == (120, None)


def test_the_database_refuses_to_change_or_remove_a_row(signed_log, store):
    if isinstance(store, InMemoryAuditStore):
        pytest.skip("There is no database.")
    signed_log.append(history())
    own = {
        "sqlite": "INSERT OR REPLACE INTO audit_row SELECT * FROM audit_row WHERE seq = 1",
        "postgresql": "TRUNCATE audit_row",
    }
    for statement in ("UPDATE audit_row SET type = 'x'", "DELETE FROM audit_row", own[store.dialect]):
        with pytest.raises((sqlite3.Error, DatabaseError), match="cannot be changed or removed"):
            sql(store, statement)
    assert signed_log.verify().rows == 10


def test_erasure_takes_content_and_names_and_leaves_headers_and_other_customers(signed_log):
    signed_log.append(history())
    before = [row.header_text for row in signed_log.rows()]
    assert signed_log.erase("c1", actor="user:ana") == writing.Erasure(6, 2, (11,))
    rows = list(signed_log.rows())
    assert [row.header_text for row in rows[:10]] == before
    assert [row.seq for row in rows if row.erased] == [1, 2, 3, 8, 9, 10]
    assert {(r.step.session_id, r.step.customer_ref, str(r.step.data)) for r in rows[:3]} == {
        ("", None, "{}")
    }
    assert rows[3].step.data == {"text": "hello from c2"}
    assert rows[10].header.extra["erased"]["rows"] == [[1, 3], [8, 10]]
    assert signed_log.verify()
    assert signed_log.erase("c1", actor="user:ana") == writing.Erasure()


def test_a_customer_who_returns_after_erasure_cannot_be_tied_to_the_old_rows(signed_log):
    [old, *_] = signed_log.append(turn("c1"))
    signed_log.erase("c1", actor="system")
    [new, *_] = signed_log.append(turn("c1"))
    assert not {old.customer, old.conversation} & {new.customer, new.conversation}
    assert signed_log.verify()


def test_a_customers_name_goes_with_their_last_conversation(signed_log):
    signed_log.append(history())
    signed_log.erase(session_ids=["s-c1"], actor="system")
    assert signed_log.sessions_of("c1") == ["s-later"]
    signed_log.erase(session_ids=["s-later"], actor="system")
    assert signed_log.id_of("customer", "c1") is None
    assert signed_log.verify()


def test_a_large_erasure_is_recorded_in_several_rows(signed_log, monkeypatch):
    monkeypatch.setattr(writing, "ROWS_PER_ERASURE", 4)
    signed_log.append(history())
    assert signed_log.erase("c1", actor="system").recorded_in == (11, 12)
    assert signed_log.verify()


def test_an_erasure_rows_own_content_can_be_erased_and_its_list_stays(signed_log):
    signed_log.append(history())
    signed_log.erase("c1", actor="system", reason="asked by Asha")
    signed_log.erase(seqs=[11], actor="system")
    assert signed_log.row(11).erased
    assert signed_log.verify()


def test_with_a_data_key_payloads_are_ciphertext_and_need_that_key(signed_log, data_key):
    signed_log.append(turn("c1"))
    data_key("a")
    signed_log.append(turn("c2"))
    assert ["hello" in row[8] for row in signed_log.store.read(0, 9, ("type", "user_msg"))] == [True, False]
    data_key("b", "a")
    assert signed_log.row(4).step.data == {"text": "hello from c2"}
    assert signed_log.verify()
    data_key("b")
    assert signed_log.verify().summary().startswith("NOT VERIFIED: Row 4 cannot be checked.")
    with pytest.raises(DataKeyError, match="does not hold that key"):
        signed_log.row(4)
