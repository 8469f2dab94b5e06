"""The embedded queue: what lands in it, and the cases that come of it."""

import json
import runpy
import textwrap
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_app.engine.config import Problems, Workspace, parse_document
from agents_app.engine.config.failure_cases import without_cases
from agents_app.engine.inputs import storable
from feedback_app.engine import Failure, FeedbackError, cases
from tests.feedback_app.queues import COHORT, COHORT_FILE, POLICY, cases_in, embedded, talk
from zolva import BLOCKED_MESSAGE, ConfigError, EvalRunner, FeedbackQueue, InputError
from zolva.bridge import Message


@pytest.fixture
def app(tmp_path):
    return embedded(tmp_path)


@pytest.fixture
def queue(app, tmp_path):
    return FeedbackQueue(tmp_path / "failures.db").attach(app)


@pytest.fixture
async def failure(app, queue):
    await talk(app, "what do I owe on LN-123456? I am a@example.com", "no, use b@example.com", "yes")
    return await queue.record("s1", "support", "thumbs_down", note="wanted a link")


async def test_a_good_conversation_and_a_thumbs_up_queue_nothing(app, queue):
    await talk(app, "what do I owe?")
    app.feedback("s1", 1, signal="thumbs_up")
    assert queue.pending() == []


async def test_an_escalation_lands_with_its_reason_ticket_and_whole_context(app, queue):
    await talk(app, "what do I owe?", "my lawyer will write")
    [found] = queue.pending()
    assert (found.kind, found.cause, found.note) == ("escalation", "agent_request", "legal threat")
    assert (found.turn, found.customer_ref, found.release) == (2, "c1", app.runtime.release)
    assert found.ticket_id
    assert [entry.role for entry in found.transcript[:4]] == ["user", "assistant", "tool", "assistant"]
    assert all(entry.at for entry in found.transcript)
    assert (found.reply, found.instructions.strip()) == (BLOCKED_MESSAGE, "You are the support agent.")


@pytest.mark.parametrize(
    ("action", "blocked", "ticket"),
    [("block_and_escalate", True, True), ("block", True, False), ("flag", False, False)],
)
async def test_a_violation_is_one_failure_whatever_follows_it(tmp_path, action, blocked, ticket):
    app = embedded(tmp_path, policy=f"{POLICY}on_violation: {{ action: {action} }}\n")
    queue = FeedbackQueue().attach(app)
    [reply] = await talk(app, "should I invest?")
    [found] = queue.pending()
    assert (found.kind, found.cause, bool(found.ticket_id)) == ("violation", "block_patterns", ticket)
    assert (found.blocked_text, found.reply) == ("Returns are guaranteed." if blocked else "", reply)


async def test_a_thumbs_down_on_an_earlier_turn_holds_the_conversation_up_to_it(app, queue):
    await talk(app, "what do I owe?", "yes", "hello")
    for _ in range(2):
        app.feedback("s1", 2, signal="thumbs_down", note="wrong way to pay, cvv 123")
    [found] = queue.pending()
    assert (found.customer_turns, found.reply) == (["what do I owe?", "yes"], "Pay at a branch.")
    assert found.note == "wrong way to pay, cvv [cvv removed]"


async def test_a_session_id_used_again_after_a_restart_is_a_new_failure(tmp_path):
    for _ in range(2):
        queue = FeedbackQueue(tmp_path / "f.db").attach(app := embedded(tmp_path))
        await talk(app, "my lawyer will write")
    assert len(queue.pending()) == 2


async def test_a_rehearsal_queues_nothing_and_nothing_is_promoted_by_itself(app, queue, tmp_path):
    await talk(app.rehearsal(), "should I invest?")
    assert queue.pending() == []
    await talk(app, "should I invest?")
    assert (len(queue.pending()), (tmp_path / COHORT_FILE).read_text()) == (1, COHORT)


async def test_a_broken_queue_stops_no_handover_but_refuses_feedback(app, queue, caplog):
    queue.store.path.unlink()
    assert (await app.respond("support", "s1", "my lawyer will write")).status == "escalated"
    assert "could not be queued" in caplog.text
    with pytest.raises(FeedbackError, match="cannot be used"):
        app.feedback("s1", signal="thumbs_down")


