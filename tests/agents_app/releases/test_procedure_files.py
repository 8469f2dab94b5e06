"""Procedures and confirmations in the console: adding one, the agent's screens, and the review page."""

import pytest

from agents_app.releases import drafts
from tests.support.changes import AGENT, draft_of, text_of

pytestmark = pytest.mark.usefixtures("first")


@pytest.fixture
def ann(client_as):
    return client_as("compliance", "ann")


def test_a_new_procedure_is_valid_at_once_and_is_listed_on_its_agent(ann):
    draft = draft_of({})
    url, form = f"/changes/{draft.pk}/files/add/", {"kind": "procedure", "agent": "support"}
    for name in ("lost-card", "3ds-check"):
        assert ann.post(url, {**form, "name": name}, follow=True).context["about"].kind.name == "procedure"
    draft.refresh_from_db()
    assert list(drafts.runtime(draft).procedures_of("support")) == ["lost-card", "3ds-check"]
    assert "procedures/lost-card.yaml" in text_of(draft, AGENT)
    for name, said in (("Lost-Card", "That name is taken"), ("lost_card", "too like lost-card")):
        assert said in ann.post(url, {**form, "name": name}).text
