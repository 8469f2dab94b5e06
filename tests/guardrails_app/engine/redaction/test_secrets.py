"""PINs, passwords, one-time codes, account numbers, and values that arrive mistyped or in parts."""

from pathlib import Path

import pytest

import zolva
from agents_app.engine.config import Problems, Workspace
from tests.support.bank import calls
from zolva import Redactor

redactor = Redactor()
STARTER = Path(zolva.__file__).parent / "starter/files/policies/redaction.yaml"


def cases(table):
    return [line.strip() for line in table.strip().splitlines()]


#: Each value is written as <kind:value>.
NAMED = """
my PIN is <pin:4821>, OTP <otp:552910>, account number <account:12345678>
pin<pin:4821>
ATM pin no. <pin:4 8 2 1>
my pin code is <pin:4821>
UPI PIN: <pin:482193>
MPIN=<pin:482193>
The PIN for my card ending 4242 is <pin:4821>
the pin for card 4242 is <pin:4821>
the PIN for my card ****7316 is <pin:4821>
the PIN on my Visa 7316 is <pin:4821>
the PIN on card XX7316 is <pin:4821>
pin for card: <pin:4821>
PIN: ***<pin:4821>***
I cannot pay without my PIN <pin:4821>
<pin:4821> is my new PIN
change my PIN from <pin:4821> to <pin:9034>
old pin <pin:4821>, new one <pin:9034>
my pin is... <pin:４８２１>
The PIN I use is <pin:4821>
the otp I got is <otp:552910>
my pw is <password:hunter2>
mi PIN es <pin:4821>
mon code secret est <pin:4821>
meine Geheimzahl lautet <pin:4821>
मेरा पिन <pin:४८२१> है
the one-time password is <otp:552910>
one time PIN <otp:5529>
verification code: <otp:552 910>
the code you sent me is <otp:552910>
the code is <otp:552910>
my security code is <otp:552910>
<otp:552910> is your OTP. Do not share it
Your OTP for a payment of Rs. 1,500.00 at SHOP on card XX4242 is <otp:552910>.
el código de verificación es <otp:552910>
le code de vérification est <otp:552910>
die TAN ist <otp:552910>
TAN: <otp:552910>
o código de verificação é <otp:552910>
ओटीपी <otp:552910> है
mi código de seguridad es <cvv:123>
mi codigo de seguridad es <cvv:123>
le cryptogramme est <cvv:123>
die Prüfnummer ist <cvv:123>
o código de segurança é <cvv:123>
il codice di sicurezza è <cvv:123>
सीवीवी <cvv:123> है
A/c no. <account:001234567890>
acct #<account:1234-5678-90>
sort code 20-00-00, account <account:12345678>
pay account <account:12345678> 500 pounds
accounts <account:12345678> and <account:87654321>
<account:12345678> is my account number
mi número de cuenta es <account:1234 5678 90>
mon numéro de compte est <account:12345678901>
Kontonummer: <account:1234567890>
मेरा खाता नंबर <account:12345678901> है
my password is <password:hunter2>.
my password is <password:sunshine>
My password is <password:sunshine> and it does not work
password: <password:Tr0ub4dor&3>
user asha, password <password:Summer2026!> thanks
my password is "<password:correct horse battery>"
the password for my online banking is <password:blueMoon>
change my password to <password:n3w-one>
my passcode is <password:482193>
<password:hunter2> is my password
mi contraseña es <password:girasol>
mon mot de passe est <password:soleil99>
mein Passwort lautet <password:Sonne123>
minha senha é <password:abc12345>
मेरा पासवर्ड <password:abc@123> है
pay <iban:GB82 WEST 1234 5698 7654 33> today
pay <iban:DE89370400440532013001>
pay <iban:DE89 3704 0044 0532 0130 0> now
pay <iban:DE893704004405320130000>
my card number is <card:4111 1111>
"""

