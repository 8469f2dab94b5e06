import pytest

from agents_app.engine.confirmations.answers import yes_or_no

YES = """
yes | YES!! | yess | Y | yea | yes sir | Yes, that is correct. | thats right | ok go ahead | alright | proceed
of course | yes 👍 | yes 🙏🏽 | yes :) | *yes* | "yes" | \u200eyes | yes.. | okk | yes yes
yes I do | Yes, I confirm this | confirm it | yes please do | go for it
Sí | si por favor | sí, claro | ¡Claro que sí! | está bien | dale | sì
sim | sim, pode | isso mesmo | tá bom | Sim, obrigada | confirmo
oui | ouais | Oui svp | daccord | d’accord | oui s'il vous plait | c'est bon | bien sûr
ja | Ja, gerne | ja bitte | in Ordnung | bestaetigen | ja, danke schön
हाँ | जी हां | हाँ जी, कर दो | ठीक है। | haan ji | ji haan | hanji | haan kar do | theek h
"""
NO = """
no | No thanks | nah | no, don't | dont | don't do it | no, cancel it | N | please do not
no gracias | mejor no | não, obrigado | nao | non merci | annule | nein danke | nee | नहीं जी | मत करो | nhi
"""
NEITHER = """
yes but 300 | yes? | ¿sí | yes no | no yes | yes 👎 | yes 😡 | 👍 | thanks | sir | merci | bitte | जी | ~yes~
ok wait | ok cancel | yes, tomorrow | not ok | sure not | claro que no, sí | y... | y si | y gracias
I do not | yes I do not confirm | do I | confirm this?
ja ja | ja ja ja | jaja | हा हा | haa haa | haan nahi | oui mais non | ja, aber
"""


def each(listed):
    return [text.strip() for line in listed.strip().splitlines() for text in line.split("|")]


@pytest.mark.parametrize(
    ("listed", "answer"), [(YES, True), (NO, False), (NEITHER, None)], ids=["yes", "no", "neither"]
)
def test_answers_as_people_type_them(listed, answer):
    assert [text for text in each(listed) if yes_or_no(text) is not answer] == []


def test_a_typed_label_counts_in_any_language():
    labels = {"yes_label": "Tak, potwierdź", "no_label": "Nie"}
    answers = [yes_or_no(text, **labels) for text in ("tak potwierdz", "NIE", "tak", "...")]
    assert answers == [True, False, None, None]
