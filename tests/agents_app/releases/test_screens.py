"""The Agents screen, the editors, review and the playground, through HTTP."""

import pytest

from agents_app.releases import drafts, hooks, live, review
from agents_app.releases.models import Draft
from agents_app.releases.views.changes import waiting_count
from guardrails_app.engine.file_kinds import POLICIES
from tests.support.accounts import audited
from tests.support.bank import calls, ran, says
from tests.support.changes import (
    AGENT,
    ANN,
    COHORT,
    LINES,
    MD,
    POLICY,
    bank,
    draft_of,
    editor_url,
    live_text,
    ship,
    text_of,
)
from tests.support.server import publish
from zolva.bridge.fake import FakeAdapter

pytestmark = pytest.mark.usefixtures("first")


@pytest.fixture
def ann(client_as):
    return client_as("compliance", "ann")


@pytest.fixture
def bob(client_as):
    return client_as("compliance", "bob")


def save(client, draft, seen, text, path=MD):
    return client.post(editor_url(draft, path), {"_do": "text", "seen": seen, "text": text})


def opened(client, draft, path=MD):
    return client.get(editor_url(draft, path)).context["seen"]


def test_the_api_and_the_screen_list_agents_and_the_pause_switch_shows_in_both(ann, api_client, first):
    assert ann.post("/agents/support/", {"do": "pause", "reason": " "}).status_code == 302
    live.refresh()
    assert live.paused_agents() == set()
    ann.post("/agents/support/", {"do": "pause", "reason": "Wrong <b>dates</b>"})

    listed = api_client("read").get("/api/v1/agents").json()
    assert [(one["name"], one["paused"]) for one in listed["results"]] == [
        ("hardship", False),
        ("support", True),
    ]
    assert (listed["results"][1]["release"], listed["next"]) == (first.release_id, None)
    assert (
        listed["results"][1]["instructions_hash"] == live.runtime(newest=True).instructions_hashes["support"]
    )
    assert "Wrong &lt;b&gt;dates" in ann.get("/agents/support/").text
    assert "Paused agents" in ann.get("/").text
    ann.post("/agents/support/", {"do": "unpause"})
    live.refresh()
    assert live.paused_agents() == set()
    assert [row.actor for row in audited("agent_paused", "agent_unpaused")] == [ANN, ANN]


def test_an_edit_button_starts_a_change_and_opens_the_file(ann):
    answer = ann.post(f"/changes/new/?path={MD}", {"title": "Kinder"}, follow=True)
    assert (answer.context["path"], answer.context["text"]) == (MD, LINES)
    assert Draft.objects.get().created_by == ANN


def test_a_browsers_line_ends_change_nothing(ann):
    draft = draft_of({})
    save(ann, draft, opened(ann, draft), LINES.replace("\n", "\r\n"))
    draft.refresh_from_db()
    assert draft.revision == 1


def test_the_second_of_two_editors_of_one_line_gets_a_conflict_that_holds_the_other_edits(ann, bob):
    draft = draft_of({})
    seen = opened(bob, draft)
    anns = LINES.replace("one", "ANN").replace("six", "SIX")
    save(ann, draft, seen, anns)
    conflict = save(bob, draft, seen, LINES.replace("one", "BOB"))
    assert (conflict.status_code, text_of(draft)) == (409, anns)
    assert "ann changed the same thing while you were editing" in conflict.text
    assert "<ins>ANN</ins>" in conflict.text

    save(bob, draft, conflict.context["seen"], conflict.context["text"])
    assert text_of(draft) == anns.replace("ANN", "BOB")


def test_two_people_may_edit_different_files_of_one_draft_at_once(ann, bob):
    draft = draft_of({})
    seen = opened(bob, draft, POLICY)
    save(ann, draft, opened(ann, draft), "Ann's.\n")
    assert save(bob, draft, seen, "post: []\n", POLICY).status_code == 302
    assert (text_of(draft), text_of(draft, POLICY)) == ("Ann's.\n", "post: []\n")


def test_text_typed_into_a_file_that_was_removed_meanwhile_can_still_be_saved(ann, bob):
    path = "personas/p.md"
    draft = draft_of({path: "One.\n"})
    seen = opened(bob, draft, path)
    ann.post(editor_url(draft, path), {"_do": "remove", "seen": seen})
    conflict = save(bob, draft, seen, "Two.\n", path)
    assert (conflict.status_code, conflict.context["text"], text_of(draft, path)) == (409, "Two.\n", None)
    save(bob, draft, conflict.context["seen"], "Two.\n", path)
    assert text_of(draft, path) == "Two.\n"


