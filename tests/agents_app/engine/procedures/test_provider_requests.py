"""What a procedure and a confirmation add to a request must be valid for every provider."""

import pytest

from agents_app.engine.bridge import build_adapter
from tests.support.action_chat import Chat, pay, provide, start
from tests.support.bank import calls
from tests.support.providers import API_NAMES, DIALECTS, MockProvider

STEPS = """\
name: card-dispute
when: Always
steps:
  - { id: hello, say: This is recorded. }
  - { id: recent, call: list_transactions }
  - id: which
    collect: { payment: { type: choice, options_from: { from: recent, id: id, label: "{merchant}" } } }
  - { id: check, call: check_dispute, with: { transaction_id: "{payment}" } }
  - { id: why, collect: { why: {} } }
  - { id: file, call: file_dispute, with: { transaction_id: "{payment}" }, confirm: customer }
"""


@pytest.mark.parametrize("api", [*API_NAMES, *DIALECTS])
async def test_a_procedure_and_a_confirmation_run_to_their_end(tmp_path, api):
    with MockProvider() as provider:
        chat = Chat(tmp_path, model=build_adapter(provider.model(api)), procedure=STEPS)

        async def say(text, *script):
            provider.script(*script)
            return (await chat.app.respond("support", "s1", text, customer_ref="c1")).reply

        assert await say("Help", start(), "Which?") == "This is recorded.\n\nWhich?"
        assert "Corner Books" in provider.calls[-1].messages[-1].content
        assert await say("The bookshop", provide(payment="T1"), "Why?") == "Why?"
        # The bank's call is part of the result of the model's own, so nothing interrupts the model's turn.
        last = provider.calls[-1].messages[-1]
        assert (last.role, last.name) == ("tool", "provide")
        assert '"eligible": true' in last.content
        await say("First pay Ann", pay())
        assert await say("yes", calls("list_payees"), "Paid.") == "Paid."
        await say("It is not mine", provide(why="not mine"))
        await say("How long will it take?", calls("provide"))
        assert await say("yes", "Filed.") == "Filed."
    assert chat.ran == ["check_dispute c1 T1", "send_money c1 Ann Lee 50", "file_dispute c1 T1"]
