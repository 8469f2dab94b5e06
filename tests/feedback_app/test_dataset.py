import json

import pytest

from feedback_app.engine import FeedbackError
from tests.feedback_app.queues import COHORT_FILE, embedded, talk
from zolva import FeedbackQueue, Redactor


class Bank:
    def __init__(self, folder):
        self.folder, self.app = folder, embedded(folder)
        self.queue = FeedbackQueue(folder / "f.db").attach(self.app)

    async def corrected(self, *texts, reply, session_id="s1"):
        await talk(self.app, *texts, session_id=session_id)
        if not self.queue.pending():
            self.app.feedback(session_id, signal="thumbs_down")
        self.queue.accept(
            self.queue.pending()[0].id, self.folder / COHORT_FILE, "helps", corrected_reply=reply
        )

    def export(self, **options):
        count = self.queue.export_dataset(out := self.folder / "d.jsonl", **options)
        examples = [json.loads(line) for line in out.read_text().splitlines()]
        assert count == len(examples)
        return examples


@pytest.fixture
def bank(tmp_path):
    return Bank(tmp_path)


async def test_the_corrected_reply_is_the_target_and_the_bad_one_is_only_ever_rejected(bank):
    await bank.corrected("what do I owe?", "yes", reply="Here is\u2028your link.")
    [sft], [dpo] = bank.export(), bank.export(format="dpo")
    roles = [message["role"] for message in sft["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user", "assistant"]
    [call] = sft["messages"][2]["tool_calls"]
    assert call["function"] == {"name": "get_dues", "arguments": "{}"}
    assert call["id"] == sft["messages"][3]["tool_call_id"]
    assert sft["messages"][-1] == {"role": "assistant", "content": "Here is\u2028your link."}
    assert "branch" not in json.dumps(sft)
    assert [message.pop("weight", None) for message in sft["messages"]] == [
        None,
        None,
        0,
        None,
        0,
        None,
        None,
    ]
    call["function"]["arguments"] = {}
    assert dpo == {
        "prompt": sft["messages"][:-1],
        "chosen": sft["messages"][-1:],
        "rejected": [{"role": "assistant", "content": "Pay at a branch."}],
    }


async def test_for_a_violation_the_rejected_reply_is_the_blocked_draft(bank):
    await bank.corrected("should I invest?", reply="I cannot advise on that.")
    assert bank.export(format="dpo")[0]["rejected"][0]["content"] == "Returns are guaranteed."
    assert "guaranteed" not in json.dumps(bank.export())


async def test_a_wrong_handoff_is_not_taught(bank):
    await bank.corrected("my lawyer says hi", reply="Hello to you both.")
    assert [message["role"] for message in bank.export()[0]["messages"]] == ["system", "user", "assistant"]


@pytest.mark.parametrize("first", ["Here is your link.", ""])
async def test_a_bad_reply_is_not_the_context_of_a_later_example(bank, first):
    await bank.corrected("yes", reply=first)
    await bank.corrected("hello", reply="Good morning.")
    said = [m["content"] for m in bank.export()[-1]["messages"] if m["role"] == "assistant"]
    assert said == [*filter(None, [first]), "Good morning."]


async def test_only_accepted_failures_with_a_correction_are_exported(bank):
    await bank.corrected("yes", reply="")
    await bank.corrected("yes", reply="Pay at a branch.", session_id="s2")
    await talk(bank.app, "should I invest?", session_id="s3")
    assert (len(bank.export()), bank.export(format="dpo")) == (1, [])


async def test_redaction_is_on_request_and_gives_a_value_one_placeholder(bank):
    await bank.corrected("I am a@example.com, or b@example.com", "yes", reply="Sent to b@example.com.")
    assert "a@example.com" in json.dumps(bank.export())
    [example] = bank.export(format="dpo", redaction=Redactor())
    assert "@" not in json.dumps(example)
    assert example["chosen"][0]["content"] == "Sent to [EMAIL_2]."
    assert (bank.folder / "d.jsonl").stat().st_mode & 0o077 == 0


async def test_a_refused_export_destroys_nothing(bank):
    await bank.corrected("yes", reply="Here is your link.")
    before = bank.export()
    with pytest.raises(FeedbackError, match="sft or dpo"):
        bank.export(format="csv")
    for path, words in [(bank.folder / "f.db", "is a database"), (bank.folder, "not a file")]:
        with pytest.raises(FeedbackError, match=words):
            bank.queue.export_dataset(path)
    assert [json.loads((bank.folder / "d.jsonl").read_text())] == before == bank.export()


async def test_an_export_says_why_it_is_empty(bank, caplog):
    assert bank.export() == []
    assert "no failure has been accepted" in caplog.text
    await bank.corrected("yes", reply="")
    assert bank.export() == []
    assert "Left out 1 accepted failure(s) for lack of a corrected reply." in caplog.text