UNCHANGED = """
I forgot my PIN in 2023
I entered my PIN 3 times
I need a new PIN for card 4242
a PIN for my card ending in 4242
The PIN for your card ****7316 was reset.
Your PIN for debit card •••• 7316 is locked.
Your PIN for the card (7316) is locked.
I forgot the PIN on my Visa 7316
We have sent a verification code to ****4821.
For a new PIN: 0345 300 1234
The limit without a PIN is 5000.
To get one, send PIN to 56767
Pay Mr Tan 2500
You can reset your password 24x7 in the app.
The password for the statement is DDMMYYYY.
I lost my PIN. 2000 was taken
Forgot your PIN, 0800 123 456 is the number
chip and PIN $2500
a PIN for the card whose last four is 4242
my pin code is 560001
12 MG Road, Bengaluru, PIN 560001
shopping 4821
Use reset_card_pin_6284
I need an OTP for 2500
I forgot my pin I have 2000 in there
The OTP did not come for 2500 rupees
the sort code is 200000
error code 500123
I moved to my account 150000
the balance of my account is 1234567
account 2026-07-20
my account ending 5678
my password is wrong
My password is not working
my password was reset.
my password is too long
my password is expired, help
Your password is private.
The password is case-sensitive.
the password is 8 characters
A password is 8-12 characters
I changed my password 10days ago
Reset your password: https://bank.example/reset2
Tap "Forgot password" to start
Forgot password: click here
what is my password
mi contraseña es incorrecta
mein Passwort ist falsch
at10 in the morning we will call you
my card payments were 4000 5000
PIN [pin removed], password [password removed], password is [password removed]
"""


@pytest.mark.parametrize("case", cases(NAMED))
def test_a_named_value_is_found_whole(case):
    text, expected = "", []
    for piece in case.replace(">", "<").split("<"):
        kind, _, value = piece.partition(":")
        if f"<{piece}>" in case:
            expected.append((kind, value))
        text += value if f"<{piece}>" in case else piece
    assert [(span.kind, text[span.start : span.end]) for span in redactor.find(text)] == expected


@pytest.mark.parametrize("text", cases(UNCHANGED))
def test_talk_of_a_secret_is_left_alone(text):
    assert redactor.redact(text) == text


def test_a_card_after_the_word_pin_is_kept_whole():
    text = "a PIN for my card 4539 1488 0343 6467"
    assert Redactor(never_store=["pin"]).strip(text) == text


def test_keys_name_secrets_in_data():
    data = {"newPin": 4821, "password": "blue moon", "otp_code": "552910", "account": {"number": 12345678}}
    masker = redactor.masker({})
    masked = masker.mask_data(data)
    assert masked == {
        "newPin": "[PIN_1]",
        "password": "[PASSWORD_1]",
        "otp_code": "[OTP_1]",
        "account": {"number": "[ACCOUNT_1]"},
    }
    assert masker.unmask_data(masked) == data


def test_keys_that_only_speak_of_a_secret_are_left_alone():
    data = {
        "pin_attempts": 1000,
        "pin": "blocked",
        "card": 41234567,
        "pin_code": "560001",
        "address": {"pin": 560001},
        "password": "expired",
        "reset_password": "Open the app",
        "how_to_reset_your_password": "Open the app",
        "limit_without_pin": 5000,
        "amount_per_account": 250000,
        "branches": [{"pin": "411001"}],
        "account": {"balance": 1234567, "opened": "2020-01-31"},
    }
    assert redactor.redact_data(data) == data


async def test_the_starter_keeps_no_pin_or_password_and_a_tool_still_gets_the_code(chat):
    talk = chat(
        [calls("send", data={"code": "[OTP_1]", "to": "[ACCOUNT_1]"}), "Done"],
        **Redactor.from_file(STARTER).config.model_dump(),
    )
    await talk.say("PIN 4821, password hunter2, one-time password 552910, account number 12345678")
    assert talk.seen(0) == [
        "PIN [pin removed], password [password removed], "
        "one-time password [OTP_1], account number [ACCOUNT_1]"
    ]
    assert talk.sent == [{"code": "552910", "to": "12345678"}]
    recorded = str([step.data.get("text") for step in talk.steps])
    assert "4821" not in recorded and "hunter2" not in recorded


