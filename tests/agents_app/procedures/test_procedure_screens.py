"""The list, a procedure's page, its diagram in a review, and its panel in the playground."""

import re

import pytest

from agents_app.releases import drafts, live
from tests.support.actions import DISPUTE
from tests.support.changes import AGENT, MD, bank, draft_of, live_text
from tests.support.evals import echo
from tests.support.obedient import MENU, order
from tests.support.procedures import BILINGUAL, EVERYTHING, PATH, FollowsOrders, publish_bank
from tests.support.server import publish
from tests.support.verification import CODE, verification_files

START = order("start_procedure", name="card-dispute")


@pytest.fixture
def officer(client_as, settings):
    settings.ZOLVA_WORKSPACE = None
    yield client_as("compliance")
    live.forget()


def words(page):
    return " ".join(re.sub(r"<[^>]+>", "", page.text).split())


def test_with_no_procedures_the_list_says_what_to_do_next(officer, client_as, tmp_path):
    assert "No release is live yet" in officer.get("/procedures/").text
    publish(bank(), tmp_path / "bank", adapter=echo())
    assert "Add the first procedure" in officer.get("/procedures/").text
    assert "A compliance officer can add one" in client_as("auditor").get("/procedures/").text


def test_the_list_is_searched_by_agent_tool_and_words(officer, tmp_path):
    publish_bank(tmp_path / "bank")
    for search, is_found in [("support", True), ("FILE_dispute old", True), ("mortgage", False)]:
        page = officer.get("/procedures/", {"q": search}).text
        assert ("/procedures/card-dispute/" in page, "No procedure matches" in page) == (
            is_found,
            not is_found,
        )


def test_a_procedures_page_gives_each_step_in_words_and_as_a_box(officer, client_as, tmp_path):
    publish_bank(tmp_path / "bank", EVERYTHING.replace("Let us try", "<b>Let us</b> try"), BILINGUAL)
    page = officer.get("/procedures/card-dispute/")
    for said in (
        "Spanish: “Otra vez.”",
        "If the customer declines, go to again.",
        "Go to which, at most twice.",
    ):
        assert said in words(page)
    assert 'href="#step-block"' in page.text and 'id="step-block"' in page.text
    assert ("<b>" in page.text, " style=" in page.text, "Customer confirms" in page.text) == (
        False,
        False,
        True,
    )
    assert "?path=" in page.text and "?path=" not in client_as("auditor").get(page.wsgi_request.path).text
    assert officer.get("/procedures/other/").status_code == 404


def test_a_confirmation_that_the_agent_asks_for_is_marked_too(officer, tmp_path):
    pay = "name: pay\nwhen: b\nsteps: [{ id: pay, call: send_money, with: { recipient: a, amount: 1 } }]\n"
    publish_bank(tmp_path / "bank", pay)
    assert "Customer confirms" in officer.get("/procedures/pay/").text


def test_the_way_down_is_not_drawn_when_the_branches_take_every_answer(officer, tmp_path):
    branches = "[{ if: ok, equals: true, go_to: end }, { if: ok, equals: false, go_to: b }]"
    steps = f"[{{ id: a, collect: {{ ok: {{ type: yes_no }} }}, next: {branches} }}, {{ id: b, say: Hi }}]"
    publish_bank(tmp_path / "bank", f"name: p\nwhen: b\nsteps: {steps}\n")
    assert "Otherwise" not in officer.get("/procedures/p/").text


def marks_in_review(client, changes):
    page = client.get(draft_of(changes).get_absolute_url()).text
    panel = page.partition('id="panel-diagrams"')[2].partition("</section>")[0]
    return set(re.findall(r'<li dir="auto">(\w+) \((\w+)\)', panel))


