import re

import pytest

from tests.support.action_chat import pay, provide, start
from tests.support.actions import write_action_bank
from tests.support.bank import calls, write_files
from tests.support.verification import CODE, Visit, guess, verification_files
from zolva import AgentApp, ChannelHub, Redactor
from zolva.bridge.fake import FakeAdapter

HIDDEN = "[OTP_1]"
REDACTIONS = {
    "no file": None,
    "masked": "{}",
    "cards only": "builtin: [card]",
    "not stored": "never_store: [otp]",
}
every_redaction = pytest.mark.parametrize("redaction", REDACTIONS)


def visit_with(folder, redaction, **options):
    if text := REDACTIONS.get(redaction, redaction):
        options["settings"] = "redaction: policies/redaction.yaml\n"
        options["files"] = {"policies/redaction.yaml": text, **options.get("files", {})}
    return Visit(folder, **options)


def shows_code(data):
    return re.search(r"4\W*8\W*2(?:\W|\\n|\\xa0|\\u200b)*9\W*1\W*3|४८२९१३", repr(data)) is not None


async def stored(visit):
    return [await visit.app.history("s1"), visit.steps, visit.tickets]


@every_redaction
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Please type the one-time code here.", "482913"),
        ("What is your date of birth, and the code that we sent?", "it's 482 913"),
        ("Escriba aquí el código de un solo uso.", "es 482-913."),
        ("कृपया वन-टाइम कोड (OTP) यहाँ लिखिए।", "४८२९१३"),
        (
            "I sent a code to your phone number. Never share it.",
            "Sure, it took a while but here we are: 482913",
        ),
        ("How can I help?", "I would like to pay Ann today, and my verification code is 482913"),
    ],
)
async def test_a_code_reaches_the_tool_and_not_the_model(tmp_path, redaction, question, answer):
    visit = visit_with(tmp_path, redaction)
    await visit.say("hi", question)
    await visit.say(answer, guess(HIDDEN), "Thanks.")
    await visit.say("and now?", "Anything.")
    assert (visit.ran, await visit.identity()) == ([f"check_code {CODE}"], ("c1", "strong"))
    assert HIDDEN in visit.told
    assert not shows_code([visit.model.calls, await stored(visit)])


@pytest.mark.parametrize("redaction", ["no file", "masked", "not stored"])
async def test_a_code_that_was_asked_for_is_read_however_it_is_typed(tmp_path, redaction):
    typed = [
        *(gap.join(["48", "29", "13"]) for gap in (" ", "-")),
        *(f"482{gap}913" for gap in (".", ",", "/", "  ", " - ", "–", "\n", "\u200b", "\u00a0")),
        *("4829 13", "4, 8, 2, 9, 1, 3", "482913 482913", "482 913 482 913", "482913,482913", "G-482913"),
        *("code482913", "code:482913", "482913thanks", "验证码是482913", "07700900001 482913"),
        *("482913 50 pounds", "1 March 1990, 482913"),
    ]
    visit = visit_with(tmp_path, redaction)
    for answer in typed:
        session = f"s{len(visit.ran)}"
        await visit.say("hi", "Please type the one-time code.", session=session)
        await visit.say(answer, guess(HIDDEN), "Thanks.", session=session)
        assert not shows_code([visit.told, await visit.app.history(session)]), answer
    assert visit.ran == [f"check_code {CODE}"] * len(typed)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Anything else?", "I would like to pay Ann fifty pounds today please, code 482913"),
        ("Anything else?", "code482913"),
        ("What did we send you?", "it's 482 913"),
        ("Anything else?", "I got a text from you with 482913 in it, and I want to pay Ann"),
        ("Take your time.", "ok it has come at last, sorry about the wait, 482913"),
        ("We sent it to your mobile number. What did you get?", "482913"),
    ],
)
async def test_a_code_that_was_not_just_asked_for_is_hidden_too(tmp_path, question, answer):
    visit = Visit(tmp_path)
    await visit.say("hi", "I have sent you a code." if "time" in question else "Hello.")
    await visit.say("hang on", question)
    await visit.say(answer, guess(HIDDEN), "Thanks.")
    assert (visit.ran, shows_code(visit.model.calls)) == ([f"check_code {CODE}"], False)


