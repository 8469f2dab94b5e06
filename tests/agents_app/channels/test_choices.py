"""A reply's choices go out on each channel in the form that it has, and a press comes back."""

import pytest

from tests.agents_app.channels import acting
from tests.agents_app.channels.acting import (
    PAID,
    PAUSE,
    QUESTION,
    made,
    menu_of,
    press,
    reconfigure,
    start_procedure,
    will_pay,
    write,
)
from tests.agents_app.channels.chat import opened
from tests.support.bank import calls
from tests.support.obedient import MENU

bank = acting.bank

OPTIONS = "Which payment is it?\n\n- Corner Books\n- Night Owl Taxi\n- Old Mill Cafe"


def labels(choices):
    return [choice["label"] for choice in choices]


@pytest.mark.parametrize(("channel", "address"), [("app", "s1"), ("wa", "14155550123")])
async def test_a_procedure_is_finished_with_buttons_and_an_old_button_does_nothing(world, channel, address):
    provider = world.provider(channel)
    await start_procedure(world, channel)
    await press(world, channel, 1)
    await press(world, channel, 0)
    await press(world, channel, 0, provider.choices[1])
    assert list(map(labels, provider.choices)) == [
        ["Corner Books", "Night Owl Taxi", "Old Mill Cafe"],
        ["Yes, confirm", "No, cancel"],
        [],
        [],
    ]
    said = await world.transcript(f"{channel}:{address}")
    assert (said[1:3], said[4]) == (["Which payment is it?", "Night Owl Taxi"], "Yes, confirm")
    assert ("D-T2" in said[5], "no longer open" in said[7]) == (True, True)
    assert (made(world), len(world.model.seen), await world.tickets()) == (["file_dispute c1 T2"], 1, [])


async def test_by_sms_the_options_are_written_out_and_a_typed_yes_confirms(world):
    await start_procedure(world, "sms")
    world.model.script.append(calls("provide", values={"transaction_id": "T1"}))
    await write(world, "sms", "the books")
    await world.sms(world.twilio.message("YES", OptOutType="START"))  # Twilio takes the word for an opt-in.
    await world.settle()
    assert world.twilio.texts[:2] == [OPTIONS, QUESTION.replace("Send 50 to Ann", "Dispute the payment T1")]
    assert (made(world), await world.audited("opt_in")) == (["file_dispute c1 T1"], [])


@pytest.mark.parametrize(
    "options",
    [
        [f"Card payment at the Corner Books shop on {day} May" for day in range(3)],
        [f"{'📚' * 40} {day}" for day in range(10)],
        ["AMZN*Mktp *UK", "my_shop"],
    ],
    ids=["long", "ten", "formatting"],
)
async def test_on_whatsapp_labels_that_cannot_be_titles_are_numbered_and_given_in_full(world, options):
    await reconfigure(world, procedure=menu_of(options))
    await start_procedure(world, "wa")
    lines = [f"{number}. {label}" for number, label in enumerate(options, 1)]
    assert "\n".join(world.whatsapp.texts).splitlines() == ["Which one?", "", *lines]
    assert [title.split()[0] for title in labels(world.whatsapp.choices[-1])] == [
        line.split()[0] for line in lines
    ]
    await press(world, "wa", -1)
    assert made(world) == [f"check_dispute c1 o{len(options) - 1}"]
    assert options[-1] in await world.transcript("wa:14155550123")


async def test_on_whatsapp_items_with_the_same_label_get_titles_that_differ(world):
    await reconfigure(world, procedure=MENU.replace("{merchant}", "Card payment"))
    await start_procedure(world, "wa")
    assert labels(world.whatsapp.choices[-1]) == ["1. Card payment", "2. Card payment", "3. Card payment"]


async def test_on_whatsapp_four_options_are_a_list_in_the_customers_language(world):
    options = ["Perdida", "Robada", "Dañada", "Retenida por un cajero"]
    await reconfigure(world, procedure=menu_of(options))
    await start_procedure(world, "wa", "Necesito ayuda con mi tarjeta")
    message = world.whatsapp.requests[-1].json["interactive"]
    assert (message["type"], message["action"]["button"]) == ("list", "Elegir")
    assert (world.whatsapp.texts, labels(world.whatsapp.choices[-1])) == (["Which one?"], options)


async def test_on_whatsapp_a_long_text_is_sent_whole_with_the_buttons_on_its_last_part(world):
    terms = " ".join(f"Term {number} applies." for number in range(100))
    await reconfigure(world, procedure=menu_of(["Agree", "Refuse"], ask=terms))
    await start_procedure(world, "wa")
    assert " ".join(world.whatsapp.texts) == terms
    assert list(map(labels, world.whatsapp.choices)) == [[], ["Agree", "Refuse"]]


