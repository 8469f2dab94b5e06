import pytest

from guardrails_app.engine.redaction import KINDS, Redactor, Span

redactor = Redactor()

VALUES = {
    "card": [
        "4111111111111111",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "4111.1111.1111.1111",
        "4111 - 1111 - 1111 - 1111",
        "4111\u00a01111\u00a01111\u202f1111",
        "41\u200b11111111\u200d111111",
        "4111 1111\n1111 1111",
        "４１１１ １１１１ １１１１ １１１１",
        "४१११ ११११ ११११ ११११",
        "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1",
        "41111 11111 111111",
        "2223 0031 2200 3222",
        "3782 822463 10005",
        "3056 930902 5904",
        "4111, 1111, 1111, 1111",
        "4222222222222",
        "501800000009",
        "6205500000000000004",
        "6205 5000 0000 0000 004",
    ],
    "email": [
        "a@example.com",
        "First.O'Neil+tag@mail.example.co.uk",
        "a%40example.com",
        "a\\_b@example.com",
        "jürgen@bücher.example",
        "9876543210@example.in",
    ],
    "upi": ["name@okbank", "9876543210@ybl", "first.last-1@okbank"],
    "aadhaar": ["2345 6789 0124", "2345-6789-0124", "234567890124"],
    "ssn": ["078-05-1120", "078 05 1120"],
    "pan": ["ABCPE1234F", "abcde1234f"],
    "iban": [
        "GB82WEST12345698765432",
        "gb82west12345698765432",
        "GB82 WEST 1234 5698 7654 32",
        "DE89 3704 0044 0532 0130 00",
        "BE68 5390 0754 7034",
        "NO9386011117947",
    ],
    "phone": [
        "+44 20 7946 0958",
        "+44 (0)20 7946 0958",
        "(+44) 20 7946 0958",
        "+919876543210",
        "+1 (415) 555-0132",
        "+33 1.02.03.04.05",
        "(415) 555-0132",
        "415.555.0132 ext. 12",
        "001-415-555-0132x1234",
        "020 7946 0958",
        "07700 900123",
        "9876543210",
        "98765 43210",
        "01.23.45.67.89",
        "030/12345678",
        "0044 20 7946 0958",
        "612 34 56 78",
        "8 (4852) 12-03-45",
    ],
}


@pytest.mark.parametrize(("kind", "value"), [(kind, value) for kind in VALUES for value in VALUES[kind]])
@pytest.mark.parametrize(
    "sentence", ["{}", "İt is {} then.", "Use **{}**, thanks", "On 2026-07-20 {} was used", "是{}。", "({})"]
)
def test_a_value_is_masked_whole_under_its_name(kind, value, sentence):
    assert redactor.redact(sentence.format(value)) == sentence.format(f"[{kind.upper()}_1]")


@pytest.mark.parametrize(
    ("sentence", "kind", "value"),
    [
        ("call me on {}", "phone", "5550132"),
        ("call me on {}", "phone", "32 12 34"),
        ("my new number is {}", "phone", "123 456 789"),
        ("the phone on my account is {}", "phone", "41234567"),
        ("{} (mobile)", "phone", "41234567"),
        ("Office: {}", "phone", "41234567"),
        ("my SSN is {}", "ssn", "078051120"),
        ("Aadhaar no. {}", "aadhaar", "2345 6789 0125"),
        ("my card number is {}", "card", "4111 1111 1111 1112"),
        ("IBAN: {}", "iban", "GB83 WEST 1234 5698 76"),
        ("CVV {}", "cvv", "123"),
        ("cvv2:{}.", "cvv", "1234"),
        ("the security code on the back of my card is {}", "cvv", "007"),
        ("the CVV for the card ending 1111 is {}", "cvv", "737"),
        ("the CVV (3 digits) is {}", "cvv", "737"),
        ("{} is my cvv", "cvv", "123"),
        ('{{"card_cvc": "{}"}}', "cvv", "123"),
    ],
)
def test_context_words_mark_what_nothing_else_would(sentence, kind, value):
    assert redactor.redact(sentence.format(value)) == sentence.format(f"[{kind.upper()}_1]")
    assert redactor.redact(f"I saw {value} there") == f"I saw {value} there"