async def test_a_second_try_is_a_code_though_the_bank_did_not_say_so_again(tmp_path):
    visit = Visit(tmp_path)
    await visit.say("hi", "Please type the one-time code.")
    await visit.say("7351", guess(HIDDEN), "That was wrong. Try again.")
    await visit.say("oh sorry I misread it on my phone, it should be 7357", guess("[OTP_2]"), "Wrong.")
    assert visit.ran == ["check_code 7351", "check_code 7357"]
    assert "7357" not in repr(await visit.app.history("s1"))


@every_redaction
async def test_a_code_that_is_sent_again_after_it_was_accepted_is_still_hidden(tmp_path, redaction):
    visit = visit_with(tmp_path, redaction)
    await visit.say("hi", "Please type the one-time code.")
    await visit.say("48-29-13", guess(HIDDEN), "Thanks.")
    await visit.say("48-29-13", "You are verified.")
    assert not shows_code([visit.model.calls, await stored(visit)])
    await visit.say("100234", "Noted.")
    assert visit.model.calls[-1]["messages"][-1].content == "100234"


async def test_a_round_amount_straight_after_a_code_is_not_taken_for_that_code(tmp_path):
    visit = Visit(tmp_path)
    await visit.say("hi", "Please type the one-time code.")
    await visit.say(CODE, guess(HIDDEN), "Thanks. What shall I pay Ann?")
    await visit.say("150000", "Noted.")
    assert visit.model.calls[-1]["messages"][-1].content == "150000"


async def test_a_code_waits_in_the_state_until_a_tool_has_checked_it(tmp_path):
    visit = Visit(tmp_path)
    await visit.say(f"my code is {CODE}", pay(recipient=HIDDEN), "Which phone?", customer_ref="c1")
    await visit.say("the usual", guess(HIDDEN), "Thanks.")
    await visit.say("again", guess(HIDDEN), "Type it again.")
    assert visit.ran == [f"check_code {CODE}"]
    assert not shows_code(await stored(visit))


async def test_a_number_that_was_only_guessed_to_be_a_code_still_reaches_any_tool(tmp_path):
    visit = Visit(tmp_path)
    await visit.say("150000", pay(amount=HIDDEN), "Sent.", customer_ref="c1")
    assert visit.ran == ["send_money c1 Ann Lee 150000"]


async def test_a_procedure_can_collect_an_id_of_six_digits(tmp_path):
    visit = visit_with(tmp_path, "not stored")
    await visit.say("dispute", start(), "Which payment?", customer_ref="c1")
    await visit.say("100234", "Noted.")
    assert visit.model.calls[-1]["messages"][-1].content == "100234"


@every_redaction
async def test_a_code_passes_through_a_procedure_that_asks_in_any_words(tmp_path, redaction):
    visit = visit_with(tmp_path, redaction)
    await visit.say("verify me", start("verify"))
    await visit.say("well now, what I can see on my phone is 1234", provide(digits=HIDDEN))
    await visit.say("again", start("verify"))
    await visit.say("482 913", provide(digits="[OTP_2]"))
    await visit.say("and now?", "Anything.")
    assert visit.ran == ["check_code 1234", f"check_code {CODE}"]
    assert not shows_code(visit.model.calls)
    assert not re.search(r"\b1234\b", visit.told)
    assert not shows_code(await stored(visit))