@pytest.mark.parametrize("template", ["template: { name: notice, language: en }", ""])
async def test_after_24_hours_the_options_go_into_the_template_or_to_a_person(world, template):
    await reconfigure(world, wa=template)
    world.model.script.append(calls("start_procedure", name="card-dispute"))
    await world.wa(world.whatsapp.message("Not mine", at=int(world.whatsapp.clock()) - 25 * 3600))
    await world.settle()
    assert world.whatsapp.texts == ([" ".join(OPTIONS.split())] if template else [])
    assert [ticket.reason for ticket in await world.tickets()] == ([] if template else ["delivery_failed"])


@pytest.mark.parametrize("channel", ["app", "wa"])
async def test_a_button_is_never_an_opt_out_and_waits_for_no_burst(world, channel):
    await reconfigure(world, procedure=menu_of(["Stop", "Go on"]), pause=PAUSE)
    await start_procedure(world, channel)
    await world.settle(seconds=PAUSE)
    if channel == "app":
        await world.hook("Stop", choice=world.gateway.choices[-1][0]["id"])
        await world.settle()
    else:
        await press(world, channel, 0)
    assert (world.provider(channel).texts[-1], await world.audited("opt_out")) == ("Noted.", [])


async def test_a_gateways_own_choice_field_is_kept_as_meta_and_a_bad_one_is_refused(world):
    await world.hook("Opening hours", choice="menu-3")
    await world.settle()
    [step] = await world.audited("user_msg")
    assert (world.gateway.texts, step.data["meta"]) == (["echo Opening hours"], {"choice": "menu-3"})
    for choice in (None, "", 7, ["a"], "Yes, confirm"):
        assert (await world.hook(None, choice=choice)).status_code == 400


async def test_the_socket_gets_the_question_and_nothing_of_the_calls_behind_it(live):
    live.model.script.append(calls("start_procedure", name="card-dispute"))
    async with opened(live) as chat:

        def offered(count):
            found = [m for frame in chat.frames for m in frame.get("messages", ()) if "choices" in m]
            return found[-1]["choices"] if len(found) == count else None

        await chat.say("Not mine")
        for count in (1, 2):
            choices = await chat.until(lambda count=count: offered(count))
            await chat.answer_to(type="message", id=f"p{count}", choice=choices[0]["id"])
        await chat.until(lambda: len(chat.shown) == 6)
    async with opened(live) as again:
        assert again.shown == chat.shown
        assert [role for role, _ in chat.shown] == ["user", "assistant"] * 3
        assert [text for _, text in chat.shown[::2]] == ["Not mine", "Corner Books", "Yes, confirm"]
        assert not any("choices" in message for message in again.frames[0]["messages"])


@pytest.mark.parametrize("is_early", [False, True])
async def test_a_yes_that_a_browser_held_while_offline_cannot_answer_a_later_question(live, is_early):
    will_pay(live)
    async with opened(live) as chat:
        await chat.say("Pay Ann 50")
        await chat.until(lambda: ("assistant", QUESTION) in chat.shown)
    async with opened(live) as again:
        [history] = again.frames
        assert labels(history["messages"][-1]["choices"]) == ["Yes, confirm", "No, cancel"]
        position = chat.frames[0]["position"] if is_early else history["position"]
        await again.answer_to(type="message", id="m2", text="yes", position=position)
        await again.until(lambda: len(again.shown) == 4)
    assert made(live) == ([] if is_early else PAID)


@pytest.mark.parametrize(("count", "last"), [(11, "- Branch 10"), (40, "- …")])
async def test_a_question_lists_options_that_are_too_many_for_buttons(world, count, last):
    await reconfigure(world, procedure=menu_of([f"Branch {number}" for number in range(count)]))
    await start_procedure(world, "wa")
    lines = world.whatsapp.texts[0].splitlines()
    assert (lines[:3], lines[-1], world.whatsapp.choices) == (["Which one?", "", "- Branch 0"], last, [[]])


@pytest.mark.parametrize("channel", ["app", "wa"])
async def test_the_notice_of_an_opt_out_offers_no_options(world, channel):
    await start_procedure(world, channel)
    await write(world, channel, "STOP")
    assert [len(choices) for choices in world.provider(channel).choices] == [3, 0]


async def test_with_no_customer_a_gateways_assurance_is_its_own_field(world):
    assert (await world.hook("Opening hours", assurance="strong")).is_success
    await world.settle()
    [step] = await world.audited("user_msg")
    assert step.data["meta"] == {"assurance": "strong"}


@pytest.mark.parametrize("channel", ["wa", "sms"])
@pytest.mark.parametrize("pause", [0, PAUSE])
async def test_the_model_learns_which_option_a_typed_number_is(world, channel, pause):
    options = [f"Card payment at the Corner Books shop on a {day}" for day in ("Monday", "Friday")]
    await reconfigure(world, procedure=menu_of(options), pause=pause)
    await start_procedure(world, channel)
    await world.settle(seconds=pause)
    world.model.script.append(calls("provide", values={"pick": "o1"}))
    await write(world, channel, "2")
    await world.settle(seconds=pause)
    assert 'the value to provide is {"pick": "o1"}' in str(world.model.seen[-1])
    assert made(world) == ["check_dispute c1 o1"]
