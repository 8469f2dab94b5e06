"""The server's running count always equals a count of the whole log."""

import random
import threading
from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit_app.chain import server_log
from audit_app.engine.scorecard.figures import FIGURES as DEFINITIONS
from audit_app.models import AuditRow
from audit_app.scorecard import aggregation, selectors
from audit_app.scorecard.models import Cell, Progress, StoredTally
from audit_app.services import record
from audit_app.stores import set_guards
from tests.support.scorecard_history import FIGURES, FIRST, SECOND, Chat, day, figures_in, history
from zolva import scorecard

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def kept(**filters):
    return selectors.scorecard(selectors.scope(**filters))


def tangle(rng):
    """Few customers and sessions, interleaved, each on a clock of its own."""
    steps = []
    chats = [
        Chat(steps, f"s{n}", None, day(rng.randint(1, 20)), channel=rng.choice(["", "app"]))
        for n in range(12)
    ]
    for _ in range(150):
        chat = rng.choice(chats).later(hours=rng.choice([0, 0, 0, 1, 23, 24, 170]))
        chat.customer = chat.customer or rng.choice([None, None, "c1", "c2", "c3"])
        chat.agent, chat.release = rng.choice(["a", "A", 'a"%']), rng.choice([FIRST, SECOND])
        turn = rng.randint(0, chat.turn)
        match rng.randrange(10):
            case 0:
                chat.asks(recontact_days=2).handed_over()
            case 1:
                chat.add("resume", needed=rng.random() < 0.5)
            case 2:
                chat.add("feedback", on=turn, signal=rng.choice(["thumbs_up", "thumbs_down"]))
            case 3:
                kind = rng.choice(["accepted", "rejected", "reopened", "fixed"])
                chat.add(f"failure_{kind}", on=turn, failure=turn, label="false_refusal", seconds=turn * 99)
            case 4:
                chat.blocked("never:threats")
            case _:
                chat.answered(tokens=rng.randrange(300))
    return steps


@pytest.mark.parametrize("seed", range(6))
def test_any_batching_and_any_clock_give_the_figures_of_the_whole_log(seed, clock, monkeypatch):
    rng = random.Random(seed)
    record(*tangle(rng))
    more = True
    while more:
        monkeypatch.setattr(aggregation, "ROWS_PER_STEP", rng.choice([1, 2, 7, 60]))
        clock.at = day(1) + timedelta(hours=rng.randrange(1500))
        more = aggregation.count_batch()
        aggregation.settle_batch()
    for filters in [
        {},
        {"since": "300h"},
        {"since": "2026-07-09T10:00", "until": "2026-07-20T11:00"},
        {"since": "2026-07-12T03:00", "until": "2026-07-12T23:00"},
        {"until": "2026-07-15", "agent": "a"},
        {"agent": 'a"%', "channel": "app", "release": SECOND[:10]},
    ]:
        clock.at = day(1) + timedelta(hours=rng.randrange(1500))
        card = kept(**filters)
        assert card == scorecard(server_log(), **filters)
        for name, definition in DEFINITIONS.items():
            sizes = [
                selectors.conversations(card.scope, part).count()
                for part in (definition.counted, definition.sample)
            ]
            assert sizes == [card.figures[name].count, card.figures[name].sample], name


def test_a_replica_that_was_overtaken_writes_nothing(monkeypatch):
    record(*history())
    commit = aggregation._commit

    def overtaken(*arguments, **reached):
        monkeypatch.setattr(aggregation, "_commit", commit)
        aggregation.count_batch()
        return commit(*arguments, **reached)

    monkeypatch.setattr(aggregation, "_counting", nullcontext())
    monkeypatch.setattr(aggregation, "_commit", overtaken)
    assert aggregation.count_batch() is True
    assert figures_in(kept().as_json()) == FIGURES


@pytest.mark.django_db(transaction=True)
def test_replicas_counting_while_rows_arrive_count_each_once(monkeypatch):
    monkeypatch.setattr(aggregation, "_counting", nullcontext())
    monkeypatch.setattr(aggregation, "ROWS_PER_STEP", 9)
    steps, errors, done = tangle(random.Random(1)), [], threading.Event()

    def replica():
        try:
            while not done.wait(0.005):
                aggregation.tick()
            aggregation.catch_up()
        except Exception as error:
            errors.append(error)
        finally:
            connection.close()

    threads = [threading.Thread(target=replica) for _ in range(3)]
    for thread in threads:
        thread.start()
    for start in range(0, len(steps), 20):
        record(*steps[start : start + 20])
    done.set()
    for thread in threads:
        thread.join()
    assert errors == []
    assert kept() == scorecard(server_log())


def test_recording_a_step_touches_no_scorecard_table_and_reading_scans_no_log():
    with CaptureQueriesContext(connection) as writing:
        record(*history())
    aggregation.catch_up()
    with CaptureQueriesContext(connection) as reading:
        kept(since="20d")
    assert writing and not [query for query in writing if "scorecard_" in query["sql"]]
    # Only the acknowledgements are read, by the index on type, to say how many rows were left out.
    of_the_log = [query["sql"] for query in reading if "audit_" in query["sql"]]
    assert reading and all("r.type = 'epoch_opened'" in sql for sql in of_the_log)


def test_conversations_that_are_alike_share_a_cell_and_settle_together(clock):
    steps = []
    for number in range(40):
        Chat(steps, f"s{number}", f"c{number}", day(30)).answered()
    record(*steps)
    aggregation.tick()
    clock.at += timedelta(days=7)
    aggregation.tick()
    assert list(Cell.objects.values_list("conversations", "tokens")) == [(40, 4000)]
    assert not StoredTally.objects.filter(pending=1).exists()


def test_a_log_whose_end_was_replaced_is_counted_again():
    record(*history())
    aggregation.catch_up()
    set_guards(connection, on=False)
    AuditRow.objects.filter(seq__gt=4).delete()
    set_guards(connection, on=True)
    record(*tangle(random.Random(2)))
    aggregation.catch_up()
    assert kept() == scorecard(server_log())


@pytest.mark.parametrize("how", ["upgrade", "rebuild"])
def test_wrong_tables_are_mended_by_a_new_version_or_on_request(how):
    record(*history())
    aggregation.catch_up()
    Cell.objects.update(conversations=99)
    if how == "upgrade":
        Progress.objects.update(version=0)
    (aggregation.catch_up if how == "upgrade" else aggregation.rebuild)()
    assert figures_in(kept().as_json()) == FIGURES


def test_odd_labels_do_not_stop_the_count():
    steps = []
    chat = Chat(steps, "s\0", "c1", day(1), agent="a\0\ud800\n", channel="\0").asks(recontact_days=10**30)
    chat.add("model_result", input_tokens=10**30, output_tokens="many").add("failure_fixed", seconds=-5)
    record(*steps)
    aggregation.catch_up()
    assert kept() == scorecard(server_log()) and kept().conversations == 1
