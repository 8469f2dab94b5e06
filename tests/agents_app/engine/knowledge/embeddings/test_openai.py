"""Embeddings from an OpenAI-compatible endpoint."""

import pytest

from agents_app.engine.config import ConfigError
from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable
from tests.support.embeddings import KEY, error, index_of
from tests.support.loopback import Reply

TEXTS = ["lost card", "mortgage rates", "wire fees"]


def without_index(items):
    return [{"embedding": item["embedding"]} for item in items]


def with_vector(vector):
    return lambda items: [{**item, "embedding": vector} for item in items]


@pytest.mark.parametrize("tamper", [list, lambda items: items[::-1], without_index])
async def test_each_text_gets_the_cosine_of_its_own_vector(service, tamper):
    service.tamper = tamper
    index = index_of([*TEXTS, None, " ", "lost card"], service.setting(batch_size=2))
    assert list(await index.similarities("card lost")) == pytest.approx([1, 0, 0, 0, 0, 1], abs=0.04)
    assert [request.json["input"] for request in service.requests] == [TEXTS[:2], TEXTS[2:], ["card lost"]]


async def test_requests_carry_the_headers_extra_fields_and_prefixes(service):
    extras = {"headers": {"X-Team": "cards"}, "extra_body": {"dimensions": 256}}
    index = index_of(["fees"], service.setting(query_prefix="query: ", passage_prefix="passage: ", **extras))
    await index.similarities("cost")
    assert service.embedded == ["passage: fees", "query: cost"]
    assert {(each.headers["x-team"], each.json["dimensions"]) for each in service.requests} == {
        ("cards", 256)
    }


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda items: items[1:], "not numbered once each"),
        (lambda items: items[:1] * 3, "not numbered once each"),
        (lambda items: items[:2], r"2 vector\(s\) for 3"),
        (lambda items: [], r"0 vector\(s\) for 3"),
        (lambda items: [*items[:2], {"index": 2, "embedding": [1]}], "different sizes"),
        (with_vector([1, float("nan")]), "not finite"),
        (with_vector([1, float("inf")]), "not finite"),
        (with_vector([0, 0]), "all zeros"),
        (with_vector([]), "empty"),
        (with_vector("AACAPw=="), "not a model's reply"),
    ],
)
async def test_an_answer_that_cannot_be_right_is_never_used_or_cached(service, cache, tamper, cause):
    service.tamper = tamper
    with pytest.raises(EmbeddingsUnavailable, match=cause):
        await index_of(TEXTS, service.setting()).similarities("card")
    assert not cache.exists()


async def test_zeros_for_one_text_are_no_outage(service):
    service.vector = lambda text: [float("card" in text), 0.0]
    index = index_of(["lost card", "other"], service.setting())
    with pytest.raises(EmbeddingsUnavailable, match="all zeros"):
        await index.similarities("🙂")
    assert (index.fault, list(await index.similarities("card"))) == ("", [1, 0])


async def test_a_fault_is_named_with_no_secret_and_none_of_the_services_words(service):
    index = index_of(TEXTS, service.setting())
    service.outage = error(401, "invalid_api_key", f"{KEY} may not embed 'my secret question'")
    with pytest.raises(EmbeddingsUnavailable) as raised:
        await index.similarities("my secret question")
    assert str(raised.value) == "openai answered 401 (code invalid_api_key). Check the API key."


async def test_a_brief_failure_is_tried_again_and_is_no_outage(service):
    index = index_of(TEXTS, service.setting())
    service.script(error(503))
    assert (await index.similarities("wire")).argmax() == 2
    assert index.take_alert() is None


async def test_a_query_has_a_short_time_limit_of_its_own(service, monkeypatch):
    monkeypatch.setattr("agents_app.engine.knowledge.embeddings.openai.QUERY_SECONDS", 0.1)
    index = index_of(TEXTS, service.setting(timeout=3600))
    service.outage = Reply(json={"data": []}, stall=True)
    with pytest.raises(EmbeddingsUnavailable, match="no complete answer"):
        await index.similarities("card")


async def test_a_request_that_is_too_large_is_split_and_a_text_that_is_too_long_is_cut(service):
    respond, long = service.handler, "overdraft " * 50
    service.handler = lambda request: error(413) if len(request.body) > 400 else respond(request)
    index = index_of([*TEXTS, long], service.setting())
    assert service.embedded == [*TEXTS, long[:250]]
    assert (await index.similarities("overdraft")).argmax() == 3


async def test_a_query_that_a_content_filter_declines_is_no_outage(service):
    index = index_of(TEXTS, service.setting())
    service.script(error(400, "content_filter"))
    with pytest.raises(EmbeddingsUnavailable, match="content filter"):
        await index.similarities("something rude")
    assert (index.fault, index.take_alert()) == ("", None)


async def test_an_empty_query_is_not_sent_and_a_huge_one_is_cut(service):
    index = index_of(TEXTS, service.setting())
    assert list(await index.similarities(" \n")) == [0, 0, 0]
    await index.similarities("fee " * 100_000)
    assert [len(text) for text in service.embedded[3:]] == [2000]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"api_key": "${ENV:NOT_SET}"}, "zolva.yaml:2.*NOT_SET is not set"),
        ({"api_key": None, "base_url": None}, "zolva.yaml:2.*has no API key"),
        ({"extra_body": {"input": "x"}}, "may not set input"),
    ],
)
def test_a_setting_that_cannot_work_is_a_config_error(service, monkeypatch, change, cause):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(ConfigError, match=cause):
        index_of([], service.setting(**change))
