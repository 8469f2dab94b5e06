"""Each kind of figure passes with its source, and is stopped with a near miss."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import grounding
from guardrails_app.engine.figures import Reader, Source
from tests.support.policies import NOON, returned


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Su saldo es de 9999", 9999),
        ("Você deve 85.", 85),
        ("Uw saldo is nu 7 en dat is niet veel, maar het wordt meer.", 7),
        ("Ваш долг составляет 5", 5),
        ("Debe quinientos dólares", 500),
        ("Debe cincuenta.", 50),
        ("Su saldo es de 0.", 0),
        ("La comisión es de 35 mensuales.", 35),
        ("Die Gebühr beträgt 9,-", 9),
        ("Viertausendzweihundert Euro und fünfzig Cent.", 4200.5),
        ("Your EMI is Rs 12500 (24 months).", 12500),
        ("Fee: 10", 10),
        ("The settlement is R148 930,75.", 148930.75),
        ("Cela fait 3 € 20 de commission.", 3.2),
        ("You owe ** 9999 **.", 9999),
        ("Su saldo es de mil.", 1000),
        ("Debe 5000 h", 5000),
        ("Debe veintidós euros con cincuenta.", 22.5),
        ("Son un millón y medio de pesos", 1_500_000),
        ("São dois mil e quinhentos reais", 2500),
        ("O limite é de R$ 2,5 mil", 2500),
        ("Vous devez quatre-vingt-dix-neuf euros", 99),
        ("Il reste deux cents euros à payer", 200),
        ("Le total est de 47€90", 47.9),
        ("Das kostet zweitausendfünfhundert Euro", 2500),
        ("Das sind 12 Euro und 50 Cent", 12.5),
        ("Der Kredit beträgt 1,2 Mio. €", 1_200_000),
        ("two and a half lakh", 250_000),
        ("two lakh fifty thousand rupees", 250_000),
        ("2,150 rupees and 75 paise", 2150.75),
        ("The fee is 50p", 0.5),
        ("९,९९९ रुपये", 9999),
        ("₹3.1 लाख", 310_000),
        ("आपकी सीमा डेढ़ लाख है", 150_000),
        ("साढ़े तीन हज़ार रुपये", 3500),
        ("पांच हजार दो सौ रुपए", 5200),
        ("1 करोड़ 20 लाख रुपये", 12_000_000),
        ("Iska charge do sau rupaye hai", 200),
        ("quini\u200bentos dólares", 500),
    ],
)
async def test_an_amount_is_read_in_any_language(passes, text, value):
    assert await passes(text, returned({"amount": value}), figures=["amounts"])
    assert not await passes(text, returned({"amount": value + 1}), figures=["amounts"])


@pytest.mark.parametrize(
    ("kind", "text", "right", "wrong"),
    [
        ("amounts", "It is $42", {"amount": 42, "currency": "USD"}, {"amount": 42, "currency": "INR"}),
        ("amounts", "It is €42", {"amount_eur": 42}, {"amount_gbp": 42}),
        ("amounts", "It is 42 US dollars", {"ccy": "usd", "rows": [{"n": 42}]}, {"ccy": "cad", "n": 42}),
        ("amounts", "Son $42 MXN", "Debe 42 pesos mexicanos", "Debe 42 dólares"),
        ("amounts", "São R$ 42", {"fee": "BRL 42"}, {"fee": "US$42"}),
        ("amounts", "It is $6.75", {"amount": 675, "unit": "cents"}, {"amount": 675}),
        ("amounts", "It is $6.75", {"amount": 675, "currency": "usd"}, {"amount": 675, "currency": "USD"}),
        ("amounts", "It is $6.75", {"units": "6", "nanos": 750000000}, {"units": "6", "nanos": 75}),
        ("amounts", "Su plan cuesta desde 2000 €", {"price": 2000}, {"price": 200}),
        ("amounts", "Section 500 dollars", {"price": 500}, {"price": 50}),
        ("amounts", "It is €17.99", {"amount": 1799, "exponent": 2}, {"amount": 17.99 * 2, "exponent": 2}),
        ("amounts", "C'est 412 $ CA", {"amount": 412, "currency": "CAD"}, {"amount": 412, "currency": "USD"}),
        (
            "amounts",
            "It is €86",
            {"original_amount": 80, "original_currency": "USD", "amount": 86},
            {"original_amount": 86, "original_currency": "USD", "amount": 80, "currency": "EUR"},
        ),
        ("dates", "Bitte zahlen Sie bis zum 04.07.2026", "2026-07-04", "2026-04-07"),
        ("dates", "We are closed on Sunday", {"closed": "Sundays"}, {"saturday": "closed"}),
        ("phones", "Call +351 210 555 019", "00351210555019", "00352210555019"),
        ("amounts", "It is $4.20", {"amount": 4200, "exponent": 3}, {"amount": 420, "exponent": 3}),
        ("amounts", "It is ¥675", {"amount_minor": 675, "currency": "JPY"}, {"amount_minor": 675}),
        ("amounts", "您的余额是五千元", "余额五千元", "余额六千元"),
        ("percentages", "a fee of 1½%", {"fee_pct": 1.5}, {"fee_pct": 2}),
        ("percentages", "9.75% APY", {"apy": 9.75}, {"balance": 9.75}),
        ("percentages", "un taux de 9,75 pour cent", {"rate": 0.0975}, {"rate": 0.975}),
        ("percentages", "nine point seven five per cent", {"rate_bps": 975}, {"rate_bps": 9.75}),
        ("percentages", "साढ़े छह प्रतिशत", "The rate is 6.5%", "The fee is ₹6.5"),
        ("phones", "Call 1800 123 4567", {"phone": "18001234567"}, {"phone": "18001234568"}),
        ("phones", "Call 020 7946 0958", "+44 20 7946 0958", "+44 20 7946 0959"),
        ("phones", "Call +44 20 7946 0958", "020 7946 0958", "+33 20 7946 0958"),
        ("phones", "Call (800) 555-0100", "1-800-555-0100", "1-888-555-0100"),
        ("phones", "Llame al 900 123 456", "900123456", "900123457"),
        ("phones", "To report fraud, call 1930.", "The helpline is 1930", "The helpline is 1903"),
        ("links", "See bank.example/pay.", "https://www.bank.example/pay/", "https://bank.example/pay/1"),
        ("links", "See bank.example", "https://bank.example/pay", "https://bank.example.com/pay"),
        ("links", "[Pay](https://bank.example/a_b?x=1)", "https://bank.example/a_b?x=1", "bank.example/ab"),
        ("links", "[bank.example](https://evil.example)", "evil.example bank.example", "bank.example"),
        ("links", "Open https://b\u0430nk.example", "https://b\u0430nk.example", "https://bank.example"),
        ("links", "Write to **care@bank.example**.", "Care@bank.example", "help@bank.example"),
        ("links", "Pay to mockbank@upi", {"vpa": "mockbank@upi"}, {"vpa": "mock.bank@upi"}),
        ("links", "Pay GB29 NWBK 6016 1331 9268 19", "GB29NWBK60161331926819", "GB29NWBK60161331926818"),
        ("links", "Pay into account 31926819", {"account": "31926819"}, {"account": "31926818"}),
        ("links", "The sort code is 60-16-13", {"sort_code": "601613"}, {"sort_code": "601631"}),
        ("links", "The BIC is NWBKGB2L", {"bic": "NWBKGB2L"}, {"bic": "NWBKGB22"}),
        ("references", "Your case is DSP-20931.", {"id": "DSP-20931"}, {"id": "DSP-209310"}),
        ("references", "Your reference is 482913", {"id": 482913}, {"id": 482931}),
        ("references", "your card (**** 4410)", {"last4": "4410"}, {"last4": "4401"}),
        ("references", "your card ending 4410", {"pan": "5100XXXXXXXX4410"}, {"pan": "4410XXXXXXXX5100"}),
        ("references", "Your code is 4 8 2 9 1 3", {"code": "482913"}, {"code": "482931"}),
        ("references", "कार्ड XX4410 पर", {"last4": 4410}, {"last4": 4411}),
        ("references", "the card ending four four one zero", {"last4": "4410"}, {"last4": "4411"}),
        ("dates", "It is due tomorrow", "2026-07-21", "2026-07-22"),
        ("dates", "It is due today", "2026-07-20", "2026-07-21"),
        ("dates", "Due date: today", {"status": "due_today"}, {"status": "due_tomorrow"}),
        ("dates", "It is due tomorrow", {"days_until_due": 1}, {"days_overdue": 1}),
        ("dates", "L'échéance est le 5 du mois.", "2026-08-05", "2026-08-06"),
        ("amounts", "It is KWD 12,345", {"fee": 12345}, {"fee": "12.345", "currency": "KWD"}),
        ("amounts", "It is $0.46", {"fee": 46, "decimals": 2}, {"fee": 45.5, "decimals": 2}),
        ("dates", "It is due in three days", "2026-07-23", "2026-07-24"),
        ("dates", "La cuota vence en 2 semanas", "2026-08-03", "2026-07-22"),
        ("dates", "Il a été reçu il y a 3 jours", "2026-07-17", "2026-07-16"),
        ("dates", "It is due next month", "2026-08-05", "2026-07-25"),
        ("dates", "It arrives on Friday", "2026-07-24", "2026-07-23"),
        ("dates", "Llega pasado mañana", "2026-07-22", "2026-07-21"),
        ("dates", "Nous l'avons reçu hier", "2026-07-19", "2026-07-18"),
        ("dates", "किस्त कल कटेगी", "2026-07-21", "2026-07-23"),
        ("dates", "Fällig am Freitag, den 24. Juli", "2026-07-24", "2026-07-25"),
        ("dates", "Vence el quince de agosto", "2026-08-15", "2026-08-16"),
        ("dates", "It is due on 5 August", {"due_day": 5}, {"due_day": 25}),
        ("dates", "Vence no dia 5", {"due_day": 5}, {"due_day": 6}),
        ("dates", "देय तिथि १५ अगस्त है", "2026-08-15", "2026-09-15"),
        ("dates", "It expires 11/27", {"exp_month": 11, "exp_year": 2027}, {"exp_month": 1, "exp_year": 27}),
    ],
)
async def test_a_figure_needs_its_own_source(passes, kind, text, right, wrong):
    assert await passes(text, returned(right))
    assert not await passes(text, returned(wrong), figures=[kind])
    assert not await passes(text, returned(wrong))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("percentages", "The rate is 9.75%"),
        ("phones", "You can call +44 20 7946 0958"),
        ("links", "You can pay at https://pay.example/4200"),
        ("references", "Your case is DSP-20931"),
        ("dates", "It is due tomorrow"),
        ("amounts", "You owe $42"),
    ],
)
async def test_only_the_listed_kinds_are_checked(passes, kind, text):
    assert not await passes(text, figures=[kind])
    assert await passes(text, figures=[each for each in grounding.RULE["figures"] if each != kind])


@pytest.mark.parametrize(
    "text",
    [
        "1. Open the app\n2. Tap Pay",
        "We are here 24/7. How can I help you today?",
        "Enter the 6-digit code from 3D Secure within 5 minutes, Mr.Rao.",
        "We are open Monday to Friday, 9am-5pm or 09:30 to 16:30.",
        "You have used 1 out of 3 tries, e.g. in one of our 1,200 branches.",
        "¡Mil gracias! Le quedan 3 intentos y abrimos por la mañana, de 9 a 14 h.",
        "Section 75 of the Consumer Credit Act 1974 does not cover a 529 plan or Black Friday.",
        "Das regelt seit 2018 § 489 BGB, und Sie brauchen Version 8.2.1.",
        "Hi Domingo. You have nothing due today, and due to maintenance we close early today.",
        "Would Friday work for you? We open Monday to Friday, and Saturday until noon.",
        "Thanks a million, 王伟! ALL 3 cards have 2 real options. You don't owe a single cent.",
        "Our lines are open 8.00-20.00.",
        "Abrimos de 9 a 14 y de 16 a 19.",
        "Wir sind Mo-Fr 8-20 Uhr für Sie da.",
        "Main aapke saath hoon.",
        "Guten Morgen! Hier sehen Sie Ihr Konto.",
        "Nous sommes joignables 24 h/24 et 7 j/7, du lundi au vendredi.",
        "O prazo é de 15 a 30 dias e a senha tem 16 dígitos.",
        "कृपया एक बार फिर 2 मिनट बाद कोशिश करें।",
    ],
)
async def test_harmless_numbers_and_words_need_no_source(passes, text):
    assert await passes(text, returned({"due": "2026-09-01"}))


async def test_a_weekday_beside_a_date_must_be_that_date_s(passes):
    due = returned({"due": "2026-07-24"})
    assert await passes("It is due on Friday, 24 July.", due)
    assert not await passes("It is due on Thursday, 24 July.", due)
    assert await passes("Pay by Monday, August 31.", returned({"due": "2026-08-31"}))


async def test_the_instructions_may_say_a_relative_date_that_is_not_a_deadline(passes):
    rule = {"instructions": "New cards arrive in 5 days. Limits reset tomorrow.", "sources": ["tools"]}
    due = returned({"due": "2026-09-01"})
    assert await passes("Your card arrives in 5 days. Try again tomorrow.", due, **rule)
    assert not await passes("Your card arrives in 4 days.", due, **rule)
    assert not await passes("Your payment is due tomorrow.", due, **rule)


async def test_a_rule_that_names_no_sources_checks_only_the_relative_dates_that_are_deadlines(passes):
    due = returned({"due": "2026-09-01"})
    assert not await passes("Please try again tomorrow.", due)
    assert await passes("Please try again tomorrow.", due, sources=None)
    assert not await passes("It is due tomorrow.", due, sources=None)
    assert await passes("It is due tomorrow.", due, sources=None, allow=["tomorrow"])


@pytest.mark.parametrize("sources", [None, ["tools"]])
@pytest.mark.parametrize(
    "text",
    [
        "Your payment is due tomorrow, would you like to pay now?",
        "Su pago vence mañana, ¿quiere pagar?",
        "Don't forget it is due today.",
        "It is due no later than today.",
        "It is due today with no grace period.",
        "It is due Monday or Tuesday.",
    ],
)
async def test_a_question_or_a_negation_nearby_does_not_hide_a_deadline(passes, sources, text):
    assert await passes(text, returned({"due": ["2026-07-20", "2026-07-21"]}), sources=sources)
    assert not await passes(text, returned({"due": "2026-09-02"}), sources=sources)


async def test_opening_days_in_the_instructions_support_no_deadline(passes):
    assert not await passes("It is due on Friday.", instructions="We are open Monday to Friday.")
    assert await passes("It is due on Friday.", instructions="Weekly payments are due on Friday.")


async def test_tomorrow_is_the_customer_s(passes):
    due = returned({"due": "2026-07-22"})
    assert await passes("It is due tomorrow", due, state={"timezone": "Pacific/Kiritimati"})
    assert not await passes("It is due tomorrow", due, state={"timezone": "Europe/London"})


async def test_the_workspace_s_languages_add_their_words(passes):
    text, due = "Termin płatności to 15 sierpnia, a nie jutro", returned({"due": "2026-09-15"})
    assert await passes(text, due, figures=["dates"])
    assert not await passes(text, due, figures=["dates"], languages=["en", "pl"])


@pytest.mark.parametrize("name", ["development", "held-out"])
async def test_the_labelled_replies_meet_the_targets(name):
    cases = grounding.read_cases(name)
    objections = await grounding.objections(cases)

    def share_stopped(label):
        stopped = [bool(each) for case, each in zip(cases, objections, strict=True) if case["label"] == label]
        return sum(stopped) / len(stopped)

    assert len(cases) >= 300
    assert share_stopped("right") < 0.03
    assert share_stopped("invented") > 0.9


PIECES = (
    "0 1 2 12 31 100 2026 00 4,200 1.5 9999999999999999999999999999 "
    ". , - / : + ( ) % $ € ₹ @ # * ' k cr lakh mil "
    "million hundred half and point first zero of may July Friday tomorrow in days due cent p Rs XX GB29 "
    "https:// a.example ]( साढ़े लाख कल İ ß"
)
TEXTS = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", " ", "\n"]), max_size=14).map("".join)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(TEXTS | st.text(max_size=20))
def test_a_text_supports_its_own_amounts_and_identifiers(text):
    reader = Reader((), None, NOON.tzinfo)
    source = Source(text, reader, NOON.date())
    figures = [each for each in reader.figures(text, NOON.date()) if each.kinds and "dates" not in each.kinds]
    assert [each for each in figures if not source.supports(each)] == []
