"""A channel's `burst_seconds`, in the form, in the text and on Review."""

import pytest

from tests.support.changes import CHANNELS, Window, bank, draft_of, editor_url, text_of
from tests.support.evals import echo
from tests.support.server import publish

PATH = "channels.yaml"
WEB, SMS = "burst_seconds-web", "burst_seconds-sms"


@pytest.fixture
def page(first, tmp_path, client_as):
    waiting_on_sms = CHANNELS.replace("adapter: log", "adapter: log, burst_seconds: 1")
    publish(bank(**{PATH: waiting_on_sms}), tmp_path / "second", adapter=echo())
    draft = draft_of()
    window = Window(client_as("compliance", "ann"), editor_url(draft, PATH))
    window.draft = draft
    return window


def test_the_form_sets_and_clears_the_pause_keeps_the_rest_and_review_says_what_changed(page):
    assert page.form_with(SMS)[SMS] == ["1"]
    assert page.submit(**{WEB: "2.5", SMS: ""}).status_code == 200
    written = " ".join(text_of(page.draft, PATH).split())
    assert written == " ".join(CHANNELS.replace("webchat", "webchat, burst_seconds: 2.5").split())
    review = page.client.get(page.draft.get_absolute_url()).text
    assert "Channel web. The agent waits 2.5 seconds for more messages, and answers them in one" in review
    assert "Channel sms. The agent answers each message at once. It waited 1 second for more." in review


@pytest.mark.parametrize(
    ("typed", "complaint"), [("31", "from 0 to 30"), ("-1", "from 0 to 30"), ("soon", "Enter a number")]
)
def test_the_form_refuses_a_pause_that_is_out_of_range_and_keeps_what_was_typed(page, typed, complaint):
    answer = page.submit(**{WEB: typed})
    assert (answer.status_code, complaint in answer.text, page.form_with(WEB)[WEB]) == (422, True, [typed])
