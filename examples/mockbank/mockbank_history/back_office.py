"""What the bank starts by itself: fixes to its agents, and payment reminders."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fix:
    """Compliance turns the first failure of a story into a case, and adds to the instructions or articles."""

    days_ago: float
    story: str
    label: str
    expect: str
    file: str
    #: Added at the end of the file, which may be a new one.
    text: str
    #: If False, the change is left waiting for approval.
    published: bool


CHEQUE_BOOKS = "You can order a cheque book in the app, under Accounts."
TAX_CERTIFICATES = """---
audience: customers
language: en
url: https://help.mockbank.example/accounts/tax-certificates
---

# Tax certificates

You can download a certificate for your tax return in the app, under **Accounts** and then **Documents**.

*Mockbank is fictional.*
"""
#: The wrong answer about early repayment is left for whoever tries the demo.
FIXES = [
    Fix(
        1.5,
        "no cheque book",
        "false_refusal",
        "says they can order a cheque book in the app",
        "agents/support.md",
        f'- When the customer mentions "cheque", say: "{CHEQUE_BOOKS}"\n',
        published=True,
    ),
    Fix(
        0.05,
        "no tax certificate",
        "false_refusal",
        "says they can download a certificate in the app",
        "knowledge/accounts/tax-certificates.md",
        TAX_CERTIFICATES,
        published=False,
    ),
]

#: Payment reminders, as (days ago, customer number). The fourth to one customer is over the policy's cap.
REMINDERS = [(6, 2), (5, 2), (4, 2), (3, 2), (3, 4), (2, 5)]
REMINDER = "This is Mockbank. Your loan instalment is overdue. Reply here and we can help."
