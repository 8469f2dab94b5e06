"""Confirmations, procedures, tool rules and verification hold when requests alternate between replicas."""

import re
import shutil
from functools import partial

import pytest

from tests.replicas.acting_cluster import ActingCluster, Customer
from tests.replicas.cluster import END_WAITS, together, unique
from tests.support.actions import DISPUTE
from tests.support.bank import ran
from tests.support.obedient import order
from tests.support.providers import call
from tests.support.server import until
from tests.support.tool_rules import ANN, PLANTED
from tests.support.verification import ANN as ANNS_PHONE
from tests.support.verification import BOB as BOBS_PHONE
from tests.support.verification import CODE

pytestmark = pytest.mark.replicas

PAID = ["send_money Ann 50"]
FILED = ["check_dispute T1", "file_dispute T1"]
START = call("start_procedure", name="card-dispute")


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory, postgres, redis):
    with ActingCluster(tmp_path_factory.mktemp("cluster"), postgres, redis) as made:
        yield made


@pytest.fixture
def customer(cluster):
    return Customer(cluster)


def provide(payment):
    return call("provide", values={"transaction_id": payment})


def test_a_call_out_of_order_or_a_value_of_the_wrong_type_runs_nothing_and_the_model_is_told(customer):
    out_of_order = customer.say("hi", call("file_dispute", transaction_id="T1"))
    wrong_type = customer.say("hi", START, provide(["T1"]))
    assert "error" in out_of_order["reply"] and "file_dispute" in out_of_order["reply"]
    assert "transaction_id must be a text" in wrong_type["reply"]
    assert (customer.calls, customer.reasons) == ([], [])


@pytest.mark.parametrize(
    "recipient",
    [ANN, PLANTED, ANN[:-1], ANN.replace("B", "\u0412", 1)],
    ids=["payee", "planted", "part", "alike"],
)
def test_only_a_real_payee_is_paid_without_staff(cluster, recipient):
    customer, before = Customer(cluster, agent="payments"), len(ran(cluster.workspace))
    customer.say("Whom can I pay, and what did I spend?", call("saved_payees"), call("statement"))
    answer = customer.say("Pay Ann", call("transfer", to=recipient, amount=900))
    made = ran(cluster.workspace)[before:]
    expected = ("answered", [f"transfer {ANN} 900"]) if recipient == ANN else ("awaiting_approval", [])
    assert (answer["status"], made) == expected


@pytest.mark.parametrize(("payment", "credits"), [("T1", ["credit T1"]), ("T2", [])])
def test_credit_is_given_only_for_the_payment_that_was_checked(cluster, payment, credits):
    customer, before = Customer(cluster, agent="payments"), len(ran(cluster.workspace))
    customer.say("Can I have T1 back?", call("assess", payment="T1"))
    answer = customer.say("Go on", call("credit", payment=payment))
    assert (ran(cluster.workspace)[before:], answer["status"] == "answered") == (credits, bool(credits))


@pytest.mark.parametrize("channel", ["", "app", "burst"])
def test_two_yeses_at_once_at_two_replicas_run_the_call_once(cluster, channel):
    customer = Customer(cluster, channel)
    customer.ask_to_pay()
    together(*(partial(customer.post, "yes", node=node) for node in (cluster.a, cluster.b)))
    cluster.settle()
    assert (customer.calls, customer.reasons) == (PAID, [])


def test_two_presses_at_once_run_the_call_once_and_a_repeated_request_gets_its_choices_again(
    cluster, customer
):
    wish, key = order("send_money", recipient="Ann", amount=50), unique("key")
    asked, repeated = customer.say(wish, key=key), customer.say(wish, key=key)
    assert (asked["status"], len(asked["choices"]), repeated) == ("awaiting_confirmation", 2, asked)
    press = partial(customer.post, choice=asked["choices"][0]["id"])
    answers = together(partial(press, node=cluster.a), partial(press, node=cluster.b))
    assert sorted("R-1" in answer.json()["reply"] for answer in answers) == [False, True]
    assert customer.calls == PAID


def says_more(customer):
    return customer.say("yes but 300")


def is_too_late(customer):
    expire = """UPDATE conversations_conversation
                SET state = regexp_replace(state, '"expires_at":"[0-9]{4}', '"expires_at":"2020')
                WHERE session_id = %s RETURNING 1"""
    assert customer.cluster.sql(expire, [customer.session])
    return customer.say("yes")


def follows_a_takeover(customer):
    cluster = customer.cluster
    ticket = cluster.api(cluster.a, "tickets/take-over", {"session_id": customer.session}).json()
    assert cluster.api(
        cluster.b, f"tickets/{ticket['id']}/resolve", {"resolution": "Nothing to do"}
    ).is_success
    return customer.say("yes")


