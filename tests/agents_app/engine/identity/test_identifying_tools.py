import asyncio
import dataclasses
import sqlite3
from contextlib import closing

import pytest

from tests.support.bank import calls, tool_call
from tests.support.verification import ANN, BOB, CODE, Visit, guess
from zolva import AuditLog, ChannelHub, InMemoryAuditStore, InputError, ToolContext, register_identifier
from zolva.bridge import LLMResponse
from zolva.sessions import SqliteSessionStore

NOBODY = (None, None)


def with_tool(folder, body, options="identifies=True"):
    source = f"\n@tool({options})\ndef other(context: ToolContext) -> bool:\n    {body}\n"
    return Visit(folder, tools=["other"], source=source)


async def test_a_tool_names_an_anonymous_customer_and_bound_tools_then_work(tmp_path):
    visit = Visit(tmp_path)
    await visit.say("my payees?", calls("list_payees"), "Please verify.")
    assert "verify who they are" in visit.told
    await visit.say("here", guess(), calls("list_payees"), "Ann Lee.")
    assert (await visit.identity(), visit.tickets) == (("c1", "strong"), [])
    assert "GB33" in visit.told
    assert visit.labels("identity_verified", "level", "by", "tool") == ["strong tool check_code"]


async def test_strong_lapses_to_basic_and_a_basic_check_neither_lowers_nor_renews_it(tmp_path):
    visit = Visit(tmp_path, settings="identity: { strong_minutes: 4 }")
    await visit.say("here", guess(), "Thanks.")
    visit.wait(minutes=3)
    await visit.say("born", calls("check_birthday", date="1990-01-01"), "Thanks.", customer_ref="c1")
    assert await visit.identity() == ("c1", "strong")
    visit.wait(minutes=1)
    assert await visit.identity() == ("c1", "basic")


async def test_naming_another_customer_changes_nothing_and_goes_to_a_person(tmp_path):
    visit = Visit(tmp_path)
    result = await visit.say("here", guess(phone=BOB), customer_ref="c1")
    assert (result.status, visit.reasons) == ("escalated", ["identity_conflict"])
    assert await visit.identity() == ("c1", "basic")
    assert visit.labels("identity_refused", "cause") == ["other_customer"]
    assert visit.tickets[0].tool_calls[0].failed
    assert "'c2'" not in repr(visit.steps)


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ('context.identify("c1"); return True', ""),
        ("context.identity_failed(); return True", ""),
        ('context.identify("c1"); raise OSError', "identifies=True"),
        ('context.identify("c1"); return "not a bool"', "identifies=True"),
        ('context.identify("c1", level="top"); return True', "identifies=True"),
        ("context.identify(None); return True", "identifies=True"),
    ],
)
async def test_a_tool_that_may_not_identify_or_that_fails_identifies_nobody(tmp_path, body, options):
    visit = with_tool(tmp_path, body, options)
    await visit.say("hi", calls("other"))
    assert (await visit.identity(), visit.reasons) == (NOBODY, ["tool_error"])


async def test_what_a_thread_says_after_its_time_out_does_nothing(tmp_path):
    wait = 'while (HERE / "hold").exists(): time.sleep(0.01)'
    body = f'{wait}\n    context.identify("c1"); context.identity_failed(); ran("late"); return True'
    visit = with_tool(tmp_path, body, "identifies=True, timeout=0.05")
    (tmp_path / "hold").touch()
    await visit.say("hi", calls("other"))
    (tmp_path / "hold").unlink()
    while not visit.ran:  # noqa: ASYNC110 - the tool's thread can signal only through a file
        await asyncio.sleep(0.01)
    await visit.say("hello?", "Yes?")
    assert (await visit.identity(), visit.labels("identity_failed")) == (NOBODY, [])