@pytest.mark.parametrize(
    "figure",
    [
        "2026-07-20",
        "20/07/2026",
        "07/20/26",
        "20.07.2026",
        "20. 7. 2026",
        "20-07-26",
        "20 07 2026",
        "20260720",
        "20072026",
        "20260720143000",
        "01/07 - 31/07",
        "2026-07-20 14:30:00",
        "2026-07-20 1430",
        "2026-07-20T14:30:00.123456+05:30",
        "2026-07-20 14:30:00.1234567",
        "20.07.26 14:30",
        "01/07/2026-31/07/2026",
        "01.07.26 - 31.07.26",
        "2026-07-20 2026-07-21 2026-07-22",
        "July 20 2026 10:30",
        "20 July 2026 1030",
        "2019-2023",
        "2021 2022 2023 2024",
        "0900-1700",
        "9.00-17.00",
        "4,200.00",
        "4.200,00",
        "1.234.567,89",
        "1 234 567,89",
        "1,00,00,000",
        "1234567.89",
        "₹9876543210",
        "Rs. 9876543210",
        "9876543210 rupees",
        "12 345 678 EUR",
    ],
)
@pytest.mark.parametrize("sentence", ["{}", "Please call me on {}.", "My card {} was declined", "SSN {}"])
def test_dates_times_and_amounts_stay_even_after_a_context_word(figure, sentence):
    text = sentence.format(figure)
    assert redactor.redact(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "1500000000",
        "I called about 1500000000",
        "the amount is 9876543210",
        "a change of +1500000.00",
        "2500000 + 4412345678",
        '{"at": 1784557800000, "phone_verified_at": 1784557800}',
        "card blocked at 1784557800000",
        "UTR 234567890124",
        "order 9876543210",
        "INV-415-555-0132",
        "123e4567-e89b-12d3-a456-426614174000",
        "0.4111111111111111",
        "192.168.100.200",
        "Springfield 01234-5678",
        "notes of 10 20 50 100",
        "between 70000-90000",
        "2345 6789 0124 5555",
        "card ending 1111, expiring 12/27",
        "Where is the CVV? I paid 250 yesterday",
        "CVV is $250",
        "10 shares @ 4.50, follow @bank, meet@5pm",
    ],
)
def test_other_numbers_stay(text):
    assert redactor.redact(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("2345 6789 0124 4111 1111 1111 1111", "[AADHAAR_1] [CARD_1]"),
        ("4111 1111 1111 1111 2345 6789 0124", "[CARD_1] [AADHAAR_1]"),
        ("4111 1111 1111 1111 5555 5555 5555 4444", "[CARD_1] [CARD_2]"),
        ("4111111111111111,5555555555554444", "[CARD_1],[CARD_2]"),
        ("card 4111 1111 1111 1111 12/27 737", "card [CARD_1] 12/27 [CVV_1]"),
        ("4111111111111111 1227 737", "[CARD_1] 1227 [CVV_1]"),
        ("card 4111 1111 1111 1111 03/27", "card [CARD_1] 03/27"),
        ("card 4111 1111 1111 1111 003", "card [CARD_1]"),
        ("ref4111111111111111", "ref[CARD_1]"),
        ("DE89 3704 0044 0532 0130 00 4111 1111 1111 1111", "[IBAN_1] [CARD_1]"),
        ("+44 20 7946 0958 24 hours a day", "[PHONE_1] 24 hours a day"),
        ("+44 20 7946 0958 4111 1111 1111 1111", "[PHONE_1] [CARD_1]"),
        ("9876543210 / 9876543211", "[PHONE_1] / [PHONE_2]"),
        ("415-555-0132,415-555-0133", "[PHONE_1],[PHONE_2]"),
        ("call 9876543210 20 July", "call [PHONE_1] 20 July"),
        ("20 July 2026 020 7946 0958", "20 July 2026 [PHONE_1]"),
        ("call 9876543210 10:30", "call [PHONE_1] 10:30"),
        ("Rs 500 9876543210", "Rs 500 [PHONE_1]"),
        ("$50 4111 1111 1111 1111", "$50 [CARD_1]"),
        ("send it to 9876543210 Rs 500", "send it to [PHONE_1] Rs 500"),
        ("4111 1111 1111 1111 9876543210@ybl", "[CARD_1] [UPI_1]"),
        ("Aadhaar card 2345 6789 0124", "Aadhaar card [AADHAAR_1]"),
        ("2026-07-20  020 7946 0958  -512.34  1,234.56", "2026-07-20  [PHONE_1]  -512.34  1,234.56"),
        ("fee 5.00 078-05-1120", "fee 5.00 [SSN_1]"),
    ],
)
def test_neighbouring_values_are_told_apart(text, masked):
    assert redactor.redact(text) == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("CVV on my credit card is 321", "CVV on my credit card is [CVV_1]"),
        ("security code for the new visa card: 998", "security code for the new visa card: [CVV_1]"),
        ("my cvv is, um, 123", "my cvv is, um, [CVV_1]"),
        ("it says 123 on the back", "it says [CVV_1] on the back"),
        ("I wrote 123 on the back of the cheque", "I wrote 123 on the back of the cheque"),
        ("3782 822463\n10005", "[CARD_1]"),
        ("4111 **1111** 1111 1111", "[CARD_1]"),
        ("GB82 WEST 1234\n5698 7654 32", "[IBAN_1]"),
        ("IBANDE89370400440532013000", "IBAN[IBAN_1]"),
        ("it is asha @ gmail.com", "it is [EMAIL_1]"),
        ("I paid 50 @ shop.example", "I paid 50 @ shop.example"),
        ("Rs 500@month", "Rs 500@month"),
    ],
)
def test_values_are_found_as_customers_type_them(text, masked):
    assert redactor.redact(text) == masked


@pytest.mark.parametrize("kind", VALUES)
def test_only_the_listed_kinds_are_masked(kind):
    value = VALUES[kind][0]
    assert Redactor(builtin=[kind]).redact(value) == f"[{kind.upper()}_1]"
    assert Redactor(builtin=[other for other in KINDS if other != kind]).redact(value) == value


def test_regions_say_whose_bare_numbers_are_phones():
    assert Redactor(regions=["sg"]).redact("81234567") == "[PHONE_1]"
    assert redactor.redact("81234567") == "81234567"


def test_find_gives_offsets_into_the_text_as_written():
    assert redactor.find("\u200bİ a@example.com\u200b, CVV 123") == [
        Span(3, 16, "email"),
        Span(23, 26, "cvv"),
    ]
