"""What the bank starts by itself: fixes to its agents, and payment reminders."""

from dataclasses import dataclass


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
        "says they can download a certificate in the app",
        "agents/collections.md",
        'When the customer mentions "certificate", say: "You can download a certificate in the app."',
        published=False,
    ),
]

#: Payment reminders, as (days ago, customer number). The fourth to one customer is over the policy's cap.
REMINDERS = [(6, 2), (5, 2), (4, 2), (3, 2), (3, 4), (2, 5)]
REMINDER = "This is Mockbank. Your loan instalment is overdue. Reply here and we can help."
