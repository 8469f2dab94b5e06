import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.bank import calls, ran, tool_call, write_files
from tests.support.long_conversations import SmallProvider, long_bank, results_in, said_in
from tests.support.providers import API_NAMES
from zolva import AgentApp, ConfigError
from zolva.bridge import ContextOverflow, LLMResponse
from zolva.bridge.fake import FakeAdapter
from zolva.handover import HandoverRef

REQUEST = "Find my payment to the shop"
SMALL = "{ provider: scripted, name: m, context_tokens: 4000 }"
REDACTED = {"zolva.yaml": "redaction: policies/r.yaml", "policies/r.yaml": "builtin: [email]"}


class Bank:
    """An embedded app, which is also its own desk."""

    def __init__(self, folder, files, **options):
        self.steps, self.tickets = [], []
        self.app = AgentApp.from_config(write_files(folder, files), handover=self, **options)
        self.app.add_recorder(self.record)

    async def record(self, steps):
        self.steps.extend(steps)

    async def escalate(self, ticket):
        self.tickets.append(ticket)
        return HandoverRef(id="T-1")

    async def resume(self, ref, resolution):
        pass

    async def say(self, text=REQUEST, session="s1"):
        return (await self.app.respond("support", session, text, customer_ref="c1")).reply

    def data(self, kind):
        return [step.data for step in self.steps if step.type == kind]


def search(query="q", rows=680):
    """By default, the result has about 60 KB."""
    return calls("search", query=query, rows=rows)


@pytest.fixture
def provider():
    with SmallProvider(key=None) as server:
        yield server
        # The adapter learns from a refusal which optional fields a server takes.
        assert [why for why in server.rejected if not why.startswith("unsupported parameter")] == []


@pytest.mark.parametrize("api", [*API_NAMES, "gemini"])
async def test_a_60_kb_result_for_a_32_kb_model_is_cut_and_the_next_turn_works(tmp_path, provider, api):
    provider.script(search(), "Found it.", "You are welcome.")
    bank = Bank(tmp_path, long_bank(provider.model_block(api)))
    assert await bank.say() == "Found it."
    [shown], refusals = results_in(provider.calls[-1].messages), len(provider.refused)
    assert "too long to show in full" in shown["note"] and shown["partial_result"]["total"] == 680
    *payments, marker = shown["partial_result"]["payments"]
    [stored] = [data["result"] for data in bank.data("tool_result")]
    assert len(payments) > 100 and payments == stored["payments"][: len(payments)]
    assert marker == f"[{680 - len(payments)} more items are left out]" and len(stored["payments"]) == 680

    assert await bank.say("Thanks") == "You are welcome."
    assert said_in(provider.calls[-1].messages) == [REQUEST, "Thanks"]
    assert "ran and succeeded" in results_in(provider.calls[-1].messages)[0]["note"]
    assert len(provider.refused) == refusals and ran(tmp_path) == ["search q"] and not bank.tickets
    assert max(len(entry.content) for entry in await bank.app.history("s1")) > 60_000

    *_, retried, next_turn = tries = bank.data("model_call")
    assert len(tries) == 3 + refusals and "context window" in retried["after_overflow"]
    assert retried["left_out"] == {"cut_results": [{"tool": "search", "turn": 1}]}
    assert next_turn["left_out"] == {"results": [{"tool": "search", "turn": 1}]}
    assert "left_out" not in tries[0] and "after_overflow" not in next_turn


@pytest.mark.parametrize("api", API_NAMES)
@pytest.mark.parametrize(("settings", "refusals"), [({}, 1), ({"context_tokens": 16_000}, 0)])
async def test_after_four_searches_the_request_and_the_newest_result_are_in_view(
    tmp_path, provider, api, settings, refusals
):
    provider.script("Which one?", *(search(query, 120) for query in "abcd"), "Found it.", "Bye.")
    bank = Bank(tmp_path, long_bank(provider.model_block(api, max_tokens=1000, **settings)))
    assert [await bank.say(), await bank.say("The last one")] == ["Which one?", "Found it."]
    *earlier, newest = results_in(provider.calls[-1].messages)
    assert len(newest["payments"]) == 120 and len(earlier) == 3 and "succeeded" in earlier[0]["note"]
    assert await bank.say("Thanks") == "Bye."
    assert all(said_in(asked.messages)[0] == REQUEST for asked in provider.calls)
    assert len(provider.refused) == refusals and len(ran(tmp_path)) == 4


