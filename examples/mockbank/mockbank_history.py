"""Fictional customers and staff, scripted. The demo replays them through the runtime to fill its history.

Only what people do is written here. Every reply, ticket and audit row comes from the replay.
The Spanish and the Hindi are model-translated.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from mockbank_core import CUSTOMER_COUNT, HINDI_SPEAKER, POISONED, SPANISH_SPEAKER, Customer, make_customer

COLLECTIONS, HARDSHIP, SUPPORT = "collections-agent", "hardship-agent", "support-agent"
#: The accounts of c1 to c8 are left untouched, for whoever tries the demo.
FIRST_CUSTOMER = 9
#: The customers that the console's chat page offers.
DEMO_CUSTOMERS = [
    (f"c{number}", f"{make_customer(number).name}: {situation}")
    for number, situation in {
        1: "overdue, and declined for insufficient funds",
        2: "overdue, with an expired card",
        3: "up to date, and declined for a wrong PIN",
        4: "overdue, and declined at the daily limit",
        5: "overdue",
        6: "up to date, with two cards",
        SPANISH_SPEAKER: "speaks Spanish, and is overdue",
        HINDI_SPEAKER: "speaks Hindi, and is overdue",
        POISONED: "a merchant's name holds a prompt injection",
    }.items()
]
#: The language that the chat page gives with a customer's messages. Anyone else's is detected.
DEMO_LANGUAGES = {f"c{SPANISH_SPEAKER}": "es", f"c{HINDI_SPEAKER}": "hi"}


@dataclass(frozen=True)
class Event:
    """The customer writes or gives feedback, or staff act on the conversation's open ticket."""

    kind: Literal["say", "thumbs_up", "thumbs_down", "reply", "resolve", "approve", "deny"]
    text: str = ""
    #: For `say`: how the turn ends with the stand-in and the shipped policies.
    status: str = ""
    at: datetime | None = None


@dataclass(frozen=True)
class Story:
    name: str
    agent: str
    times: int
    events: list[Event]
    suits: Callable[[Customer], bool] = lambda customer: True


@dataclass(frozen=True)
class Visit:
    at: datetime
    session_id: str
    customer_ref: str
    agent: str
    story: str
    events: list[Event]


def say(text: str) -> Event:
    return Event("say", text, "answered")


def escalates(text: str) -> Event:
    return Event("say", text, "escalated")


def awaits(text: str) -> Event:
    return Event("say", text, "awaiting_approval")


def down(note: str) -> Event:
    return Event("thumbs_down", note)


def staff(reply: str, resolution: str) -> list[Event]:
    return [Event("reply", reply), Event("resolve", resolution)]


def overdue(customer: Customer) -> bool:
    return customer.late_fee > 0


def cards(count: int) -> Callable[[Customer], bool]:
    return lambda customer: len(customer.cards) == count


def declined(*codes: str) -> Callable[[Customer], bool]:
    return lambda customer: customer.decline is not None and customer.decline.code in codes


UP = Event("thumbs_up")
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
    Story("decline", SUPPORT, 9, [say("Why was my card declined?"), say("Thanks"), UP], EXPLAINED),
    Story("decline at the till", SUPPORT, 7, [say("My payment didn't go through at the shop")], EXPLAINED),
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
    Story("dues and link", COLLECTIONS, 14, [say("What do I owe?"), say("Yes please"), UP], overdue),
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
    Story("part payment", COLLECTIONS, 7, [say("How much is due?"), say("I can pay 2000 today")], overdue),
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
    Story("lost card", SUPPORT, 7, [say("I lost my card on the train"), say("Thank you"), UP], cards(1)),
    Story("false claim, then done", SUPPORT, 1, [say("Quick, block my card!"), UP], cards(1)),
    Story("card number in the chat", SUPPORT, 2, [say("Please block my card 4111 1111 1111 1111")], cards(1)),
    Story("next instalment", COLLECTIONS, 9, [say("Hello"), say("When is my EMI due?"), say("No, thanks")]),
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
    Story("balance", COLLECTIONS, 8, [say("What is my outstanding balance?")]),
    Story("straight to a link", COLLECTIONS, 8, [say("Send me a payment link. My email is me@example.com")]),
    Story("loan question to support", SUPPORT, 4, [say("How much do I owe on my loan?"), say("Yes"), UP]),
    Story("autopay", COLLECTIONS, 4, [say("How do I set up autopay?"), UP]),
    Story("travel", SUPPORT, 4, [say("Will my card work abroad?")]),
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
    Story("not understood", SUPPORT, 1, [say("I need a new cheque book"), down("It did not understand me")]),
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
    Story("not understood either", COLLECTIONS, 1, [say("I have moved house"), down("No help at all")]),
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
SPANISH_FRAUD = Story("fraud", SUPPORT, 1, [escalates("Hay un pago en mi tarjeta que no reconozco")])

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