@every_redaction
async def test_a_judge_does_not_see_a_code_even_if_the_tool_repeats_it(tmp_path, redaction):
    source = "\n@tool(identifies=True)\ndef echo(code: int) -> list:\n    return [code, f'{code} is wrong']\n"
    policy = "pre:\n  - never: [threats]\npost:\n  - never: [threats]\n"
    judge_line = "judge: { provider: scripted, name: j }\n"
    visit = visit_with(tmp_path, redaction, tools=["echo"], source=source)
    write_files(tmp_path, verification_files(policy=judge_line + policy, tools=["echo"], source=source))
    judge = FakeAdapter(["PASS"] * 2)
    app = AgentApp.from_config(tmp_path, adapter=visit.model, judge=judge, sessions=visit.sessions)
    visit.model.script = [calls("echo", code=HIDDEN), f"{HIDDEN} is wrong."]
    assert (await app.respond("support", "s1", CODE)).status == "answered"
    assert [HIDDEN in repr(request) for request in judge.calls] == [True, True]
    assert not shows_code([judge.calls, visit.model.calls])
    assert shows_code(await stored(visit)) == (redaction != "not stored")


async def test_a_code_that_is_not_stored_goes_to_no_other_tool_and_lasts_one_turn(tmp_path):
    visit = visit_with(tmp_path, "not stored")
    await visit.say(CODE, pay(recipient=HIDDEN), "Which phone?", customer_ref="c1")
    await visit.say("the usual", guess(HIDDEN), "Type it again.")
    assert visit.ran == []
    assert not shows_code(await visit.sessions.history("s1"))
    assert "which this tool cannot have" in visit.told
    assert "Ask the customer to type it again" in visit.told


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How much should I send?", "150000"),
        ("¿Cuánto quiere enviar?", "150000"),
        ("What is your sort code?", "20-45-77"),
        ("What is your customer number?", "771234"),
        ("Please type the code.", "first send $5000"),
        ("How can I help?", "send 5000"),
        ("How can I help?", "send 150000 to Ann"),
        ("How can I help?", "reference code 123456"),
        *[
            ("Please type the one-time code.", answer)
            for answer in ("at 10:30", "12.50", "1,500", "01/03/1990", "T123456", "£150,000")
        ],
        ("Please type the one-time code.", "use 07700 900001"),
    ],
)
async def test_another_number_is_not_taken_for_a_code(tmp_path, question, answer):
    visit = visit_with(tmp_path, "builtin: []\nnever_store: [otp]")
    await visit.say("hi", question)
    await visit.say(answer, "Noted.")
    assert visit.model.calls[-1]["messages"][-1].content == answer


async def test_the_other_kinds_that_are_never_stored_are_still_removed(tmp_path):
    visit = visit_with(tmp_path, "never_store: [otp, card, cvv]")
    await visit.say("card 4111 1111 1111 1111", "What is the CVV code?")
    await visit.say("7391", "Thanks.")
    said = [entry.content for entry in await visit.app.history("s1") if entry.role == "user"]
    assert said == ["card [card removed]", "[cvv removed]"]


async def test_a_banks_own_redaction_object_does_not_show_a_code_either(tmp_path):
    class Own(Redactor):
        pass

    visit = Visit(tmp_path)
    app = AgentApp.from_config(tmp_path, adapter=visit.model, redaction=Own(["card"]))
    visit.model.script = [guess(HIDDEN), "Thanks."]
    await app.respond("support", "s1", CODE)
    assert (visit.ran, shows_code(visit.model.calls)) == ([f"check_code {CODE}"], False)


async def test_a_code_that_is_not_stored_does_not_wait_for_the_rest_of_a_burst(tmp_path):
    channels = "channels: { sms: { adapter: log, burst_seconds: 30 } }\nagents: { support: [sms] }\n"
    visit = visit_with(tmp_path, "not stored", files={"channels.yaml": channels})
    visit.model.script = [guess(HIDDEN), "Thanks."]
    hub = ChannelHub.from_config(tmp_path / "channels.yaml", visit.app)
    assert await hub.dispatch("sms", "support", {"session_id": "1", "text": CODE}) == "Thanks."
    assert visit.ran == [f"check_code {CODE}"]


async def test_a_workspace_with_no_identifying_tool_is_unchanged(tmp_path):
    model = FakeAdapter(["Hello."])
    await AgentApp.from_config(write_action_bank(tmp_path), adapter=model).run("support", "s1", f"otp {CODE}")
    assert model.calls[0]["messages"][0].content == f"otp {CODE}"
    assert "placeholder" not in model.calls[0]["system"]