async def test_the_largest_result_allowed_reaches_a_very_small_model(tmp_path, provider):
    provider.max_bytes = 4000
    provider.script(search(rows=2850), "Found it.")
    assert await Bank(tmp_path, long_bank(provider.model_block())).say() == "Found it."
    assert results_in(provider.calls[-1].messages)[0]["partial_result"]["payments"][0]["id"] == "q-0"


async def test_a_result_over_the_limit_on_results_is_still_refused(tmp_path):
    bank = Bank(tmp_path, long_bank(SMALL), adapter=FakeAdapter([search(rows=4000), "Found it."]))
    await bank.say()
    assert "ZOLVA_LIMIT_TOOL_RESULT_BYTES" in bank.tickets[0].trigger


async def test_when_nothing_fits_a_person_is_told_and_no_tool_runs_twice(tmp_path):
    model = FakeAdapter(
        [LLMResponse(tool_calls=[tool_call("pay", amount=5), *search().tool_calls]), *[ContextOverflow()] * 9]
    )
    bank = Bank(tmp_path, long_bank(), adapter=model)
    await bank.say()
    sizes = [sum(len(message.content) for message in call["messages"]) for call in model.calls[1:]]
    assert len(sizes) == 6 and sizes == sorted(set(sizes), reverse=True)
    assert all(results_in(call["messages"])[0] == "paid" for call in model.calls[1:])
    assert [ticket.reason for ticket in bank.tickets] == ["model_cut_off"]
    assert ran(tmp_path) == ["pay c1 5", "search q"] and len(bank.data("model_call")) == 7


async def test_a_request_that_cannot_be_shortened_is_not_sent_again(tmp_path):
    model = FakeAdapter([ContextOverflow(), "Hello"])
    bank = Bank(tmp_path, long_bank(), adapter=model)
    await bank.say()
    assert len(model.calls) == 1 and "cannot be shortened" in bank.tickets[0].trigger


@pytest.mark.parametrize(("text", "fits"), [("word " * 600, True), ("शब्द " * 600, False)], ids=["en", "hi"])
async def test_a_message_over_the_configured_window_goes_to_a_person_and_the_next_is_answered(
    tmp_path, text, fits
):
    model = FakeAdapter(["Hello", "Hello"])
    bank = Bank(tmp_path, long_bank(SMALL), adapter=model)
    assert (await bank.say(text) == "Hello") == fits == bool(model.calls)
    if not fits:
        assert "`context_tokens`" in bank.tickets[0].trigger
        await bank.app.resume("support", "s1", "Answered by phone")
        assert await bank.say("Thanks") == "Hello"


async def test_the_instructions_count_against_the_window(tmp_path):
    files = long_bank(SMALL, files={"agents/support.md": "Be kind. " * 1000})
    bank = Bank(tmp_path, files, adapter=FakeAdapter(["Hello"]))
    await bank.say()
    assert [ticket.reason for ticket in bank.tickets] == ["model_cut_off"]


async def test_old_results_go_before_old_turns_and_old_turns_go_oldest_first(tmp_path):
    model = FakeAdapter([search(rows=20), *["Noted."] * 8])
    bank = Bank(tmp_path, long_bank(SMALL), adapter=model)
    texts = [f"Point {number}. " + "blah " * 240 for number in range(8)]
    for text in texts:
        await bank.say(text)
    left_out = [set(data.get("left_out", ())) for data in bank.data("model_call")]
    assert left_out[0] == set() and left_out.index({"results"}) < left_out.index({"turns"})
    shown = said_in(model.calls[-1]["messages"])
    assert 3 < len(shown) < 8 and [text[:8] for text in shown] == [text[:8] for text in texts[-len(shown) :]]
    assert bank.data("model_call")[-1]["left_out"] == {"turns": list(range(1, 9 - len(shown)))}


