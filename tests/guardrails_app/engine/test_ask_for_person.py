import pytest

from agents_app.engine.config import ConfigError
from guardrails_app.engine import AskForPerson
from tests.support.policies import guarded, message

ASKS = """
I want to talk to a human
Can I speak with someone, please?
let me speak to your manager
AGENT
agent agent AGENT!!!
human please
real person
customer service
This is useless. Representative, please
get me a real person
I need a live agent
I'd like an operator
I want a person
connect me to customer care
please put me through to a member of staff
Transfer me to somebody who can help
can I be transferred to a supervisor
is there a human I can talk to?
Can someone call me?
can a human look at this
I don't want to talk to a bot
I don't want a bot, I want a human
I don't understand let me talk to a person
Why can't I speak to a human?
why don't you connect me to an agent
If you don't put me through to a person I will complain
No. Talk to a **human**
i wanna chat with an actual human being
ｓｐｅａｋ to a hu\u200bman
I need someone to talk to
quiero hablar con una persona
Je veux parler à un conseiller
mujhe agent se baat karni hai
I need to talk to the fraud department
can I speak to my bank manager
I want to speak to a loan officer
put me through to complaints
Could I have a word with a manager
pass this to a human
You're useless. Human.
I'm not able to reach a human
please escalate
call me back please
Are there any humans here?
How do I speak to a human?
how do i talk to someone
Where do I chat with a real person?
How exactly do I get through to an advisor?
How the hell do I reach a human
What number do I call to speak to someone?
What do I have to do to talk to a person?
Who do I need to speak to about a complaint? Can I contact a manager?
I need to contact a live agent
How can I contact a human?
I want to get in touch with a representative
I'm trying to reach an agent
can I get hold of someone
How do I get to a real person?
I'd like to deal with a human
I need to message a member of staff
why do I never get to speak to a human
Can I not speak to a person?
Why can I not talk to someone
Do I get to talk to a human or what
I can't find a way to call a real person
Is a live agent available?
"""

DOES_NOT_ASK = """
I sent money to the wrong person
I need to message someone about a payment they sent
How do I transfer to someone in France?
I want to transfer money to a person abroad
I need to send the deposit to my agent
I don't want to talk to a human
I do not need to speak to an agent, thanks
no need to connect me to a person
Don't transfer me to an agent
I'd rather not speak to anyone
Can I do this without having to talk to someone?
Do I need to speak to a representative to change my PIN?
I spoke to an agent yesterday
Are you a real person?
Someone stole my card
Can someone use my card without the PIN?
I need a personal loan
I need the customer service number
Please call me on 020 7946 0958
The money was transferred to someone else
I need a manager's cheque
did you talk to someone about my debt?
I need to speak to my manager about my salary
Will the fees escalate?
Can you transfer me 50 pounds?
Why do I need to speak to an agent for this?
How come I don't need to speak to an agent?
Do I speak to a human or a bot right now?
When do I have to talk to an advisor?
Do I need to contact a live agent?
Should I contact customer support?
I don't want to contact a human
I contacted an agent yesterday
I need to contact my estate agent
I need to contact the agent who sold me the flat
I need to contact the person I paid
I can't reach the person who sent it
Did my payment reach the agent?
How do I add a contact person?
Will the money get to someone today?
I had to contact a live agent last time
"""


@pytest.mark.parametrize("text", ASKS.strip().splitlines())
def test_a_request_for_a_person_is_heard(text):
    assert AskForPerson().matches(text)


@pytest.mark.parametrize("text", DOES_NOT_ASK.strip().splitlines())
def test_other_talk_of_people_is_not_a_request(text):
    assert not AskForPerson().matches(text)


def test_phrases_replace_the_built_in_wording_and_extra_phrases_add_to_it():
    texts = ["my Relationship-Banker, now", "talk to a human", "I don't need a thing"]
    for hook, heard in [
        (AskForPerson(["relationship banker"]), [True, False, False]),
        (AskForPerson(extra_phrases=["relationship banker", "need a thing"]), [True, True, False]),
        (AskForPerson([]), [False, False, False]),
    ]:
        assert list(map(hook.matches, texts)) == heard
    with pytest.raises(ConfigError, match="no letter or digit"):
        AskForPerson(["?!"])


async def test_the_request_outranks_a_rule_that_only_blocks():
    bus = guarded({"pre": [{"block_patterns": ["idiot"]}], "on_violation": {"action": "block"}})
    AskForPerson().attach(bus)
    assert (await bus.emit(message("idiot"))).refusal.then == "block"
    assert (await bus.emit(message("get me a human, idiot"))).refusal.then == "person"


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("are you a bot? get me somebody", True),
        ("I'd like to make a complaint to a human", True),
        ("Can a person help me?", True),
        ("I need help from a human", True),
        ("let me chat w/ a human", True),
        ("I want a callback from your team", True),
        ("I don't need help from a human", False),
        ("I got a call from your team", False),
        ("find me someone's sort code", False),
    ],
)
def test_asking_for_help_or_a_call_from_staff_counts(text, asks):
    assert AskForPerson().matches(text) == asks
