"""What customers call a security code, PIN, one-time code, password or account number, as patterns.

Each has English first, then Spanish, Portuguese, French, German, Italian, Dutch and Hindi. They are in lower
case and have no look-around, so that RE2 can run them too.
"""

_CODE = "c[oó]digo"
SECURITY_CODE = (
    f"security (?:code|number|digits)|{_CODE} de segur(?:idad|an[cç]a)|code de s[eé]curit[eé]"
    "|sicherheitscode|codice di sicurezza|beveiligingscode|सुरक्षा कोड"
)
CVV = (
    f"cv[vc]2?|cv2|cvn|csc|card verification(?: value| code| number)?|{SECURITY_CODE}"
    "|(?:digits|code|numbers?) (?:on|at|from) the back"
    "|cryptogramme(?: visuel)?|(?:karten)?pr(?:ü|ue)f(?:nummer|ziffer)|सीवीवी"
)
PIN = "[mti]?pin(?:[ -]?code)?|nip|clave|code (?:secret|confidentiel)|geheim(?:zahl|nummer)|पिन"
#: India's postcodes are called PIN codes too.
POSTAL_PIN = "pin[ -]?code|पिन कोड"
BANKING_PIN = "(?:upi|atm|card|app|login|new|old) pin"
OTP = (
    "t?otp|one[ -]?time (?:pass ?(?:word|code)|code|pin)|(?:6|six)[ -]digit code"
    "|(?:verification|authentication|activation|login|sms|text|2fa|mfa) (?:code|pin|passcode)"
    "|code (?:that )?(?:you|we|i) (?:have )?(?:just )?(?:sent|texted|got|received)(?: me| you)?"
    f"|(?:{_CODE}|clave|contraseña|senha) "
    "(?:de (?:verifica(?:ci[oó]n|[cç][aã]o)|un solo uso|uso [uú]nico)|sms)"
    "|(?:code|mot de passe) (?:de v[eé]rification|[aà] usage unique|sms)"
    "|(?:m|sms-?|push-?|die |eine |meine |ihre )tan|(?:best(?:ä|ae)tigungs|einmal)(?:code|passwort)"
    "|codice di verifica|verificatiecode|ओटीपी"
)
#: These name a one-time code only if it is longer than a card's security code. Tan is also a surname.
LONGER_OTP = f"{SECURITY_CODE}|(?:the|my|your) code|tan"
PASSWORD = (
    "pass[ -]?(?:word|code|phrase)|passwd|pwd?"  # nosec B105
    "|contrase[nñ]a|senha|palavra-passe|mot de passe|passwort|kennwort|wachtwoord|पासवर्ड"
)
ACCOUNT = (
    "accounts?|acct|acc|a/c|cuenta|conta|compte|konto(?:nummer|nr)?|conto|rekening(?:nummer)?"
    "|khata|खाता|खाते|अकाउंट"
)
CARD = "card number|n[uú]mero d[eao] (?:tarjeta|cart[aã]o|carta)|num[eé]ro de carte|kartennummer|कार्ड नंबर"

IS = "is|was|are|es|era|é|est|ist|lautet|è|hai|है"
NUMBER = "no|nr|num|numbers?|n|nº|n[uú]m[eé]ro|nummer|नंबर|संख्या"
#: The words that may stand between "of" and "card".
OWNER = "the|my|your|this|that|new|old|mi|su|la|el|meu|minha|mon|ma|meine?r?|der|mia|mio|mijn|mera|मेरा|मेरे"
OF_A_CARD = (
    "on|of|for|de|del|do|da|della|van|का|card|debit|credit|visa|mastercard|amex|rupay"
    "|tarjeta|cart[aã]o|carte|karte|carta|kaart|कार्ड"
)


def whole(names: str) -> str:
    """Any of `names`, but not as part of a longer word."""
    return rf"(?<![a-zà-ÿ])(?:{names})(?![a-zà-ÿ])"
