"""While the embeddings are down, search is by keywords, and there is an alert."""

import threading
import time

import pytest

from agents_app.engine.bridge import deadline
from agents_app.engine.knowledge.embeddings import health
from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable
from agents_app.engine.knowledge.embeddings.index import VectorIndex
from tests.support.embeddings import embeddings_of, error, index_of
from tests.support.knowledge import FEES, HelpDesk, searches
from tests.support.loopback import Reply
from tests.support.server import until

ANSWER = f"A wire costs $25. [source: {FEES}]"


@pytest.mark.parametrize("from_the_start", [True, False])
async def test_customers_are_answered_by_keywords_with_one_alert_until_it_is_back(
    service, tmp_path, from_the_start
):
    service.outage = error(503) if from_the_start else None
    desk = HelpDesk(tmp_path, [searches("wire fee"), ANSWER] * 3, files=service.settings_file())
    service.outage = error(503)
    for _ in range(2):
        assert [source.article for source in (await desk.say()).sources] == [FEES]
    service.outage = None
    until(lambda: not desk.app.runtime.knowledge.vectors.fault)
    await desk.say()
    modes = [(step.labels["mode"], "degraded" in step.labels) for step in desk.steps_of("knowledge_search")]
    assert modes == [("keywords", True), ("keywords", True), ("hybrid", False)]
    (alert,) = desk.steps_of("alert")
    assert alert.labels["event"] == "embeddings_down" and "503" in alert.data["detail"]


async def test_a_rehearsal_leaves_the_alert_to_a_real_turn(service, tmp_path):
    service.outage = error(503)
    desk = HelpDesk(tmp_path, [searches("wire fee"), ANSWER] * 2, files=service.settings_file())
    assert (await desk.app.rehearsal().respond("support", "s0", "What does a wire cost?")).sources
    assert desk.steps_of("alert") == []
    await desk.say()
    assert len(desk.steps_of("alert")) == 1


async def test_no_search_or_release_waits_for_a_service_that_is_known_to_be_down(service):
    index = index_of(["fees"], service.setting(timeout=3600))
    service.script(error(401))
    service.outage = Reply(json={"data": []}, stall=True)
    for query in ("first", "second"):
        with pytest.raises(EmbeddingsUnavailable, match="401"):
            await index.similarities(query)
    assert "401" in index_of(["fees", "limits"], service.setting(timeout=3600)).fault
    assert ["second"] not in [request.json["input"] for request in service.requests]


@pytest.mark.parametrize("texts", [["fees"], ["fees", "limits"]], ids=["cached", "not cached"])
async def test_a_later_release_waits_for_a_service_that_nothing_has_tried_since_it_failed(
    service, monkeypatch, texts
):
    """As when a worker's gate meets an outage, and is run again the next day."""
    index_of(["fees"], service.setting())
    embeddings = embeddings_of(service.setting())
    embeddings.health.failed("The service answered 503.")
    monkeypatch.setattr(health, "monotonic", lambda: time.monotonic() + 86_400)
    assert VectorIndex(texts, embeddings).fault == ""


async def test_past_the_callers_deadline_the_index_fills_in_the_background_with_no_alert(service):
    may_answer = threading.Event()
    service.tamper = lambda items: may_answer.wait(20) and items
    with deadline(0.01):
        index = index_of(["fees"], service.setting())
    with pytest.raises(EmbeddingsUnavailable, match="still being embedded"):
        await index.similarities("fees")
    assert index.take_alert() is None
    may_answer.set()
    until(lambda: not index.fault)
    assert list(await index.similarities("fees")) == pytest.approx([1], abs=1e-4)


def test_an_index_that_is_dropped_stops_trying(service):
    service.outage = error(503)
    earlier = set(threading.enumerate())
    index = index_of(["fees"], service.setting())
    (worker,) = (each for each in set(threading.enumerate()) - earlier if each.name == "zolva-embeddings")
    del index
    worker.join(20)
    assert not worker.is_alive()


def test_an_alert_is_repeated_every_ten_minutes_and_a_new_outage_gets_its_own(monkeypatch):
    state = health.Health()

    def alerts(second, *, is_down=True):
        monkeypatch.setattr(health, "monotonic", lambda: second)
        state.failed("It is down.") if is_down else state.recovered()
        return state.take_alert() is not None

    assert [alerts(second) for second in (0, 1, 599, 600, 601)] == [True, False, False, True, False]
    assert state.seconds_to_retry() == 30
    assert not alerts(602, is_down=False)
    assert (alerts(610), state.seconds_to_retry()) == (False, 1)
    assert [alerts(second) for second in (660, 1000)] == [True, False]
    assert not alerts(2000, is_down=False)
