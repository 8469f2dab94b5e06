import threading
import time
from contextlib import closing, nullcontext

import pytest
from django.contrib.auth.models import Group
from django.db import IntegrityError, connection, transaction

from zolva_site import sqlite_write_lock

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues its own waiters"),
]


@pytest.mark.parametrize("block", [transaction.atomic, nullcontext])
def test_a_writer_that_never_rests_lets_a_waiting_one_go_next(block, monkeypatch):
    monkeypatch.setattr(sqlite_write_lock, "PATIENCE_SECONDS", 60)
    begun, holding, done = [], threading.Event(), threading.Event()

    def hog():
        with closing(connection):
            while not done.is_set():
                with transaction.atomic():
                    begun.append(True)
                    holding.set()
                    time.sleep(0.02)

    def count_overtakers(execute, *statement):
        before = len(begun)
        result = execute(*statement)
        overtaken.append(len(begun) - before)
        return result

    overtaken, thread = [], threading.Thread(target=hog)
    connection.ensure_connection()
    thread.start()
    try:
        for number in range(5):
            holding.clear()
            assert holding.wait(30)
            with connection.execute_wrapper(count_overtakers), block():
                Group.objects.create(name=f"waiter {number}")
    finally:
        done.set()
        thread.join()
    assert Group.objects.filter(name__startswith="waiter").count() == 5
    assert max(overtaken) <= 1


def test_a_write_that_fails_lets_the_next_writer_go():
    Group.objects.create(name="twice")
    with pytest.raises(IntegrityError):
        Group.objects.create(name="twice")
    assert not sqlite_write_lock._next_writer.locked()


def test_an_earlier_writer_that_keeps_waiting_only_delays_a_write(monkeypatch):
    monkeypatch.setattr(sqlite_write_lock, "PATIENCE_SECONDS", 0.01)
    with sqlite_write_lock._next_writer:
        Group.objects.create(name="late")
    assert Group.objects.filter(name="late").exists()


def test_reconnecting_adds_no_second_wrapper():
    for _ in range(2):
        connection.close()
        connection.ensure_connection()
    assert connection.execute_wrappers == [sqlite_write_lock._wait_for_earlier_writer]
