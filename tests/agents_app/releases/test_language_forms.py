"""Languages and notices in the forms, and on Review."""

import pytest
import yaml
from django.urls import reverse

from agents_app.engine.languages.standard_notices import STANDARD_NOTICES
from tests.support.changes import AGENT, CHANNELS, Window, bank, draft_of, editor_url, text_of
from tests.support.evals import echo
from tests.support.server import publish

SETTINGS = "zolva.yaml"


@pytest.fixture
def edit(first, tmp_path, client_as):
    def open_form(path, messages=None, languages="[en, es]"):
        files = bank(**{SETTINGS: f"# Ours.\nlanguages: {languages}\nscorecard: {{ recontact_days: 3 }}\n"})
        files["channels.yaml"] = CHANNELS
        files[AGENT] += f"messages: {messages}\n" if messages else ""
        publish(files, tmp_path / "second", adapter=echo())
        draft = draft_of()
        window = Window(client_as("compliance", "ann"), editor_url(draft, path))
        window.saved = lambda: yaml.safe_load(text_of(draft, path))
        window.review = lambda: window.client.get(draft.get_absolute_url()).text
        return window

    return open_form


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        (None, {"es": "Espere"}, {"es": "Espere"}),
        (None, {"en": "Wait"}, {"en": "Wait"}),
        ("Wait", {"en": "Hold on"}, "Hold on"),
        ("Wait", {"es": "Espere"}, {"en": "Wait", "es": "Espere"}),
        ("{ en: Wait, it: Attenda }", {"en": ""}, {"it": "Attenda"}),
        ("{ es: Espere }", {"es": ""}, None),
    ],
)
def test_the_agent_form_has_a_box_for_each_language_and_keeps_the_rest(edit, before, typed, after):
    page = edit(
        AGENT, f"{{ blocked: {{ hi: नहीं }}, handover: {before} }}" if before else "{ blocked: { hi: नहीं } }"
    )
    assert page.submit(**{f"say-handover-{tag}": text for tag, text in typed.items()}).status_code == 200
    assert page.saved()["messages"] == {"blocked": {"hi": "नहीं"}, **({"handover": after} if after else {})}


def test_review_says_what_a_customer_of_each_language_now_gets(edit):
    page = edit(AGENT, "{ handover: Wait }", "[en, es, hi]")
    page.submit(**{"say-handover-es": "Espere", "say-ai_disclosure-en": "I am an AI."})
    review = page.review()
    assert "takes over, in Spanish: now “Espere”. It was “Wait”." in review
    assert f"takes over, in Hindi: now “{STANDARD_NOTICES['handover']['hi']}”. It was “Wait”." in review
    assert "takes over, in English" not in review
    assert "an AI is answering, in English: set to “I am an AI.”" in review


def test_the_agents_page_shows_each_notice_in_each_language(edit):
    page = edit(AGENT, "{ handover: { es: Espere } }")
    shown = page.client.get(reverse("agents:detail", args=["support"])).text
    assert "Espere" in shown and STANDARD_NOTICES["blocked"]["es"] in shown


def test_the_channels_form_edits_a_notice_in_one_language(edit):
    page = edit("channels.yaml")
    page.submit(**{"say-sms-opted_out-es": "Hecho"})
    assert page.saved()["channels"]["sms"] == {"adapter": "log", "messages": {"opted_out": {"es": "Hecho"}}}
    assert "Channel sms. The notice that confirms an opt-out, in Spanish: now “Hecho”." in page.review()
    page.submit(**{"say-sms-opted_out-es": ""})
    assert page.saved()["channels"]["sms"] == {"adapter": "log"}


def test_the_settings_form_edits_the_languages_and_keeps_the_rest(edit):
    page = edit(SETTINGS, languages="[en, es-MX, hi]")
    page.submit(default="es-MX", ticked=["en", "es-MX"], another="it")
    assert page.saved() == {"languages": ["es-MX", "en", "it"], "scorecard": {"recontact_days": 3}}
    review = page.review()
    assert "Languages: adds Italian." in review and "Hindi is no longer detected" in review
    assert "The default language is now Spanish (Mexico)." in review
    page.submit(default="", ticked=[])
    assert page.saved() == {"scorecard": {"recontact_days": 3}}


def test_the_settings_form_edits_verification_and_review_calls_out_what_is_looser(edit):
    page = edit(SETTINGS)
    assert "less than or equal to 20" in page.submit(identity_attempts="21").text
    page.submit(identity_attempts="5", identity_strong_minutes="30", identity_window_minutes="15")
    identity = {"strong_minutes": 30, "attempts": 5, "window_minutes": 15}
    assert page.saved() == {
        "languages": ["en", "es"],
        "scorecard": {"recontact_days": 3},
        "identity": identity,
    }
    review = page.review()
    assert "Failed attempts at verification until a person takes over" in review
    for warning in ("gets more attempts: 5", "lasts longer: 30 minutes", "may try again sooner"):
        assert warning in review


def test_the_playground_sends_the_language_with_each_message(edit):
    page = Window(edit(AGENT).client, reverse("agents:playground", args=["support"]))
    said = {"do": "say", "agent": "support", "text": "What do I owe?"}
    assert "Give a language tag" in page.client.post(page.url, {**said, "language": "Spanish"}).text
    for given, expected, name in [("es", "es", "Spanish"), ("", "en", "English")]:
        shown = page.client.post(page.url, {**said, "language": given}, follow=True).text
        assert f'lang="{expected}" dir="auto">What do I owe?' in shown
        assert f">{name}</span>" in shown


@pytest.mark.parametrize(("setting", "is_open"), [(", language: hi", True), ("", False)])
def test_a_tests_own_language_is_not_hidden_in_its_form(edit, setting, is_open):
    text = f"cohort: c\nagent: support\ngrader: contains\ncases: [{{ input: a, expect: b{setting} }}]"
    address = editor_url(draft_of({"evals/c.yaml": text}), "evals/c.yaml")
    page = edit(AGENT).client.get(f"{address}&case=0").text
    assert ('<details class="eval-more" open>' in page) == is_open


def test_the_settings_form_asks_for_a_default(edit):
    answer = edit(SETTINGS).submit(default="")
    assert answer.status_code == 422 and "Choose which language is the default." in answer.text
