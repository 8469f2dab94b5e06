"""What Mockbank knows about its customers, which it must refresh every two years. All of it is fictional."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

from mockbank_core import make_customer, number_of, today
from pydantic import BaseModel

from zolva import ToolContractError

DAYS_BETWEEN_REFRESHES = 730
#: This customer's identity document has expired.
EXPIRED_DOCUMENT = 2

Occupation = Literal["salaried", "self_employed", "retired", "student"]
#: The Spanish and the Hindi are model-translated.
OCCUPATION_NAMES = {
    "salaried": {"en": "Salaried", "es": "Por cuenta ajena", "hi": "वेतनभोगी"},
    "self_employed": {"en": "Self-employed", "es": "Por cuenta propia", "hi": "स्वरोज़गार"},
    "retired": {"en": "Retired", "es": "Jubilación", "hi": "सेवानिवृत्त"},
    "student": {"en": "Student", "es": "Estudiante", "hi": "विद्यार्थी"},
}


class Details(BaseModel):
    name: str
    address: str
    occupation: Occupation
    yearly_income: int
    document_expired: bool


class DetailsShown(Details):
    #: The income as a customer reads it, such as 600,000.
    income_rupees: str
    #: By language.
    occupation_name: dict[str, str]


class Refresh(BaseModel):
    reference: str
    next_refresh_by: date


@dataclass
class Records:
    _details: dict[str, Details] = field(default_factory=dict)

    def details(self, customer_id: str) -> DetailsShown:
        details = self._record(customer_id)
        return DetailsShown(
            **details.model_dump(),
            income_rupees=f"{details.yearly_income:,}",
            occupation_name=OCCUPATION_NAMES[details.occupation],
        )

    def move(self, customer_id: str, address: str, moved_on: date) -> DetailsShown:
        if moved_on > today():
            raise ToolContractError("The date of the move cannot be in the future.")
        self._record(customer_id).address = address
        return self.details(customer_id)

    def change_work(self, customer_id: str, occupation: Occupation, yearly_income: float) -> DetailsShown:
        if yearly_income < 0:
            raise ToolContractError("An income cannot be below zero.")
        record = self._record(customer_id)
        record.occupation, record.yearly_income = occupation, round(yearly_income)
        return self.details(customer_id)

    def complete(self, customer_id: str) -> Refresh:
        return Refresh(
            reference=f"KYC-{80_000 + number_of(customer_id)}",
            next_refresh_by=today() + timedelta(days=DAYS_BETWEEN_REFRESHES),
        )

    def _record(self, customer_id: str) -> Details:
        number = number_of(customer_id)
        on_file = Details(
            name=make_customer(number).name,
            address=f"{number} Example Road, Sampleton",
            occupation="salaried",
            yearly_income=600_000 + number % 7 * 40_000,
            document_expired=number == EXPIRED_DOCUMENT,
        )
        return self._details.setdefault(customer_id, on_file)