async def test_with_no_config_large_results_do_not_displace_what_the_customer_said(tmp_path):
    model = FakeAdapter([search("a"), "Which one?", search("b"), search("c"), "Found it."])
    bank = Bank(tmp_path, long_bank(), adapter=model)
    await bank.say()
    await bank.say("The last one")
    old, *current = results_in(model.calls[-1]["messages"])
    assert said_in(model.calls[-1]["messages"]) == [REQUEST, "The last one"]
    assert list(old) == ["note"] and [len(result["payments"]) for result in current] == [680, 680]


async def test_a_cut_shows_no_personal_value_and_rules_see_the_whole_result(tmp_path):
    policy = "post: [require_grounded: {figures: [amounts]}]\n"
    policy += "tool_output: [{block_patterns: [shop679@], action: flag}]"
    model = FakeAdapter([search(), "The last was $1,679.25."])
    bank = Bank(tmp_path, long_bank(SMALL, policy=policy, files=REDACTED), adapter=model)
    assert await bank.say() == "The last was $1,679.25."
    shown = model.calls[-1]["messages"][-1].content
    assert "[EMAIL_1]" in shown and not re.search(r"shop\d|@|1679", shown)
    [result] = [step for step in bank.steps if step.type == "tool_result"]
    assert "flag" in [check.outcome for check in result.checks]


async def test_a_long_refused_draft_is_cut_and_its_objection_stays(tmp_path):
    policy = "post: [{block_phrases: [guaranteed], action: retry}]"
    model = FakeAdapter(["Hello", "It is guaranteed. " * 900, "It is likely."])
    bank = Bank(tmp_path, long_bank(SMALL, policy=policy), adapter=model)
    await bank.say()
    assert await bank.say("Is it safe?") == "It is likely."
    first, _, request, draft, objection = (message.content for message in model.calls[-1]["messages"])
    assert (first, request) == (REQUEST, "Is it safe?") and objection.startswith("<rule_objection>")
    assert draft.endswith("[the rest is left out]")
    assert bank.data("model_call")[-1]["left_out"] == {"cut_drafts": 1}


async def test_a_call_that_waits_for_approval_is_never_described_as_run(tmp_path):
    model = FakeAdapter([calls("refund", amount=5), search(), "Found it."])
    bank = Bank(tmp_path, long_bank(SMALL), adapter=model)
    await bank.say("Refund me")
    await bank.say()
    assert "Not run yet" in results_in(model.calls[-1]["messages"])[0]["status"]


async def test_an_approved_calls_result_is_cut_and_the_request_for_it_stays(tmp_path):
    files = long_bank(SMALL)
    files["agents/support.yaml"] = files["agents/support.yaml"].replace(
        "[search,", "[{name: search, confirm: human},"
    )
    model = FakeAdapter([search(), "Found it."])
    bank = Bank(tmp_path, files, adapter=model)
    await bank.say()
    await bank.app.approve("s1", bank.tickets[0].id, actor="ann")
    messages = model.calls[-1]["messages"]
    assert messages[0].content == REQUEST and messages[-1].content.startswith("<staff_update>")
    assert results_in(messages)[-1]["partial_result"]["total"] == 680


async def test_what_an_overflow_showed_holds_for_one_conversation_and_one_day(tmp_path):
    now = datetime(2026, 3, 2, tzinfo=UTC)
    model = FakeAdapter([search(), ContextOverflow(), "Found it.", "Yes", search(), "Found it.", "Yes"])
    bank = Bank(tmp_path, long_bank(), adapter=model, clock=lambda: now)

    async def shows_all(session):
        await bank.say(session=session)
        return "payments" in results_in(model.calls[-1]["messages"])[0]

    assert [await shows_all("s1"), await shows_all("s1"), await shows_all("s2")] == [False, False, True]
    now += timedelta(days=1)
    assert await shows_all("s1")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("provider: openai, context_tokens: 32", "1000"),
        ("provider: openai, context_tokens: lots", "number"),
        ("provider: openai, context_tokens: 4000, max_tokens: 3900", "keeps 3,900 tokens for the reply"),
        ("provider: anthropic, context_tokens: 8000", "keeps 8,192 tokens for the reply"),
    ],
)
def test_a_window_with_no_room_for_a_request_is_an_error_with_its_line(tmp_path, settings, complaint):
    with pytest.raises(ConfigError, match=f"support.yaml:3.*{complaint}"):
        Bank(tmp_path, long_bank(f"{{ name: m, {settings} }}"), adapter=FakeAdapter())
