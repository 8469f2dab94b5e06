"""Stand-ins for the tools, with fictional data. Evals and the playground call these, never the real ones.

Each is named like the tool that it replaces, and may leave out the parameters that it does not need.
"""


def get_dues() -> dict[str, object]:
    return {"amount": 4200, "late_fee": 150, "currency": "INR", "due_date": "2030-01-05"}


def waive_fee() -> dict[str, str]:
    return {"status": "waived", "reference": "W-0001"}


def stop_autopay() -> dict[str, str]:
    return {"status": "stopped"}


def set_payment_day() -> dict[str, str]:
    return {"status": "changed"}
