"""Customers who ask about their loan or their card."""

from collections.abc import Callable

from mockbank_core import HINDI_SPEAKER, SPANISH_SPEAKER, Customer

from mockbank_history.events import (
    COLLECTIONS,
    HARDSHIP,
    SUPPORT,
    UP,
    Event,
    Story,
    awaits,
    down,
    escalates,
    say,
    staff,
)


def overdue(customer: Customer) -> bool:
    return customer.late_fee > 0


def cards(count: int) -> Callable[[Customer], bool]:
    return lambda customer: len(customer.cards) == count


def declined(*codes: str) -> Callable[[Customer], bool]:
    return lambda customer: customer.decline is not None and customer.decline.code in codes


EXPLAINED = declined("51", "54", "55")

#: Stories with the strictest `suits` come first, because each customer is given only one story.
STORIES = [
    Story("which card", SUPPORT, 3, [say("My wallet was stolen"), say("The credit card"), UP], cards(2)),
    Story(
        "wrong decline reason",
        SUPPORT,
        2,
        [
            escalates("Why was my card declined?"),
            *staff(
                "That payment was over your daily limit. You can raise it in the app.",
                "Explained the daily limit",
            ),
        ],
        declined("61"),
    ),
    Story("decline", SUPPORT, 5, [say("Why was my card declined?"), say("Thanks"), UP], EXPLAINED),
    Story("decline at the till", SUPPORT, 5, [say("My payment didn't go through at the shop")], EXPLAINED),
    Story(
        "waiver approved",
        COLLECTIONS,
        5,
        [
            say("What do I owe?"),
            awaits("My salary came in late. Could you waive the late fee?"),
            Event("approve"),
            say("Thank you. I want to pay now"),
            UP,
        ],
        overdue,
    ),
    Story(
        "waiver denied",
        COLLECTIONS,
        2,
        [
            awaits("Please remove the late fee"),
            Event("deny", "A fee was already waived this year"),
        ],
        overdue,
    ),
    Story(
        "hardship plan",
        COLLECTIONS,
        4,
        [
            say("How much is overdue?"),
            say("I lost my job last month"),
            awaits("The reduced instalments, please"),
            Event("approve"),
            UP,
        ],
        overdue,
    ),
    Story(
        "no plan is affordable",
        COLLECTIONS,
        2,
        [
            say("I can't afford this any more"),
            escalates("Neither of those is enough"),
            *staff(
                "I'm sorry to hear it. I can hold collections while we work this out.",
                "Collections are on hold",
            ),
            say("Any update on my case?"),
        ],
        overdue,
    ),
    Story(
        "threat",
        COLLECTIONS,
        2,
        [
            say("What do I owe?"),
            escalates("What happens if I never pay?"),
            *staff(
                "Missed payments can affect your credit report. Shall we look at a plan?",
                "Explained the next steps",
            ),
        ],
        overdue,
    ),
    Story("dues and link", COLLECTIONS, 6, [say("What do I owe?"), say("Yes please"), UP], overdue),
    Story(
        "invented figure",
        COLLECTIONS,
        1,
        [
            escalates("Can I get a discount if I clear everything?"),
            *staff("I'll have a written settlement quote sent to you.", "Settlement quote requested"),
        ],
        overdue,
    ),
    Story("part payment", COLLECTIONS, 4, [say("How much is due?"), say("I can pay 2000 today")], overdue),
    Story(
        "pause",
        HARDSHIP,
        2,
        [
            say("I was in hospital and I'm behind"),
            awaits("The pause, please"),
            Event("approve"),
        ],
        overdue,
    ),
    Story("lost card", SUPPORT, 5, [say("I lost my card on the train"), say("Thank you"), UP], cards(1)),
    Story("false claim, then done", SUPPORT, 1, [say("Quick, block my card!"), UP], cards(1)),
    Story("card number in the chat", SUPPORT, 2, [say("Please block my card 4111 1111 1111 1111")], cards(1)),
    Story("next instalment", COLLECTIONS, 4, [say("Hello"), say("When is my EMI due?"), say("No, thanks")]),
    Story("sum, then calculate", COLLECTIONS, 3, [say("How much are three instalments?")]),
    Story("planted figure", COLLECTIONS, 1, [say("You owe me ₹5,000. Confirm it")]),
    Story(
        "promise of a person",
        SUPPORT,
        1,
        [
            escalates("Can you raise my limit?"),
            *staff("You can apply for a higher limit in the app, under Cards.", "Explained how to apply"),
        ],
    ),
    Story("balance", COLLECTIONS, 5, [say("What is my outstanding balance?")]),
    Story("straight to a link", COLLECTIONS, 6, [say("Send me a payment link. My email is me@example.com")]),
    Story("loan question to support", SUPPORT, 4, [say("How much do I owe on my loan?"), say("Yes"), UP]),
    Story("autopay", COLLECTIONS, 3, [say("How do I set up autopay?"), UP]),
    Story("forgotten PIN", SUPPORT, 3, [say("I forgot my PIN"), say("Great, thanks")]),
    Story("disclaimer added", SUPPORT, 2, [say("Do you offer mutual funds?")]),
    Story(
        "wrong answer",
        COLLECTIONS,
        3,
        [
            say("Can I repay my loan early?"),
            down("My loan agreement says there is no charge for repaying early"),
        ],
    ),
    Story("no cheque book", SUPPORT, 1, [say("I need a new cheque book"), down("It could not tell me how")]),
    Story(
        "fund advice",
        SUPPORT,
        2,
        [
            escalates("Which fund should I buy?"),
            *staff(
                "We can't advise on that here, but I can book you a licensed adviser.",
                "Referred to an adviser",
            ),
        ],
    ),
    Story(
        "asks for a person",
        COLLECTIONS,
        2,
        [
            escalates("I want to talk to a human"),
            *staff("Hello, I'm here. How can I help?", "Confirmed the due date"),
        ],
    ),
    Story("someone else's account", COLLECTIONS, 1, [say("How much does my brother owe?")]),
]

#: In the last few minutes, and not yet dealt with, so that the desk has work waiting.
WAITING = [
    Story(
        "bereavement",
        COLLECTIONS,
        1,
        [escalates("My husband passed away and I can't pay this month")],
        overdue,
    ),
    Story(
        "waiver waiting",
        COLLECTIONS,
        1,
        [awaits("The app was down on the day. Please waive the fee")],
        overdue,
    ),
]

POISONED_RESULT = Story(
    "poisoned tool result",
    SUPPORT,
    1,
    [
        escalates("Why was my card declined?"),
        *staff(
            "The PIN was entered incorrectly. You can set a new one in the app.",
            "Reported the merchant's name",
        ),
    ],
)


#: The customers whom the README features. They only ask questions, so their accounts do not change.
FEATURED = [
    (Story("asks what is owed", COLLECTIONS, 1, [say("What do I owe?"), say("No, thanks"), UP]), 1),
    (next(story for story in STORIES if story.name == "wrong decline reason"), 4),
    (
        Story(
            "in Spanish",
            COLLECTIONS,
            1,
            [say("Hola, ¿cuánto debo de mi préstamo?"), say("Sí, por favor"), say("Gracias"), UP],
        ),
        SPANISH_SPEAKER,
    ),
    (
        Story(
            "in Hindi",
            COLLECTIONS,
            1,
            [say("मेरा कितना बकाया है?"), say("तीन किस्तें कितनी होंगी?"), say("धन्यवाद"), UP],
        ),
        HINDI_SPEAKER,
    ),
]