async def test_a_tool_that_names_two_customers_names_neither(tmp_path):
    visit = with_tool(tmp_path, 'context.identify("c1"); context.identify("c2"); return True')
    await visit.say("hi", calls("other"))
    assert (await visit.identity(), visit.reasons) == (NOBODY, ["identity_conflict"])


async def test_the_third_failure_goes_to_a_person_and_guesses_in_one_reply_count_each(tmp_path):
    visit = Visit(tmp_path)
    dates = ["2001-01-01", "2002-01-01", "2003-01-01", "1990-01-01"]
    await visit.say("hi", LLMResponse(tool_calls=[tool_call("check_birthday", date=each) for each in dates]))
    assert (len(visit.ran), visit.reasons, await visit.identity()) == (3, ["identity_locked"], NOBODY)
    assert [step.labels["attempt"] for step in visit.steps if step.type == "identity_failed"] == [1, 2, 3]


@pytest.mark.parametrize("error", ["OSError", 'ToolContractError("Wrong")'])
async def test_a_failed_attempt_counts_though_the_tool_then_raises(tmp_path, error):
    visit = with_tool(tmp_path, f'context.identity_failed("{ANN}"); raise {error}')
    for _ in range(3):
        visit.model.script = [calls("other"), "Wrong."]
        await visit.app.respond("support", "s1", "hi")
    await visit.say("here", guess())
    assert (visit.reasons[-1], visit.ran) == ("identity_locked", [])


async def test_handing_back_lifts_no_lock_and_the_end_of_the_window_does(tmp_path):
    visit = Visit(tmp_path, settings="identity: { attempts: 2, window_minutes: 30 }")
    await visit.say("here", guess("1"), guess("2"))
    await visit.app.resume("support", "s1", "Try again")
    visit.wait(minutes=29)
    await visit.say("here", guess())
    assert (await visit.identity(), len(visit.ran)) == (NOBODY, 2)
    visit.wait(minutes=1)
    await visit.say("here", guess(), "Thanks.")
    assert await visit.identity() == ("c1", "strong")


async def test_a_subject_is_locked_in_every_conversation_and_a_right_guess_looks_like_a_wrong_one(tmp_path):
    visit = Visit(tmp_path)
    await visit.say("here", guess("1"), "Wrong.", session="a")
    await visit.say("here", guess("2", "+44 7700 900001"), "Wrong.", session="b")
    await visit.say("here", guess("3"), session="c")
    right = await visit.say("here", guess(), session="d")
    wrong = await visit.say("here", guess("4"), session="e")
    assert (right.reply, await visit.identity("d")) == (wrong.reply, NOBODY)
    assert visit.reasons == ["identity_locked"] * 3
    assert visit.tickets[1].tool_calls[0].result == visit.tickets[2].tool_calls[0].result
    await visit.say("here", guess(phone=BOB), "Thanks.", session="f")
    visit.wait(minutes=60)
    await visit.say("here", guess(), "Thanks.", session="g")
    assert [await visit.identity(each) for each in "fg"] == [("c2", "basic"), ("c1", "strong")]
    assert ANN not in repr([step.labels for step in visit.steps])


async def test_a_customer_as_the_subject_is_locked_for_every_tool(tmp_path):
    visit = with_tool(tmp_path, 'context.identity_failed("c1"); return False')
    await visit.say("hi", *[calls("other") for _ in range(3)], session="a")
    await visit.say("here", guess())
    assert (await visit.identity(), visit.reasons) == (NOBODY, ["identity_locked"] * 2)


async def test_locking_a_subject_that_equals_a_code_locks_nobody_who_has_that_code(tmp_path):
    visit = Visit(tmp_path)
    await visit.say("hi", *[guess("1", phone=CODE) for _ in range(3)], session="a")
    await visit.say("here", guess(), "Thanks.")
    assert await visit.identity() == ("c1", "strong")