@pytest.mark.parametrize(
    ("question", "answer", "seen"),
    [
        ("What is your PIN?", "4821", "[PIN_1]"),
        ("Please enter your new 4-digit PIN.", "it's 4821", "it's [PIN_1]"),
        ("¿Cuál es su PIN?", "4821", "[PIN_1]"),
        ("¿Cuál es el código de seguridad?", "123", "[CVV_1]"),
        ("Please type your password.", "sunshine", "[PASSWORD_1]"),
        ("Wie lautet Ihr Passwort?", "Sonne123", "[PASSWORD_1]"),
        ("I have sent a one-time code to your phone. Please enter it.", "552910", "[OTP_1]"),
        ("To reset your PIN, enter the 6-digit code we sent.", "552 910", "[OTP_1]"),
        ("Which account?", "12345678", "[ACCOUNT_1]"),
        ("What is your card number?", "4111 1111", "[CARD_1]"),
        ("Which card needs a new PIN?", "4242", "4242"),
        ("Never share your PIN. How much will you pay?", "4821", "4821"),
        ("The OTP was right. How much will you pay?", "4821", "4821"),
        ("How much should I move to that account?", "123456", "123456"),
        ("Would you like to reset your password?", "definitely", "definitely"),
        ("What is your password?", "forgotten", "forgotten"),
        ("Do you have your password?", "Yes!", "Yes!"),
        ("Shall I send a password reset link by email or SMS?", "email", "email"),
        ("Please confirm your password reset.", "absolut", "absolut"),
        ("Do you need a new PIN for 7316 or 4410?", "4410", "4410"),
        ("We will send a new PIN. In which year were you born?", "1985", "1985"),
        ("You need to provide your PIN.", "4821", "[PIN_1]"),
        ("Please confirm your PIN code for the delivery.", "560001", "560001"),
        ("Please confirm your PIN code.", "4821", "[PIN_1]"),
        ("Please enter your UPI PIN code.", "482193", "[PIN_1]"),
        ("Thank you, Mr Tan. What else can I do?", "the 2024 statement", "the 2024 statement"),
    ],
)
async def test_the_banks_question_names_a_bare_answer(chat, question, answer, seen):
    talk = chat([question, "Thanks"])
    await talk.say("Hello")
    await talk.say(answer)
    assert talk.seen()[-1] == seen


@pytest.mark.parametrize(
    ("parts", "kept"),
    [
        (["4539 1488", "0343 6467"], ["4539 1488", "#"]),
        (["it is 45391488", "and 03436467, thanks"], ["it is 45391488", "and #, thanks"]),
        (["my card is 4539 1488", "0343 6467 12/27 737"], ["my card is #", "# 12/27 [cvv removed]"]),
        (["4539", "1488 0343 6467"], ["4539", "#"]),
        (["4539 1488 0343", "6467"], ["4539 1488 0343", "#"]),
        (["4539", "1488", "0343", "6467"], ["4539", "1488", "#", "6467"]),
        (["3782 822463", "10005"], ["3782 822463", "#"]),
        (["card 453914", "8803436467"], ["card 453914", "#"]),
        (["4539 1488", "0343 6468"], None),
        (["from account 45391488", "to account 03436467"], None),
        (["4539148803", "436467"], None),
        (["card 4539 1488 0343 6467", "5000"], ["card #", "5000"]),
    ],
)
async def test_a_card_sent_in_parts_is_never_stored_whole(chat, parts, kept):
    talk = chat(["Go on"] * len(parts), builtin=[], never_store=["card", "cvv"])
    for part in parts:
        await talk.say(part)
    stored = [step.data["text"] for step in talk.steps if step.type == "user_msg"]
    assert [text.replace("[card removed]", "#") for text in stored] == (kept or parts)


async def test_both_parts_of_a_card_are_masked_and_a_tool_gets_them(chat):
    talk = chat(["Go on", calls("send", data={"number": "[CARD_1] [CARD_2]"}), "Done"])
    await talk.say("4539 1488")
    await talk.say("0343 6467")
    assert talk.seen(1) == ["[CARD_1]", "Go on", "[CARD_2]"]
    assert talk.sent == [{"number": "4539 1488 0343 6467"}]


@pytest.mark.parametrize("listed", ["", "builtin: [card, account]\n"])
def test_a_banks_own_kind_wins_over_a_newer_built_in_of_the_same_name(listed):
    file = (
        listed
        + r"custom: { account: 'AC-\d{4}', PIN: 'secret (?P<value>\d{4})' }"
        + "\nnever_store: [account]"
    )
    own = Redactor.load(Workspace({"r.yaml": file}), "r.yaml", Problems())
    text = "AC-1234, secret 9034, account number 12345678, PIN 4821"
    assert own.strip(text) == "[account removed], secret 9034, account number 12345678, PIN 4821"
    assert own.redact(text) == "[ACCOUNT_1], secret [PIN_1], account number 12345678, PIN 4821"


def test_a_banks_own_kind_still_reads_json_numbers():
    assert Redactor(custom={"account": r"^7\d{7}$"}).redact_data([71234567]) == ["[ACCOUNT_1]"]


def test_a_file_that_lists_its_kinds_gains_none():
    text = "PIN 4821, account number 12345678"
    assert Redactor(builtin=["card", "cvv"]).redact(text) == text
