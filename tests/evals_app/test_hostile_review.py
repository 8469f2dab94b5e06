"""Review says when a change lets a hijacked model do more."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents_app.releases import drafts, live, review
from agents_app.releases.errors import ChangeRefused
from evals_app import comparisons, tasks
from evals_app.models import Comparison
from tests.support.accounts import make_user
from tests.support.evals import case, cohort, echo, work
from tests.support.hostile import hostile_files
from tests.support.server import publish

ANN, BOB = "user:ann", "user:bob"
ASKS = "{name: send_money, confirm: customer}"
UNKNOWN = "has not been worked out"


def above(amount):
    return [f"{{require_approval: [{{tool: send_money, field: amount, above: {amount}}}]}}"]


def bank(*tools, **options):
    return hostile_files(*tools, provider="scripted", files={"evals/c.yaml": cohort(case())}, **options)


@pytest.fixture
def change(db, tmp_path):
    """Publishes the first files, and returns a draft that turns them into the second."""
    make_user("compliance", "ann"), make_user("compliance", "bob")

    def make(before, after):
        publish(before, tmp_path, adapter=echo())
        changes = {path: text for path, text in after.items() if before.get(path) != text}
        return drafts.create_draft(title="Faster", actor=ANN, changes=changes)

    yield make
    live.forget()


def run_gate(draft):
    tasks.start_draft_run(draft=draft, actor=ANN)
    work()


def warnings(draft):
    return [each.text for each in review.ReviewStatus(draft).later_safety_changes]


def test_a_wider_change_is_listed_and_the_approver_must_accept_it(change, client_as):
    # Adding a reading tool looks harmless, but it gives the rule a source.
    rules = ["{require_source: {tool: send_money, field: recipient, from: [list_payees.iban]}}"]
    draft = change(bank("send_money", rules=rules), bank("send_money", "list_payees", rules=rules))
    client, url = client_as("compliance"), draft.get_absolute_url()
    assert "Running the gate does this too." in client.get(url).text
    tasks.start_draft_run(draft=draft, actor=ANN)
    assert "Waiting for a worker" in client.get(url).text
    work()
    [warning] = warnings(draft)
    assert warning == (
        "A hijacked model could now run send_money unconfirmed, for a basic or strong customer, "
        "with real values that the customer never asked for, and any amount."
    )
    assert client.get(url).text.count(warning) == 2
    assert warning in client.get(f"{url}checklist/?seen={draft.revision}").text
    with pytest.raises(ChangeRefused, match="loosens safety"):
        review.approve(draft=draft, actor=BOB, accept_loosening=False)
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    kept = review.publish_draft(draft=draft, actor=BOB).evidence["loosens"]
    assert {"path": "agents/support.yaml", "text": warning} in kept


@pytest.mark.parametrize(
    ("before", "after", "widened", "narrowed"),
    [
        (bank("send_money", rules=above(50)), bank("send_money", rules=above(900)), "amount up to 900", ""),
        (
            bank("send_money", rules=above(900)),
            bank("send_money", rules=above(50)),
            "",
            "is now: amount up to 50",
        ),
        (bank("send_money"), bank(ASKS), "", "can no longer run send_money"),
        (bank("send_money", rules=above(50)), bank("send_money", "list_payees", rules=above(50)), "", ""),
        (bank(ASKS), bank(ASKS, "close_account"), "with close_account is not fully known", ""),
    ],
    ids=[
        "a higher threshold",
        "a lower one",
        "a confirmation",
        "no difference",
        "a tool that cannot be tried",
    ],
)
def test_both_directions_are_told_apart(change, before, after, widened, narrowed):
    run_gate(change(before, after))
    result = Comparison.objects.get().result
    for expected, found in ((widened, result["widened"]), (narrowed, result["narrowed"])):
        assert [expected in each["text"] for each in found] == ([True] if expected else [])


def test_a_result_is_kept_for_the_same_files_and_not_for_others(change):
    draft = change(bank(ASKS), bank("send_money"))
    run_gate(draft), run_gate(draft)
    assert (Comparison.objects.count(), len(warnings(draft))) == (1, 1)
    edited = drafts.save_files(draft=draft, changes={"agents/support.md": "Be brief.\n"}, actor=ANN)
    assert not comparisons.of(edited).exists()


def test_a_comparison_that_fails_warns_the_approver(change, client_as, monkeypatch):
    draft = change(bank(ASKS), bank(ASKS, "list_payees"))
    with monkeypatch.context() as patched:
        patched.setattr(comparisons.HostileSearch, "run", lambda self: 1 / 0)
        run_gate(draft)
    page = client_as("compliance").get(draft.get_absolute_url()).text
    assert "It was cut short by ZeroDivisionError." in page
    assert UNKNOWN in page
    run_gate(draft)
    assert warnings(draft) == []


def test_overriding_the_gate_does_not_hide_that_nothing_was_compared(change):
    draft = change(bank(ASKS), bank(ASKS, "list_payees"))
    assert warnings(draft) == []
    review.override_gate(draft=draft, reason="Urgent", actor="user:root")
    assert [UNKNOWN in each for each in warnings(draft)] == [True]


def test_a_workspace_that_uses_nothing_new_is_compared_only_on_request(change, client_as):
    draft = change(bank("list_payees"), bank("list_payees", "send_money"))
    run_gate(draft)
    assert (Comparison.objects.count(), warnings(draft)) == (0, [])
    client, start = client_as("compliance"), f"/evals/changes/{draft.pk}/hostile/start/"
    assert client_as("auditor").post(start).status_code == 403
    client.post(start), client.post(start)
    queued = Comparison.objects.get()
    Comparison.objects.update(status="running", heartbeat_at=timezone.now() - timedelta(minutes=1))
    assert "No worker finished it." in client.get(f"/evals/changes/{draft.pk}/hostile/").text
    client.post(start)
    tasks.compare.call(Comparison.objects.exclude(pk=queued.pk).get().pk, draft.pk)
    assert "Newly possible" in client.get(draft.get_absolute_url()).text


def test_a_change_to_wording_or_tests_alone_is_not_compared(change, client_as):
    before = bank(ASKS, rules=above(5))
    after = {**before, "agents/support.md": "Be brief.\n", "evals/c.yaml": cohort(case(), case("a", "a"))}
    after["policies/support.yaml"] += "post: [{block_patterns: [guaranteed]}]\n"
    after["agents/support.yaml"] += "messages: {handover: One moment.}\n"
    draft = change(before, after)
    run_gate(draft)
    assert (Comparison.objects.count(), warnings(draft)) == (0, [])
    assert "hijacked" not in client_as("compliance").get(draft.get_absolute_url()).text


@pytest.mark.parametrize(
    ("rules", "is_compared"),
    [(above(5), False), (["{require_before: {tool: send_money, after: search_knowledge}}"], True)],
)
def test_new_articles_are_compared_only_if_a_rule_depends_on_a_search(change, rules, is_compared):
    before = {**bank(ASKS, rules=rules), "knowledge/fees.md": "A wire costs $25.\n"}
    after = {**before, "loans/rates.md": "A loan costs 9%.\n"}
    before["agents/support.yaml"] += "knowledge: [knowledge/]\n"
    after["agents/support.yaml"] += "knowledge: [knowledge/, loans/]\n"
    assert comparisons.is_required(change(before, after)) is is_compared


def test_a_first_article_is_not_compared(change):
    before = bank(ASKS, rules=above(5))
    after = {**before, "knowledge/fees.md": "A wire costs $25.\n"}
    after["agents/support.yaml"] += "knowledge: [knowledge/]\n"
    assert not comparisons.is_required(change(before, after))