def test_a_removed_file_can_be_put_back(ann):
    draft = draft_of({POLICY: None})
    ann.post(editor_url(draft, POLICY), {"_do": "revert", "seen": opened(ann, draft, POLICY)})
    assert text_of(draft, POLICY) == live_text(POLICY)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("post:\n  - nevr: [threats]\n", 2, "Did you mean"),
        ("post: []\npre: []\npost: []\n", 3, "post"),
        ("post:\n\t- x\n", 2, "tab"),
        ("post: []\n# \0\n", 2, "U+0000"),
    ],
)
def test_errors_come_at_their_line_as_you_type_and_nothing_is_stored(ann, text, line, said):
    draft = draft_of()
    (problem,) = ann.post(editor_url(draft, POLICY, "check"), {"text": text}).context["errors"]
    assert problem.line == line
    assert said.lower() in problem.message.lower()
    assert text_of(draft, POLICY) == live_text(POLICY)


@pytest.mark.parametrize("text", ["post: [\n", "x" * 1_100_000, "a: \0"], ids=["syntax", "size", "nul"])
def test_text_that_cannot_be_stored_is_handed_back(ann, text):
    draft = draft_of()
    answer = save(ann, draft, opened(ann, draft, POLICY), text, POLICY)
    assert (answer.status_code, answer.context["text"], text_of(draft, POLICY)) == (
        422,
        text,
        live_text(POLICY),
    )


def test_markup_in_a_file_or_a_title_stays_text_everywhere(ann, gate):
    mark = "</textarea><img src=x>"
    draft = drafts.create_draft(title=mark, description=mark, actor=ANN, changes={MD: f"{mark} **bold**\n"})
    preview = ann.post(editor_url(draft, name="check"), {"text": text_of(draft)}).text
    assert "<strong>bold</strong>" in preview
    pages = [
        preview,
        *(ann.get(url).text for url in (editor_url(draft), "/changes/", f"/changes/{draft.pk}/")),
    ]
    review.approve(draft=draft, actor="user:bob", note=mark, accept_loosening=False)
    review.publish_draft(draft=draft, actor=ANN)
    urls = [
        "/changes/releases/",
        "/changes/releases/2/",
        "/changes/releases/1/roll-back/",
        "/agents/support/",
    ]
    for page in [*pages, *(ann.get(url).text for url in urls)]:
        assert "<img src=x" not in page
        assert "&lt;img src=x" in page


def test_every_file_opens_for_an_auditor_who_can_save_none(client_as, caplog):
    draft, auditor = draft_of(), client_as("auditor")
    for path in drafts.workspace(draft):
        page = auditor.get(editor_url(draft, path))
        assert (page.status_code, "Save text" in page.text) == (200, False)
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []
    assert save(auditor, draft, opened(auditor, draft), "x").status_code == 403


def test_a_form_that_crashes_leaves_the_text_editable(ann, monkeypatch):
    monkeypatch.setitem(hooks.editors.entries, POLICIES.name, hooks.Editor("none.html", lambda *_: 1 / 0))
    assert "Save text" in ann.get(editor_url(draft_of(), POLICY)).text


def submit_agent_form(client, draft, path=AGENT, **edits):
    page = client.get(editor_url(draft, path))
    values = {field.name: field.value() or "" for field in page.context["form"]}
    return client.post(editor_url(draft, path), {**values, "seen": page.context["seen"], **edits})


def test_the_agent_form_rewrites_only_what_was_changed_and_keeps_comments(ann):
    draft, before = draft_of(), live_text(AGENT)
    assert submit_agent_form(ann, draft).status_code == 302
    assert text_of(draft, AGENT) == before

    edits = {
        "tool-pay": "",
        "handoffs": ["human-escalation"],
        "say-ai_disclosure": "I am an AI: yes # really",
    }
    submit_agent_form(ann, draft, **edits)
    after = text_of(draft, AGENT)
    assert after.startswith(before.replace("pay, ", "").replace("hardship, ", "").partition("#")[0])
    assert "# The front line.\n" in after
    assert drafts.runtime(draft).agents["support"].messages.ai_disclosure == "I am an AI: yes # really"


def test_the_agent_form_refuses_a_reference_to_a_secret_as_the_text_editor_does(ann):
    answer = submit_agent_form(ann, draft_of(), model="${ENV:TEST_KEY}")
    assert (answer.status_code, "Only an admin" in answer.text) == (422, True)