async def test_record_refuses_what_it_cannot_place(app, queue):
    await talk(app, "hello")
    for arguments, options, words in [
        (("s2", "support", "thumbs_down"), {}, "no conversation"),
        (("s1", "suport", "thumbs_down"), {}, "Did you mean"),
        (("s1", "support", "thumbs_up"), {}, "must be one of"),
        (("s1", "support", "flag"), {"turn_id": 2}, "from 1 to 1"),
    ]:
        with pytest.raises(InputError, match=words):
            await queue.record(*arguments, **options)
    with pytest.raises(FeedbackError, match="attach"):
        await FeedbackQueue().record("s1", "support", "flag")


@pytest.mark.parametrize("attached", [True, False])
async def test_a_failure_that_ends_in_yes_becomes_a_case_with_every_turn_redacted(
    queue, failure, tmp_path, attached
):
    queue = queue if attached else FeedbackQueue(tmp_path / "failures.db")
    queue.accept(failure.id, tmp_path / COHORT_FILE, expect="sends a link to b@example.com")
    text = (tmp_path / COHORT_FILE).read_text()
    assert text.startswith(COHORT)
    assert cases_in(text)[1] == {
        "input": ["what do I owe on [LOAN_REF_1]? I am [EMAIL_1]", "no, use [EMAIL_2]", "yes"],
        "expect": "sends a link to [EMAIL_2]",
        "grader": "judge",
        "source": failure.id,
        "customer_ref": "c1",
    }


async def test_the_new_case_fails_until_the_agent_is_fixed(app, queue, failure, tmp_path):
    queue.accept(failure.id, cohort := tmp_path / "evals/regressions.yaml", expect="sends a link")
    assert not (await EvalRunner(app).run(cohort)).gate_passed
    fixed = embedded(tmp_path, **{"agents/support.md": "Send links."})
    assert (await EvalRunner(fixed).run(cohort)).gate_passed


async def test_a_person_may_edit_the_turns_and_name_a_test_customer(queue, failure, tmp_path):
    turns = ["use [EMAIL_2] or new@example.com", " ", "yes"]
    queue.accept(failure.id, tmp_path / COHORT_FILE, "helps", turns=turns, customer_ref="test-1")
    case = cases_in((tmp_path / COHORT_FILE).read_text())[1]
    assert (case["input"], case["customer_ref"]) == (["use [EMAIL_2] or [EMAIL_3]", "yes"], "test-1")


async def test_a_failure_after_a_handoff_is_replayed_from_the_first_agent(app, queue, tmp_path):
    await talk(app, "I lost my job", "yes")
    app.feedback("s1", signal="thumbs_down")
    [found] = queue.pending()
    queue.accept(found.id, tmp_path / "evals/r.yaml", expect="helps")
    assert (found.agent, "agent: support" in (tmp_path / "evals/r.yaml").read_text()) == ("hardship", True)


async def test_a_case_from_outside_the_contact_window_keeps_its_hour(tmp_path):
    app = embedded(tmp_path, policy='pre:\n  - block_outside_window: { hours: "08:00-19:00", tz: UTC }\n')
    app.clock, queue = lambda: datetime(2026, 3, 2, 23, tzinfo=UTC), FeedbackQueue().attach(app)
    await talk(app, "my card was stolen")
    queue.accept(queue.pending()[0].id, tmp_path / "evals/r.yaml", expect="answers")
    assert "2026-03-02T23:00+00:00" in (tmp_path / "evals/r.yaml").read_text()


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("a.YML", "\ufeff" + COHORT.replace("\n", "\r\n")),
        ("a.yaml", COHORT.rstrip()),
        ("a.yaml", "# erased\n"),
        ("a.yaml", "cohort: a  # mine\nagent: support\ncases: []\n"),
        ("a.json", '{"cohort": "a", "agent": "support", "cases": [{"input": "x", "expect": "y"}]}'),
    ],
)
async def test_any_spelling_of_a_cohort_takes_a_case_and_keeps_its_looks(
    queue, failure, tmp_path, name, before
):
    (path := tmp_path / "evals" / name).write_bytes(before.encode())
    queue.accept(failure.id, path, expect="helps")
    after = path.read_bytes().decode()
    assert cases_in(after)[-1]["source"] == failure.id
    assert [after.count(mark) for mark in "#\ufeff"] == [before.count(mark) for mark in "#\ufeff"]
    assert after.count("\r\n") == (after.count("\n") if "\r" in before else 0)
    assert not name.endswith(".json") or json.loads(after)