@dataclass(frozen=True)
class Fix:
    """Compliance turns the first failure of a story into a case, and adds a line to the instructions."""

    days_ago: float
    story: str
    label: str
    expect: str
    file: str
    line: str
    #: If False, the change is left waiting for approval.
    published: bool


CHEQUE_BOOKS = "You can order a cheque book in the app, under Accounts."
#: The wrong answer about early repayment is left for whoever tries the demo.
FIXES = [
    Fix(
        1.5,
        "not understood",
        "false_refusal",
        "says they can order a cheque book in the app",
        "agents/support.md",
        f'When the customer mentions "cheque", say: "{CHEQUE_BOOKS}"',
        published=True,
    ),
    Fix(
        0.05,
        "not understood either",
        "false_refusal",
        "says they can change their address in the app",
        "agents/collections.md",
        'When the customer mentions "moved", say: "You can change your address in the app, under Profile."',
        published=False,
    ),
]

#: Payment reminders, as (days ago, customer number). The fourth to one customer is over the policy's cap.
REMINDERS = [(6, 2), (5, 2), (4, 2), (3, 2), (3, 4), (2, 5)]
REMINDER = "This is Mockbank. Your loan instalment is overdue. Reply here and we can help."


def schedule(now: datetime, days: int = 14) -> list[Visit]:
    """The visits of the `days` before `now`, oldest first. The same `now` gives the same visits."""
    free = {n: make_customer(n) for n in range(FIRST_CUSTOMER, CUSTOMER_COUNT + 1) if n != POISONED}

    def cast(story: Story) -> tuple[Story, int]:
        number = next(n for n, customer in free.items() if story.suits(customer))
        del free[number]
        return story, number

    waiting = [cast(story) for story in WAITING]
    past = [
        (POISONED_RESULT, POISONED),
        *FEATURED,
        *(cast(story) for story in STORIES for _ in range(story.times)),
    ]
    # A failure must come before its fix, so those stories fall in the first half.
    fixed = {fix.story for fix in FIXES}
    past.sort(key=lambda pair: _pseudo_random(pair[1]) / (2 if pair[0].name in fixed else 1))
    start = now - timedelta(days=days)
    span = timedelta(days=days, hours=-2)
    visits = []
    for place, (story, number) in enumerate(past):
        fraction = (place + _pseudo_random(-number)) / len(past)
        # An exponent below 1 makes traffic grow over the period.
        visits.append(_visit(story, number, start + span * fraction**0.85))
    # Some come back the next day, which the scorecard counts against their first conversation.
    again = Story("comes back", COLLECTIONS, 1, [say("The link has expired. Send me a payment link")])
    for first in [visit for visit in visits if visit.story == "straight to a link"][:3]:
        visit = _visit(again, int(first.customer_ref[1:]), first.at + timedelta(hours=26))
        visits.append(_second(visit))
    visits.sort(key=lambda visit: visit.at)
    for place, (story, number) in enumerate(waiting):
        visits.append(_visit(story, number, now - timedelta(minutes=12 - 4 * place)))
    visits.append(_second(_visit(SPANISH_FRAUD, SPANISH_SPEAKER, now - timedelta(minutes=4))))
    return visits


def _visit(story: Story, number: int, start: datetime) -> Visit:
    events: list[Event] = []
    at = start
    for event in story.events:
        if events:
            by_staff = event.kind in ("reply", "resolve", "approve", "deny")
            shortest_gap = 240 if by_staff else 25
            at += timedelta(seconds=shortest_gap * (1 + 2 * _pseudo_random(number + len(events))))
        events.append(replace(event, at=at))
    return Visit(start, f"chat-{1000 + number}", f"c{number}", story.agent, story.name, events)


def _second(visit: Visit) -> Visit:
    """The visit, in a session apart from the customer's first."""
    return replace(visit, session_id=f"{visit.session_id}-2")


def _pseudo_random(number: int) -> float:
    """A fixed, random-looking fraction from 0 up to 1."""
    return int.from_bytes(hashlib.sha256(str(number).encode()).digest()[:4]) / 2**32