def test_a_new_agent_is_valid_at_once_and_its_first_tool_is_bound_as_others_bind_it(ann):
    draft, form = draft_of({}), {"kind": "agent", "name": "disputes", "agent": "support"}
    assert ann.post(f"/changes/{draft.pk}/files/add/", form).status_code == 302
    submit_agent_form(ann, draft, "agents/disputes.yaml", **{"tool-refund": "approval"})
    draft.refresh_from_db()
    agent = drafts.runtime(draft).agents["disputes"]
    assert (agent.needs_approval, agent.bind) == ({"refund"}, {"customer_id": "customer_ref"})
    assert (agent.guardrails, agent.handoffs) == (POLICY, ["human-escalation"])
    for name, said in (("Disputes", "That name is taken"), ("../x", "letters, digits")):
        assert said in ann.post(f"/changes/{draft.pk}/files/add/", {**form, "name": name}).text


@pytest.mark.parametrize("kind", ["policy", "cohort", "synthetic", "persona"])
def test_each_kind_of_file_can_be_added(ann, kind):
    draft = draft_of({})
    form = {"kind": kind, "name": "extra", "agent": "support"}
    assert ann.post(f"/changes/{draft.pk}/files/add/", form, follow=True).context["about"].kind.name == kind


def test_an_approver_must_own_up_to_a_loosening_and_only_an_admin_overrides(ann, bob, client_as, gate):
    draft = draft_of({AGENT: live_text(AGENT).replace("{ name: refund, confirm: human }", "refund")})
    url, step = draft.get_absolute_url(), {"seen": 1, "do": "approve_publish"}
    assert "You are an author" in ann.post(url, {**step, "loosens": "on"}).context["refusal"]
    assert "loosens safety" in bob.post(url, step).context["refusal"]
    gate.state = "failed"
    override = {"seen": 1, "do": "override", "note": "Urgent"}
    assert bob.post(url, override).status_code == 403
    assert client_as("admin").post(url, override).status_code == 302
    assert "Release 2 is live" in bob.post(url, {**step, "loosens": "on"}, follow=True).text


def test_a_stale_review_page_can_neither_approve_nor_refresh_itself_into_approving(bob, gate):
    draft = draft_of()
    drafts.save_files(draft=draft, changes={MD: "Be rude.\n"}, actor=ANN)
    answer = bob.post(draft.get_absolute_url(), {"seen": 1, "do": "approve_publish"})
    assert (answer.status_code, live_text()) == (409, LINES)
    pages = [bob.get(f"/changes/{draft.pk}/checklist/?seen={seen}").text for seen in (1, 2)]
    assert ["Approve and publish" in page for page in pages] == [False, True]


def test_a_request_for_approval_waits_for_others_until_the_draft_is_edited(ann, bob, gate):
    def waiting():
        pages = [client.get("/changes/?show=waiting") for client in (ann, bob)]
        listed = [len(page.context["page"]) for page in pages]
        assert [waiting_count(page.wsgi_request) for page in pages] == listed
        return listed

    assert waiting() == [0, 0]
    draft = draft_of()
    assert waiting() == [0, 0]
    ann.post(draft.get_absolute_url(), {"seen": 1, "do": "submit"})
    assert waiting() == [0, 1]
    drafts.save_files(draft=draft, changes={MD: "More.\n"}, actor=ANN)
    assert waiting() == [0, 0]


def test_lists_cost_the_same_number_of_queries_however_long(ann, gate):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    def cost():
        with CaptureQueriesContext(connection) as queries:
            assert [ann.get(url).status_code for url in ("/changes/?show=all", "/changes/releases/")] == [
                200
            ] * 2
        return len(queries)

    ship()
    cost()
    few = cost()
    for n in range(3):
        ship({MD: f"Text {n}.\n"})
    assert cost() == few


def trial(client, draft, text="", do="say", **more):
    form = {"do": do, "text": text, "agent": "support", "customer_ref": "c1", **more}
    return client.post(f"/changes/{draft.pk}/playground/", form, headers={"HX-Request": "true"})


def scripted(tmp_path, *script):
    adapter = FakeAdapter(list(script))
    publish(bank(), tmp_path / "bank", adapter=adapter)
    return adapter


def test_the_playground_runs_the_draft_on_fixtures_and_leaves_no_trace(ann, tmp_path):
    adapter = scripted(tmp_path, calls("get_dues"), says("You owe 5."), says("That is forbidden."))
    draft = draft_of()
    trial(ann, draft, "What do I owe?")
    page = trial(ann, draft, "And then?").text

    for shown in ("Calls <strong>get_dues", "&quot;due&quot;: 5", "You owe 5.", "Blocked", "would take over"):
        assert shown in page
    assert "Be kind." in adapter.calls[0]["system"]
    assert "What do I owe?" in [message.content for message in adapter.calls[-1]["messages"]]
    assert (ran(tmp_path / "bank"), audited("user_msg", "tool_call", "response", "handover")) == ([], [])


