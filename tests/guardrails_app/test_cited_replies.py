"""Replies that cite articles, in the impact preview and in the Policies screen's trial."""

import pytest
from django.urls import reverse

from tests.guardrails_app.test_impact_of_actions import differences
from tests.support.accounts import signed_in
from tests.support.knowledge import FEES, OVERRIDES, WAIVER_RULE, knowledge_files, searches
from tests.support.policies import ScriptedJudge
from tests.support.previews import previewed, talk
from tests.support.server import publish

ANSWER = f"A wire costs $25 [source: {FEES}]."
OTHER = "post:\n  - block_patterns: [police]\n"


def grounded(sources="tools, knowledge"):
    rule = f"require_grounded: {{ figures: [amounts, links], sources: [{sources}] }}"
    return f"post:\n  - {rule}\n    action: retry\n"


@pytest.fixture
def bank(transactional_db, tmp_path):
    return lambda policy: publish(knowledge_files(policy=policy), tmp_path, adapter=ScriptedJudge())


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (OTHER, grounded(), []),
        (grounded(), OTHER, []),
        (grounded(), grounded("tools"), [("allow", "retry", 1)]),
    ],
)
def test_a_preview_knows_what_was_cited_and_what_is_stopped_with_any_policy(bank, before, after, expected):
    bank(before)
    talk("a", ["Fee?"], [searches("wire fee"), ANSWER.replace("25", "45"), ANSWER])
    assert differences(previewed(after)) == expected


@pytest.mark.parametrize("policy", [OTHER, grounded()])
def test_a_tried_reply_is_checked_as_if_the_model_had_read_the_articles(bank, policy):
    bank(policy)
    client = signed_in("compliance")

    def tried(text):
        page = client.post(reverse("guardrails:try"), {"agent": "support", "kind": "reply", "text": text})
        return page.text.partition('role="status"')[2]

    assert "Allowed" in tried(ANSWER)
    for text in ("A wire costs $25.", ANSWER.replace("25", "45"), f"Yes [source: {OVERRIDES}].", WAIVER_RULE):
        assert "Sent back to the agent" in tried(text), text