def test_review_marks_added_changed_and_removed_steps_in_words(officer, tmp_path):
    publish_bank(tmp_path / "bank")
    check = DISPUTE[DISPUTE.index("  - id: check") : DISPUTE.index("  - id: file")]
    edited = DISPUTE.replace(check, "  - { id: wait, say: One moment }\n").replace("too old", "too large")
    assert marks_in_review(officer, {PATH: edited}) == {
        ("which", "Changed"),  # It now leads to another step.
        ("wait", "Added"),
        ("check", "Removed"),
        ("too_late", "Changed"),
    }
    unlisted = live_text(AGENT).replace(f"procedures: [{PATH}]\n", "")
    assert {mark for _, mark in marks_in_review(officer, {AGENT: unlisted})} == {"Removed"}
    assert marks_in_review(officer, {MD: "Be kind.\n", PATH: f"# A note.\n{DISPUTE}"}) == set()


class Trial:
    def __init__(self, client, url="/agents/support/playground/", **setting):
        self.client, self.url = client, url
        self.setting = {"agent": "support", "customer_ref": "c1", **setting}

    def post(self, **data):
        self.page = self.client.post(self.url, {**self.setting, **data})
        return words(self.page)

    def say(self, text):
        return self.post(do="say", text=text)

    def press(self, position):
        return self.post(do="press", choice=self.page.context["choices"][position]["id"])


def test_the_playground_shows_the_step_the_buttons_and_the_procedures_calls(officer, tmp_path):
    publish_bank(tmp_path / "bank", MENU)
    trial = Trial(officer)
    shown = trial.say(START)
    assert "The procedure calls list_transactions" in shown and "Calls start_procedure" not in shown
    [first] = trial.page.context["choices"]
    shown = trial.press(0)
    assert "The button gives transaction_id: T1" in shown and "file (Now here)" in shown
    assert "file_dispute waits for the customer to confirm" in shown
    no = trial.page.context["choices"][1]["id"]
    assert "belongs to an earlier reply" in trial.post(do="press", choice=first["id"])
    shown = trial.post(do="press", choice=no)
    assert "The customer says no" in shown and "Ended by a no" in shown
    assert trial.page.context["choices"] == []


def test_a_refused_call_is_not_said_to_be_allowed(officer, tmp_path):
    publish_bank(tmp_path / "bank", MENU, policy="post:\n  - block_phrases: [guaranteed]\n")
    shown = Trial(officer).say("call file_dispute {}")
    refusal = shown.partition("file_dispute:")[2].partition("Please go on.")[0]
    assert refusal and "The rules allow it" not in refusal


def test_saying_it_all_again_presses_the_same_buttons(officer, tmp_path):
    publish_bank(tmp_path / "bank", MENU)
    draft = draft_of({})
    trial = Trial(officer, f"/changes/{draft.pk}/playground/", at="2026-07-20T10:00")
    trial.say(START)
    trial.press(0)
    assert "exactly as the customer confirmed" in trial.press(0)
    drafts.save_files(
        draft=draft, changes={PATH: MENU.replace("Its reference is", "Quote")}, actor="user:ann"
    )
    assert "Your dispute is open. Quote D-T1." in trial.post(do="replay")


def test_saying_it_all_again_stops_at_a_one_time_code_which_is_not_kept(officer, tmp_path):
    publish(verification_files(), tmp_path / "bank", adapter=FollowsOrders())
    trial = Trial(officer, verification="anonymous")
    trial.say(order("start_procedure", name="verify"))
    assert "[otp removed" in trial.say(f"My code is {CODE}")
    shown = trial.post(do="replay")
    assert "Look at your phone" in shown and "[otp removed" not in shown
    assert "Type the code again" in shown


def test_the_officer_chats_as_an_anonymous_a_basic_or_a_strong_customer(officer, tmp_path):
    publish_bank(tmp_path / "bank", MENU)
    for level, said in [
        ("anonymous", "is anonymous"),
        ("", "the level basic"),
        ("strong", "the level strong"),
    ]:
        shown = Trial(officer, verification=level).say(START)
        assert said in shown
        assert ("Corner Books" in shown) == (level != "anonymous")
    assert "which customer it is" in Trial(officer, verification="strong", customer_ref="").say("Hi")