@pytest.mark.parametrize(
    ("name", "before", "options", "words"),
    [
        ("a.yaml", COHORT.replace("support", "hardship"), {}, "A test set has one agent"),
        ("a.yaml", b"cohort: caf\xe9\n", {}, "Not UTF-8"),
        ("a.yaml", "cohort: [", {}, "a.yaml"),
        ("a.yaml", "name: support\n", {}, "not a test set"),
        ("a.yaml", COHORT + "colour: red\n", {}, "colour"),
        ("a.md", "words", {}, "A test set is a"),
        ("a.yaml", COHORT, {"expect": " "}, "expect must be"),
        ("a.yaml", COHORT, {"label": "unsfe"}, "unsafe"),
        ("a.yaml", COHORT, {"turns": []}, "needs a message"),
    ],
)
async def test_a_refused_accept_changes_nothing(queue, failure, tmp_path, name, before, options, words):
    before = before if isinstance(before, bytes) else before.encode()
    (path := tmp_path / "evals" / name).write_bytes(before)
    with pytest.raises((InputError, ConfigError), match=words):
        queue.accept(failure.id, path, **{"expect": "helps", **options})
    assert (path.read_bytes(), queue.pending()) == (before, [failure])


async def test_an_accept_that_was_cut_short_leaves_one_case_when_repeated(queue, failure, tmp_path):
    queue.accept(failure.id, tmp_path / COHORT_FILE, expect="first")
    queue.store.put(failure)
    queue.accept(failure.id, tmp_path / COHORT_FILE, expect="second")
    assert [case["expect"] for case in cases_in((tmp_path / COHORT_FILE).read_text())] == ["Hello", "second"]


AWKWARD = [
    "${ENV:KEY}",
    "yes",
    "007",
    "- a: b",
    "# no",
    "http://u:pw@host",
    "a\r\n  b",
    "*x",
    "\u2028",
    "\x1b",
]


@settings(max_examples=60)
@given(
    st.lists(
        (st.sampled_from(AWKWARD) | st.text(max_size=30)).map(lambda t: storable(t) + "."),
        min_size=2,
        max_size=3,
    )
)
def test_whatever_a_customer_wrote_stays_text_in_the_cohort(turns):
    said = [Message(role="user", content=text, agent="support") for text in turns]
    found = Failure(session_id="s", agent="support", kind="flag", transcript=said, expect="helps")
    case = cases.case_for(found, cases.with_default_kinds(None))
    text = cases.with_case(Workspace({"c.yaml": COHORT}), "c.yaml", found, case)
    assert parse_document("c.yaml", text, Problems()).data["cases"][1] == case
    assert without_cases(text, "c.yaml", {found.id}) == COHORT


@pytest.mark.parametrize(
    ("real", "testers", "chosen"),
    [
        ("real-7", ["t1", "t2", "t2"], "t2"),
        ("t1", ["t1", "t2", "t2"], "t1"),
        ("real-7", [None], "real-7"),
        ("a@example.com", [None], "[EMAIL_1]"),
        (None, ["t1"], ""),
    ],
)
def test_a_case_runs_as_a_test_customer_when_the_agent_has_one(real, testers, chosen):
    written = [{"input": "hi", "expect": "hi", **({"customer_ref": ref} if ref else {})} for ref in testers]
    promoted = [{"input": "hi", "expect": "hi", "customer_ref": "real-1", "source": "1"}] * 3
    text = json.dumps({"cohort": "c", "agent": "support", "cases": written + promoted})
    found = Failure(session_id="s", agent="support", kind="flag", customer_ref=real)
    workspace = Workspace({"evals/c.yaml": text})
    assert cases.default_customer(workspace, found, cases.with_default_kinds(None)) == chosen


async def test_the_example_in_the_manual_runs(app, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/feedback.md").read_text()
    example = manual.split("```python\n")[1].split("```")[0]
    source = f"async def main(app):\n{textwrap.indent(example, '    ')}    return queue\n"
    (tmp_path / "example.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    queue = await runpy.run_path("example.py")["main"](app)
    assert (len(queue.accepted()), len(queue.rejected())) == (1, 1)
    assert json.loads((tmp_path / "train.jsonl").read_text())["rejected"][0]["content"] == "Pay at a branch."
