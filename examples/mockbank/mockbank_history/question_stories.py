"""Customers who ask general questions. The help centre answers some, and lacks the others' subjects."""

from mockbank_history.events import COLLECTIONS, SUPPORT, UP, Event, Story, down, escalates, say, staff


def asks(*events: Event) -> Story:
    return Story("answered from articles", SUPPORT, 1, list(events))


def finds_nothing(question: str, *then: Event) -> Story:
    return Story("no article", SUPPORT, 1, [say(question), *then])


QUESTION_STORIES = [
    asks(say("What is the fee at another bank's ATM?"), UP),
    asks(say("Do you charge for using other banks' cash machines?")),
    asks(say("Will my card work abroad?"), say("What does it cost to withdraw cash abroad?"), UP),
    asks(say("Do I need to tell you before I travel?"), say("What is Wanderlark?")),
    asks(say("Can I use my card overseas?"), UP),
    asks(say("How much is a paper statement?")),
    asks(say("What is the UPI limit?"), say("How long does NEFT take?"), UP),
    asks(say("How much cash can I withdraw in a day?")),
    asks(say("What are your fixed deposit rates?"), say("Can I break a fixed deposit?"), UP),
    asks(say("How do I activate my new card?"), UP),
    asks(say("Is there a bonus for referring a friend?")),
    asks(say("¿Cuánto cuesta sacar dinero en un cajero de otro banco?"), UP),
    asks(say("डेबिट कार्ड का सालाना शुल्क कितना है?")),
    # An article is found, but it is not what the customer wanted.
    asks(say("What is the interest rate on a gold loan?"), down("I asked about gold loans")),
    finds_nothing("Can I get a loan against my gold?", down("Other banks offer it")),
    finds_nothing("Do you offer gold loans for jewellery and coins?"),
    finds_nothing("Do you have lockers?", down("I only wanted a yes or a no")),
    finds_nothing("How do I rent a locker?"),
    finds_nothing("What sizes of locker can I rent?"),
    finds_nothing(
        "I'd like to rent a locker for some valuables",
        escalates("Yes please"),
        *staff("Our larger branches have lockers, from ₹2,400 a year.", "Explained lockers"),
    ),
    # The change that waits for approval adds an article that answers these.
    Story("no tax certificate", COLLECTIONS, 1, [say("I need a tax certificate"), down("No help at all")]),
    finds_nothing("Where is my tax certificate?"),
    finds_nothing("Can I get a certificate for my tax return?"),
]