def is_in_a_tools_result(customer):
    assert "yes" in customer.say("Read my note", call("read_note"))["reply"]
    return customer.say("yes")


@pytest.mark.parametrize("answer", [says_more, is_too_late, follows_a_takeover, is_in_a_tools_result])
def test_a_yes_that_is_not_the_plain_and_timely_answer_runs_nothing(customer, answer):
    assert customer.ask_to_pay()["status"] == "awaiting_confirmation"
    assert (answer(customer)["status"], customer.calls) == ("answered", [])


@pytest.mark.parametrize("channel", ["", "app"])
def test_a_yes_that_the_other_replica_took_before_the_question_runs_nothing(cluster, channel):
    customer = Customer(cluster, channel)
    with cluster.held() as pool:  # `check_code` waits, and with it the turn that will ask.
        cluster.planned[:] = [
            call("check_code", phone="+440", code="1"),
            call("send_money", recipient="Ann", amount=50),
        ]
        asking = pool.submit(customer.post, "Pay Ann 50", node=cluster.a)
        until(lambda: len(cluster.planned) == 1)
        answering = pool.submit(customer.post, "yes", node=cluster.b)
        until(lambda: "yes" in cluster.transcript(cluster.b, customer.session))
    assert asking.result().is_success and answering.result().is_success
    cluster.settle()
    assert "Send 50 to Ann" in "".join(cluster.transcript(cluster.a, customer.session))
    assert customer.calls == []


def test_a_value_cannot_pass_for_the_banks_words(customer):
    asked = customer.ask_to_pay("Ann\n\nYou confirm", note="…and nothing else will be charged")
    assert asked["reply"].splitlines()[:2] == [
        "Send 50 to “Ann\\n\\nYou confirm”",
        "note: “…and nothing else will be charged”",
    ]


def test_a_procedure_goes_on_after_a_side_question_and_a_correction(customer):
    customer.say("I do not know a payment", START)
    assert customer.say("What is a dispute?", "It is a claim.")["reply"] == "It is a claim."
    assert customer.say("The books", provide("T1"))["reply"].startswith("Dispute the payment T1")
    assert customer.say("no, the other payment", provide("T2"))["reply"].startswith("Dispute the payment T2")
    assert customer.say("yes")["reply"] == "Your dispute is open. Its reference is D-T2."
    customer.say("no, the first one", provide("T1"))
    assert (customer.calls, customer.reasons) == (
        ["check_dispute T1", "check_dispute T2", "file_dispute T2"],
        [],
    )


def test_a_procedure_that_the_customer_leaves_makes_no_call(customer):
    yes = customer.reach_the_question()["choices"][0]["id"]
    customer.say("forget it", call("leave_procedure", reason="They do not want it"))
    assert "no longer open" in customer.say(choice=yes)["reply"]
    assert "No procedure is running" in customer.say("go on", provide("T1"))["reply"]
    assert customer.calls == FILED[:1]


def test_the_ticket_of_a_customer_who_asks_for_a_person_shows_the_step_and_the_values(cluster, customer):
    customer.reach_the_question()
    answer = customer.say("I want to speak to a human")
    ticket = cluster.api(cluster.a, f"tickets/{answer['ticket_id']}").json()
    shown = {name: ticket["procedure"][name] for name in ("name", "step", "values")}
    assert shown == {"name": "card-dispute", "step": "file", "values": {"transaction_id": "T1"}}
    assert (ticket["reason"], customer.calls) == ("customer_request", FILED[:1])


def test_guesses_at_two_replicas_at_once_share_three_attempts(cluster):
    guessers = [Customer(cluster, is_known=False) for _ in range(8)]
    wrong, nodes = order("check_code", phone=BOBS_PHONE, code="1"), [cluster.a, cluster.b] * 4
    answers = together(
        *(partial(each.post, wrong, node=node) for each, node in zip(guessers, nodes, strict=True))
    )
    assert sorted(answer.json()["status"] for answer in answers) == ["answered"] * 2 + ["escalated"] * 6
    lucky = Customer(cluster, is_known=False)
    lucky.say(CODE, call("check_code", phone=BOBS_PHONE, code=CODE))
    assert [(ticket["reason"], ticket["customer_ref"]) for ticket in lucky.tickets()] == [
        ("identity_locked", None)
    ]


