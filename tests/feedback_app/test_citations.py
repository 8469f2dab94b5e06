"""Training examples and titles from conversations with citations."""

import json

import pytest

from feedback_app.engine.titles import change_title
from tests.support.bank import says
from tests.support.knowledge import ABROAD, FEES, HelpDesk, searches
from zolva import FeedbackQueue


@pytest.mark.parametrize(
    ("corrected", "target"),
    [
        ("A wire is $25.", f"A wire is $25. [source: {FEES}]"),
        (f"It is $45. [source: {ABROAD}]", f"It is $45. [source: {ABROAD}]"),
    ],
)
async def test_a_training_example_still_cites(tmp_path, corrected, target):
    desk = HelpDesk(tmp_path, [searches("wire fee"), says(f"$25. [source: {FEES}]")])
    queue = FeedbackQueue(tmp_path / "f.db").attach(desk.app)
    await desk.say()
    desk.app.feedback("s1", signal="thumbs_down")
    queue.accept(queue.pending()[0].id, tmp_path / "evals/c.yaml", "is polite", corrected_reply=corrected)
    queue.export_dataset(out := tmp_path / "d.jsonl", format="dpo")
    example = json.loads(out.read_text())
    assert example["chosen"][0]["content"] == target
    assert example["rejected"][0]["content"] == f"$25. [source: {FEES}]"
    assert "The fee for a wire is $25." in example["prompt"][-1]["content"]


async def test_a_change_for_a_stopped_reply_is_titled_in_words(tmp_path):
    desk = HelpDesk(tmp_path, [searches("wire fee"), *[says("It is $25.")] * 3])
    queue = FeedbackQueue(tmp_path / "f.db").attach(desk.app)
    await desk.say()
    titles = {change_title(failure) for failure in queue.pending()}
    assert titles == {"Stop support stating figures that no cited article supports"}
