"""One contract for every store. With DATABASE_URL set, `orm` runs on PostgreSQL."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from feedback_app.engine import (
    AlreadyDecided,
    Failure,
    FeedbackError,
    FeedbackQueue,
    InMemoryFailureStore,
    SqliteFailureStore,
    UnknownFailure,
    triage,
)
from feedback_app.engine.stores import PAGE
from feedback_app.stores import OrmFailureStore
from tests.feedback_app.queues import cases_in
from zolva.bridge import Message

START = datetime(2026, 3, 2, tzinfo=UTC)


@pytest.fixture(params=["memory", "file", pytest.param("orm", marks=pytest.mark.django_db(transaction=True))])
def store(request, tmp_path):
    if request.param == "orm":
        return OrmFailureStore()
    return InMemoryFailureStore() if request.param == "memory" else SqliteFailureStore(tmp_path / "f.db")


def failure(number=0, **facts):
    at = START + timedelta(seconds=number)
    said = [Message(role="user", content="मेरा ₹ 'due'?\n🙂", turn=1, at=at, agent="support")]
    given = {"session_id": f"s{number}", "kind": "thumbs_down", "customer_ref": "c1", **facts}
    return Failure(agent="support", turn=1, created_at=at, transcript=said, **given)


def test_a_failure_comes_back_as_it_went_in(store):
    store.put(one := failure(note="wrong"))
    assert store.get(one.id) == store.with_key(one.key) == one
    assert store.get("missing") is store.with_key("missing") is None


def test_a_scan_keeps_the_order_of_arrival_across_pages_and_updates(store):
    made = [failure(number) for number in range(PAGE + 5)]
    with store.lock():
        for one in made:
            store.put(one)
    FeedbackQueue(store).reject(made[3].id)
    assert [one.id for one in store.scan()] == [one.id for one in made]
    assert [one.id for one in store.scan("rejected")] == [made[3].id]
    assert len(list(store.scan("pending"))) == PAGE + 4


@pytest.mark.django_db
def test_a_scan_of_the_servers_store_fetches_a_page_at_a_time(django_assert_num_queries):
    store, moment = OrmFailureStore(), failure().created_at
    made = [failure(number).model_copy(update={"created_at": moment}) for number in range(PAGE + 5)]
    for one in made:
        store.put(one)
    with django_assert_num_queries(3):
        assert sorted(one.id for one in store.scan()) == sorted(one.id for one in made)


def test_writes_under_a_lock_that_fails_are_undone(store):
    def write_and_fail():
        with store.lock():
            store.put(failure())
            raise KeyError

    with pytest.raises(KeyError):
        write_and_fail()
    assert list(store.scan()) == []


def test_a_repeated_report_adds_its_note_and_no_second_failure(store):
    for note in ("", "wrong date", "wrong date", "and rude"):
        with store.lock():
            triage.add(store, failure(note=note))
    assert [one.note for one in store.scan()] == ["wrong date\nand rude"]


def test_a_failure_is_decided_once_until_it_is_reopened(store, tmp_path):
    queue, cohort = FeedbackQueue(store), tmp_path / "regressions.yaml"
    store.put(one := failure())
    assert queue.reject(one.id, "noise", actor="user:a").rejection == "noise"
    with pytest.raises(AlreadyDecided, match="already rejected"):
        queue.accept(one.id, cohort, expect="helps")
    assert not cohort.exists()
    queue.reopen(one.id)
    queue.accept(one.id, cohort, expect="helps", label="Wrong answer")
    assert [(found.label, found.expect) for found in queue.accepted()] == [("wrong_answer", "helps")]
    assert queue.pending() == queue.rejected() == []
    with pytest.raises(FeedbackError, match="Only a rejected"):
        queue.reopen(one.id)
    with pytest.raises(UnknownFailure):
        queue.reject("no\0such")


def test_of_several_people_accepting_at_once_one_succeeds(store, tmp_path):
    store.put(one := failure())

    def accept(number):
        try:
            return FeedbackQueue(store).accept(one.id, tmp_path / "r.yaml", expect=f"way {number}").expect
        except AlreadyDecided:
            return None
        finally:
            if isinstance(store, OrmFailureStore):
                connection.close()

    with ThreadPoolExecutor(4) as threads:
        [won] = filter(None, threads.map(accept, range(4)))
    assert [case["expect"] for case in cases_in((tmp_path / "r.yaml").read_text())] == [won]


def test_erasing_a_customer_takes_their_failures_and_cases_only(store, tmp_path):
    queue, cohort = FeedbackQueue(store), tmp_path / "r.yaml"
    made = [failure(1), failure(1, kind="flag", customer_ref=None), failure(2, customer_ref="c2")]
    for one in made:
        store.put(one)
        queue.accept(one.id, cohort, expect="helps")
    assert queue.erase("c1") == 2
    assert [one.id for one in store.scan()] == [made[2].id]
    assert [case["source"] for case in cases_in(cohort.read_text())] == [made[2].id]


def test_a_file_is_private_outlives_its_queue_and_keeps_no_erased_text(tmp_path):
    path = tmp_path / "new" / "f.db"
    FeedbackQueue(path).store.put(one := failure(note="sentinel words"))
    assert FeedbackQueue(str(path)).pending() == [one]
    assert path.stat().st_mode & 0o077 == 0
    FeedbackQueue(path).erase("c1")
    assert not any(b"sentinel" in file.read_bytes() for file in path.parent.iterdir())


def test_a_file_that_is_no_queue_is_refused_and_left_alone(tmp_path):
    (text := tmp_path / "notes.txt").write_text("not a database, but long enough to have a header")
    with pytest.raises(FeedbackError, match="not a database"):
        FeedbackQueue(text)
    assert text.read_text().startswith("not a database")
    other = sqlite3.connect(tmp_path / "other.db")
    other.execute("CREATE TABLE t (x)")
    other.close()
    with pytest.raises(FeedbackError, match="holds no failure queue"):
        SqliteFailureStore(tmp_path / "other.db", create=False)
