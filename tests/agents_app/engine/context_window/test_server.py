import pytest

from agents_app.conversations.models import Conversation
from tests.support.bank import calls, ran
from tests.support.changes import Window, draft_of, editor_url, text_of
from tests.support.long_conversations import SmallProvider, long_bank, said_in
from tests.support.server import db, publish, running, say
from zolva.bridge.fake import FakeAdapter

AGENT = "agents/support.yaml"


@pytest.mark.django_db(transaction=True)
async def test_the_server_recovers_remembers_the_budget_and_tells_staff(tmp_path, api_key, client_as):
    script = [calls("search", query="a", rows=680), "Found it.", calls("search", query="b", rows=680), "Yes."]
    with SmallProvider(script, key=None) as provider:
        await db(lambda: publish(long_bank(provider.model_block()), tmp_path))
        async with running(await db(lambda: api_key("chat"))) as client:
            assert (await say(client, "Find my payment")).json()["reply"] == "Found it."
            refusals = len(provider.refused)
            assert (await say(client, "And the other?")).json()["reply"] == "Yes."
    assert 0 < refusals == len(provider.refused) and ran(tmp_path) == ["search a", "search b"]
    assert said_in(provider.calls[-1].messages) == ["Find my payment", "And the other?"]

    def timeline():

        return client_as("auditor").get(f"/conversations/{Conversation.objects.get().pk}/").text

    page = await db(timeline)
    assert "The last request was too long" in page and "Shown only in part: search (turn 1)." in page
    assert "Results left out: search (turn 1)." in page


@pytest.mark.django_db
def test_an_officer_sets_the_window_on_the_form_and_review_describes_it(tmp_path, client_as):
    publish(files := long_bank("{ provider: anthropic, name: m, base_url: 'http://127.0.0.1:9' }"), tmp_path)
    ann, draft = client_as("compliance", "ann"), draft_of({})
    refused = Window(ann, editor_url(draft, AGENT)).submit(context_tokens="8000")
    assert "Enter at least 8,692" in refused.text and text_of(draft, AGENT) == files[AGENT]

    Window(ann, editor_url(draft, AGENT)).submit(context_tokens="32000")
    assert "context_tokens: 32000" in text_of(draft, AGENT)
    review = ann.get(draft.get_absolute_url()).text
    assert "context window, in tokens: set to 32,000." in review and "may see less of a long" in review

    Window(ann, editor_url(draft, AGENT)).submit(context_tokens="")
    assert "context_tokens" not in text_of(draft, AGENT)


@pytest.mark.django_db
@pytest.mark.parametrize(("tokens", "is_less_safe"), [(8000, True), (32_000, False)])
def test_review_calls_out_a_smaller_window_for_the_judge(tmp_path, client_as, tokens, is_less_safe):
    judge = "judge: { provider: openai, name: j, base_url: 'http://127.0.0.1:9', context_tokens: %d }"
    publish(long_bank(files={"zolva.yaml": judge % 16_000}), tmp_path, adapter=FakeAdapter())
    review = client_as("compliance").get(draft_of({"zolva.yaml": judge % tokens}).get_absolute_url()).text
    assert f"context window, in tokens: now {tokens:,}. It was 16,000." in review
    assert ("The judge has a smaller context window" in review) == is_less_safe