async def test_a_sqlite_session_store_keeps_the_count_over_a_restart_and_only_as_a_hash(tmp_path):
    visit = Visit(tmp_path)
    visit.sessions = SqliteSessionStore(tmp_path / "sessions.db")
    visit.release()
    await visit.say("here", guess("1"), guess("2"), guess("3"), session="a")
    visit.release()
    await visit.say("here", guess())
    assert (await visit.identity(), visit.reasons) == (NOBODY, ["identity_locked"] * 2)
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as db:
        rows = db.execute("SELECT * FROM zolva_attempts").fetchall()
    assert rows
    assert "7700900001" not in repr(rows)


async def test_a_fixture_can_identify_and_a_rehearsal_counts_its_own_attempts(tmp_path):
    def check_code(code, phone, context):
        context.identify("c9", "strong") if code == "1" else context.identity_failed(phone)
        return code == "1"

    visit = Visit(tmp_path)
    rehearsal = visit.app.rehearsal(fixtures={"check_code": check_code})
    visit.model.script = [guess("1"), "Thanks.", guess("2"), guess("2"), guess("2")]
    await rehearsal.respond("support", "a", "here")
    assert rehearsal.steps[-1].customer_ref == "c9"
    assert (await rehearsal.respond("support", "b", "here")).status == "escalated"
    await visit.say("here", guess(), "Thanks.")
    assert await visit.identity() == ("c1", "strong")


async def test_a_message_can_carry_strong_which_lapses(tmp_path):
    visit = Visit(tmp_path)
    await visit.say("hi", "Hello.", customer_ref="c1", assurance="strong")
    visit.wait(minutes=9)
    await visit.say("hi", "Hello.", customer_ref="c1")
    assert await visit.identity() == ("c1", "strong")
    visit.wait(minutes=1)
    assert await visit.identity() == ("c1", "basic")
    assert visit.labels("identity_verified", "level", "by") == ["strong bank"]


@pytest.mark.parametrize("options", [{"assurance": "strong"}, {"assurance": "top", "customer_ref": "c1"}])
async def test_an_assurance_must_be_a_level_and_come_with_a_customer(tmp_path, options):
    with pytest.raises(InputError, match="assurance"):
        await Visit(tmp_path).app.run("support", "s1", "hi", **options)


@pytest.mark.parametrize(
    ("stated", "level"),
    [
        ({}, None),
        ({"customer_ref": "c1"}, "basic"),
        ({"customer_ref": "c1", "assurance": "strong"}, "strong"),
    ],
)
async def test_on_a_channel_only_the_message_gives_a_level_and_a_lookup_gives_none(tmp_path, stated, level):
    register_identifier("always_c1", lambda channel, sender: "c1")
    channels = "channels: { sms: { adapter: log, identify: always_c1 } }\nagents: { support: [sms] }\n"
    visit = Visit(tmp_path, files={"channels.yaml": channels})
    hub = ChannelHub.from_config(tmp_path / "channels.yaml", visit.app)
    visit.model.script = ["Hello.", "Hello."]
    await hub.dispatch("sms", "support", {"session_id": "1", "text": "hi", **stated})
    await hub.dispatch("sms", "support", {"session_id": "1", "text": "hi again"})
    assert await visit.identity("sms:1") == ("c1", level)


async def test_erasing_the_customer_erases_what_they_said_while_anonymous(tmp_path):
    visit, log = Visit(tmp_path), AuditLog(InMemoryAuditStore())
    log.attach(visit.app)
    await visit.say("my secret", "Who are you?")
    await visit.say("here", guess(), "Thanks.")
    assert "my secret" in repr([row.step for row in log.rows(customer_ref="c1")])
    log.erase(customer_ref="c1", actor="user:dpo")
    assert "my secret" not in repr([row.step for row in log.rows()])
    assert ANN not in repr([row.step for row in log.rows()])


def test_a_context_has_the_fields_that_it_was_released_with():
    expected = {"session_id": "s", "customer_ref": None, "call_id": "1"}
    assert dataclasses.asdict(ToolContext("s", None, "1")) == expected