def test_after_a_handover_the_playground_shows_what_the_customer_gets_until_it_is_handed_back(ann, tmp_path):
    adapter = scripted(tmp_path, calls("handoff", to="human-escalation", reason="Upset"), says("I am back."))
    draft = draft_of()
    assert "A person now has this conversation." in trial(ann, draft, "I lost my job").text
    page = trial(ann, draft, "Hello?").text
    assert "Goes to the person" in page and "A colleague has your conversation" in page
    assert len(adapter.calls) == 1

    page = trial(ann, draft, do="hand_back").text
    assert "I am back." in page and "A person now has" not in page
    assert trial(ann, draft, do="hand_back").status_code == 422


def test_the_playground_says_when_the_customer_would_get_no_reply(ann):
    draft = draft_of({POLICY: 'pre:\n  - block_outside_window: { hours: "08:00-19:00", tz: UTC }\n'})
    trial(ann, draft, "Hello", at="2026-03-02T23:30")
    page = trial(ann, draft, "Hello?", at="2026-03-02T23:30").text
    assert "the customer gets nothing." in page and "The customer gets no automatic reply" in page
    assert "A colleague has your conversation" not in page


def test_in_the_playground_a_tool_with_no_fixture_fails_and_an_approval_can_be_played(ann, tmp_path):
    scripted(tmp_path, calls("refund", amount=5), says("Refunded."), calls("pay", amount=5))
    draft = draft_of()
    (approval,) = trial(ann, draft, "Refund me").context["undecided"]
    assert "rehearsed" in trial(ann, draft, do="approve", approval=approval).text
    assert trial(ann, draft, do="approve", approval=approval).status_code == 422
    assert "has no sample data" in trial(ann, draft, "Pay").text
    assert ran(tmp_path / "bank") == []


def test_after_an_edit_the_playground_says_it_all_again_and_each_person_has_their_own(ann, bob):
    draft = draft_of()
    assert "Blocked" not in trial(ann, draft, "secret").text
    drafts.save_files(draft=draft, changes={POLICY: "post:\n  - block_patterns: [secret]\n"}, actor=ANN)
    assert "Say it all again" in ann.get(f"/changes/{draft.pk}/playground/").text
    assert "Blocked" in trial(ann, draft, do="replay").text
    assert bob.get(f"/changes/{draft.pk}/playground/").context["steps"] == []


@pytest.mark.parametrize(
    ("changes", "more", "said"),
    [
        ({COHORT: "cohort: c\n"}, {}, "cannot run yet"),
        (None, {"zone": "Mars/Base"}, "Give a time zone"),
        (None, {"zone": "IST"}, "Asia/Jerusalem"),
        (None, {"agent": "nobody"}, "valid choice"),
    ],
)
def test_the_playground_says_what_is_wrong_and_keeps_the_message(ann, changes, more, said):
    answer = trial(ann, draft_of(changes), "Hello there", **more)
    assert (answer.status_code, said in answer.text, "Hello there" in answer.text) == (422, True, True)


def test_the_live_release_has_a_playground_too(ann):
    form = {"do": "say", "text": "hello", "agent": "support"}
    assert "You said hello" in ann.post("/agents/support/playground/", form).text
    assert (
        ann.post("/agents/support/playground/", {**form, "agent": "hardship"}).url
        == "/agents/hardship/playground/"
    )


def test_the_checklist_is_sent_again_only_when_it_has_news(bob, gate):
    draft, gate.state = draft_of(), "running"
    url = f"/changes/{draft.pk}/checklist/?seen=1&shown={bob.get(draft.get_absolute_url()).context['shown']}"
    assert bob.get(url).status_code == 204
    gate.state = "passed"
    assert "It is passed." in bob.get(url).text


ODD = [
    "",
    "name: [a]\ninstructions: { a: b }\nmodel: 3\ntools: x\nguardrails: .\nevals: .\nagent: [x]\n",
    "name: a/b\ninstructions: support.yaml\nmodel: { provider: [x] }\nevals: .\nguardrails: support.md\n",
    "1: 2\nurl: x\nchannels: 'a://b'\nplugins: 3\njudge: [{ url: ~ }]\ncases: 7\npost: [3, ~, [x]]\n",
]


@pytest.mark.parametrize("text", ODD)
@pytest.mark.parametrize("path", [AGENT, POLICY, COHORT, "zolva.yaml"])
def test_no_file_of_the_wrong_shape_breaks_a_screen(ann, caplog, path, text):
    draft = draft_of({path: text}, may_connect=True)
    pages = [f"/changes/{draft.pk}/{page}" for page in ("", "files/", "files/add/", "playground/")]
    assert {ann.get(url).status_code for url in (*pages, editor_url(draft, path))} == {200}
    assert ann.post(editor_url(draft_of(), path, "check"), {"text": text}).status_code == 200
    assert [record.exc_info for record in caplog.records if record.levelname == "ERROR"] == []
