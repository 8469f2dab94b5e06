from datetime import UTC, datetime

import pytest
from django.forms.models import model_to_dict

from agents_app.conversations.models import Conversation, Progress, Turn
from zolva_base import fast_sql

ODD = 'é 😀 "quoted" \\u0000 %s [1] \n\t\x7f'


@pytest.mark.parametrize("key", ["", "a data key of sixteen or more"])
def test_the_short_way_stores_and_reads_what_the_orm_does(db, monkeypatch, key):
    monkeypatch.setenv("ZOLVA_DATA_KEY", key)
    at = datetime(2031, 3, 9, 23, 59, 59, 999_999, tzinfo=UTC)
    made = Conversation(id="007", session_id=ODD, state='{"a": 1}', opening=ODD, created_at=at, tell=False)
    turn = Turn(id="007-1", conversation_id="007", payload={"text": ODD, "n": [1.5, None]})
    fast_sql.insert(made)
    fast_sql.insert(turn)
    made.progress, made.turns = Progress.BEGUN, 2**31 - 1
    fast_sql.update(Conversation, "007", progress=made.progress, turns=made.turns)
    for wanted in (made, turn):
        [short], long = fast_sql.select(type(wanted), "id = %s", [wanted.pk]), type(wanted).objects.get()
        assert model_to_dict(short) == model_to_dict(long) == model_to_dict(wanted)
        assert list(map(type, model_to_dict(short).values())) == list(map(type, model_to_dict(long).values()))
        short.save()
    assert (fast_sql.select(Turn, "id = %s", ["none"]), short.conversation) == ([], made)
