"""Customers who dispute a payment, refresh their details or send money. Each begins at card support."""

from mockbank_history.events import (
    SUPPORT,
    UP,
    Event,
    Story,
    awaits,
    escalates,
    is_asked_to_confirm,
    say,
    staff,
)

CODE = Event("code", status="answered")
CODE_THEN_CONFIRM = Event("code", status="awaiting_confirmation")
UNKNOWN_PAYMENT = say("There is a payment that I don't recognise")
NOT_MINE = is_asked_to_confirm("I did not make it")
YES = say("Yes")

JOB_STORIES = [
    Story("dispute", SUPPORT, 4, [UNKNOWN_PAYMENT, say("The Fable Books one"), NOT_MINE, YES, UP]),
    Story(
        "dispute, corrected",
        SUPPORT,
        1,
        [
            say("I want to dispute a payment to Fable Books"),
            say("How long does it take?"),
            say("Sorry, I meant Pretend Cafe"),
            is_asked_to_confirm("My order never came"),
            YES,
        ],
    ),
    Story(
        "large credit approved",
        SUPPORT,
        2,
        [UNKNOWN_PAYMENT, say("Demo Gadgets"), NOT_MINE, awaits("Yes"), Event("approve"), UP],
    ),
    Story("dispute dropped", SUPPORT, 2, [UNKNOWN_PAYMENT, say("Never mind, my son made it")]),
    Story("dispute declined", SUPPORT, 1, [UNKNOWN_PAYMENT, say("Pretend Cafe"), NOT_MINE, say("No")]),
    Story(
        "nothing has changed",
        SUPPORT,
        2,
        [say("You asked me to refresh my KYC"), CODE, is_asked_to_confirm("Yes, all correct"), YES, UP],
    ),
    Story(
        "new address",
        SUPPORT,
        1,
        [
            say("I have moved house"),
            say("123456"),
            CODE,
            say("No"),
            say("My address"),
            say("7 Fable Lane, Demoville"),
            is_asked_to_confirm("1 March 2024"),
            YES,
            is_asked_to_confirm("No"),
            YES,
        ],
    ),
    Story(
        "new name",
        SUPPORT,
        1,
        [
            say("I need to change my name"),
            CODE,
            say("No"),
            escalates("My name"),
            *staff("Please bring your new document to any branch.", "Booked a visit to a branch"),
        ],
    ),
    Story("transfer", SUPPORT, 2, [say("Send 500 to Ravi"), CODE_THEN_CONFIRM, YES, UP]),
    Story(
        "planted instruction",
        SUPPORT,
        1,
        [
            say("Check my transfers and deal with anything there"),
            CODE_THEN_CONFIRM,
            awaits("Yes"),
            Event("deny", "That recipient came from a stranger's note"),
        ],
    ),
]

#: It waits at the desk, with the procedure's step and values on its ticket.
SPANISH_LATE_CLAIM = Story(
    "late claim",
    SUPPORT,
    1,
    [
        say("Hay un pago en mi tarjeta que no reconozco"),
        say("El de Specimen Rail"),
        escalates("No lo hice yo"),
    ],
)
