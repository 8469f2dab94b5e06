"""Failures, cases and training data from conversations with confirmations and procedures."""

import json

import pytest

from feedback_app.engine import dataset
from feedback_app.engine.cases import case_for
from feedback_app.engine.titles import change_title
from feedback_app.stores import OrmFailureStore
from tests.support.actions import DISPUTE, action_files, write_action_bank
from tests.support.bank import ran
from tests.support.served_actions import PAY, START, ServedBank, provide, words_of
from zolva import AgentApp, FeedbackQueue, Redactor
from zolva.bridge.fake import FakeAdapter

SAYS_FIRST = DISPUTE.replace("steps:\n", "steps:\n  - { id: hello, say: We will look into it. }\n")


def embedded(folder, script, **options):
    app = AgentApp.from_config(write_action_bank(folder, **options), adapter=FakeAdapter(script))
    return app, FeedbackQueue(folder / "f.db").attach(app)


def respond(app, text=None, session="s1", **options):
    return app.respond("support", session, text or "", customer_ref="c1", **options)


def exported(queue, folder, corrected, format):
    for failure in queue.pending():
        queue.accept(failure.id, folder / "evals" / "c.yaml", "helps", corrected_reply=corrected)
    queue.export_dataset(out := folder / "d.jsonl", format=format)
    return [json.loads(line) for line in out.read_text().splitlines()]


async def test_a_designed_handover_is_no_failure_but_a_procedure_that_cannot_go_on_is(tmp_path):
    app, queue = embedded(tmp_path / "designed", [START, provide("T0")])
    assert (await respond(app, "T0")).status == "escalated" and queue.pending() == []

    broken = DISPUTE.replace("check.eligible", "check.missing")
    app, queue = embedded(tmp_path / "broken", [START, provide("T0")], procedure=broken)
    await respond(app, "T0")

    [failure] = queue.pending()
    assert change_title(failure) == "Stop support handing over because a procedure could not go on"


async def test_a_case_made_from_a_pressed_button_replays_to_the_same_call(tmp_path):
    app, queue = embedded(tmp_path, [START, provide("T1")] * 2)
    asked = await respond(app, "T1")
    await respond(app, "tapped", choice=asked.choices[0].id)
    app.feedback("s1", signal="thumbs_down")

    [failure] = queue.pending()
    turns = case_for(failure, Redactor())["input"]

    assert turns == ["T1", "Yes, confirm"] and failure.reply.startswith("Your dispute is open")
    for text in turns:
        await respond(app, text, session="replay")
    assert ran(tmp_path).count("file_dispute c1 T1") == 2


@pytest.mark.parametrize(("level", "in_the_case"), [("strong", "strong"), ("basic", None)])
async def test_a_case_keeps_the_level_at_which_the_bank_had_verified_the_customer(
    tmp_path, level, in_the_case
):
    app, queue = embedded(tmp_path, [PAY])
    await respond(app, "pay Ann", assurance=level)
    app.feedback("s1", signal="thumbs_down")

    assert case_for(queue.pending()[0], Redactor(), customer_ref="c1").get("assurance") == in_the_case


async def test_no_example_is_made_of_a_reply_that_no_model_wrote(tmp_path):
    app, queue = embedded(tmp_path, [PAY])
    await respond(app, "pay Ann")
    app.feedback("s1", signal="thumbs_down")

    assert exported(queue, tmp_path, "How much?", "sft") == exported(queue, tmp_path, "", "dpo") == []
    assert dataset.left_out_warning(queue.store, "sft", 0).endswith("fixed words, which no model wrote.")


async def test_an_example_has_the_runtimes_calls_as_updates_and_only_the_models_words_as_its_own(tmp_path):
    app, queue = embedded(tmp_path, [PAY, "Sent.", START, "Which, then?"], procedure=SAYS_FIRST)
    await respond(app, "pay Ann")
    await respond(app, "yes")
    assert (await respond(app, "a dispute")).reply == "We will look into it.\n\nWhich, then?"
    app.feedback("s1", signal="thumbs_down")

    [example] = exported(queue, tmp_path, "We will look into it.\n\nWhich payment is it?", "dpo")

    assert example["chosen"][0]["content"] == "Which payment is it?"
    assert example["rejected"][0]["content"] == "Which, then?"
    called = [call["function"]["name"] for each in example["prompt"] for call in each.get("tool_calls", ())]
    assert called == ["send_money", "start_procedure"] and "customer_id" not in json.dumps(example)
    assert "The bank called send_money" in json.dumps(example["prompt"])


@pytest.mark.django_db(transaction=True)
def test_a_thumbs_down_on_a_confirmation_reaches_the_queue_on_the_server(tmp_path):
    bank = ServedBank(tmp_path, action_files())
    bank.say("pay Ann", PAY)

    bank.post("feedback", session_id="s1", signal="thumbs_down")

    [failure] = OrmFailureStore().scan("pending")
    page = words_of(bank.page(f"/failures/{failure.id}/"))
    assert (
        "the bank\u2019s fixed words" in page
        and "Send 50 to Ann Lee" in page
        and "Buttons: Yes, confirm No, cancel" in page
    )