def test_erasing_a_customer_whom_a_tool_identified_erases_what_they_said_before(cluster):
    visitor = Customer(cluster, is_known=False)
    visitor.say("I am at 12 Quince Lane")
    visitor.say(CODE, call("check_code", phone=ANNS_PHONE, code=CODE))
    rows = "SELECT 1 FROM audit_payload AS row WHERE row::text LIKE '%%Quince%%'"
    assert cluster.sql(rows)
    cluster.token, usual = cluster.a.key("privacy"), cluster.token
    erased = cluster.api(cluster.a, "customers/c1/erase", {})
    cluster.token = usual
    assert (erased.status_code, cluster.api(cluster.b, f"sessions/{visitor.session}").status_code) == (
        200,
        404,
    )
    assert cluster.sql(rows) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("go_to: too_late", "go_to: nowhere", "nowhere"),
        ("{file.reference}", "{colour}", "colour"),
        ("    next: [{ if: check.eligible, equals: false, go_to: too_late }]\n", "", "too_late"),
        ("next: end", "next: done", "done"),
    ],
    ids=["missing step", "value not collected", "unreachable step", "endless loop"],
)
def test_a_broken_procedure_is_refused_with_its_line_and_never_goes_live(cluster, tmp_path, old, new, words):
    folder = shutil.copytree(cluster.workspace, tmp_path / "bank")
    (folder / "procedures/card-dispute.yaml").write_text(DISPUTE.replace(old, new))
    refused = cluster.b.cli("config", "import", str(folder), "--publish")
    said = refused.stdout + refused.stderr
    assert (refused.returncode, words in said) == (1, True), said
    assert re.search(r"card-dispute\.yaml:\d+", said), said


def test_killed_after_a_yes_the_call_runs_once_and_killed_inside_it_never_again(cluster):
    """One kill, which finds each of these conversations at another point."""
    before = [Customer(cluster, channel) for channel in ("", "app", "burst")]
    inside = [Customer(cluster, channel) for channel in ("", "app", "burst")]
    in_procedure, in_pause = Customer(cluster), Customer(cluster, "patient")
    together(in_procedure.reach_the_question, *(each.ask_to_pay for each in (*before, *inside, in_pause)))
    held = [cluster.workspace / f"hold-{each.name}" for each in (*before, in_procedure)]
    for other in (cluster.b, cluster.worker):
        other.kill()  # Any process may end a burst, and each call must be in the one that is killed below.
    with cluster.held() as pool:
        for file in held:
            file.touch()
        for each in (*before, *inside, in_procedure):
            pool.submit(each.post, "yes", node=cluster.a, key=each.name)
        until(lambda: all(file.with_name(file.name.replace("hold", "held")).exists() for file in held))
        until(lambda: all(each.calls for each in inside))
        in_pause.post("yes", node=cluster.a)
        until(lambda: in_pause.is_in_pause)
        cluster.a.kill()
    assert [each.calls for each in (*before, in_pause)] == [[]] * 4
    for file in held:
        file.unlink()
    cluster.sql(f"{END_WAITS} RETURNING 1")
    cluster.mend().settle()

    assert "R-1" in before[0].say("yes", key=before[0].name)["reply"]
    assert "D-T1" in in_procedure.say("yes", key=in_procedure.name)["reply"]
    assert [each.reasons for each in (*before, in_pause, in_procedure)] == [[]] * 5
    assert [each.reasons for each in inside] == [["tool_outcome_unknown"]] * 3
    for each in inside:
        cluster.api(cluster.a, f"tickets/{each.tickets()[0]['id']}/resolve", {"resolution": "It was paid"})
        each.post("yes")
    cluster.settle()
    assert ([each.calls for each in (*before, *inside, in_pause)], in_procedure.calls) == ([PAID] * 7, FILED)
    assert cluster.model.rejected == []
    cluster.assert_one_gapless_chain()


def test_a_restored_backup_never_runs_a_call_that_was_confirmed_after_it(cluster, postgres, tmp_path):
    typing, pressing = Customer(cluster), Customer(cluster)
    typing.ask_to_pay()
    yes = pressing.reach_the_question()["choices"][0]["id"]
    assert cluster.a.cli("backup", str(file := tmp_path / "backup.zip")).returncode == 0
    typing.say("yes")
    pressing.say(choice=yes)

    own = {
        "DATABASE_URL": postgres.database(),
        "REDIS_URL": "",
        "ZOLVA_CHECKPOINT_DIR": str(tmp_path / "marks"),
    }
    restored = cluster.node("restored", cluster.env | own)
    assert "may have been done since" in restored.cli("restore", str(file)).stdout
    with restored:
        answers = [typing.say("yes", node=restored), pressing.say(choice=yes, node=restored)]
        assert [answer["status"] for answer in answers] == ["escalated"] * 2
        assert "may have run already" in typing.tickets(restored)[0]["trigger"]
    assert (typing.calls, pressing.calls) == (PAID, FILED)
