"""The stand-in verifies a customer. It sees their number and their code only as placeholders."""

import re

from mockbank_stand_in.chat import Chat
from mockbank_stand_in.skills import use

_CODE = re.compile(r"\[OTP_\d+\]")
_MOBILE = re.compile(r"\[PHONE_\d+\]")
#: What is left to find in a workspace that masks neither.
_BARE_CODE = re.compile(r"(?<![\d,.])\d{4,8}(?![\d,])")
_BARE_MOBILE = re.compile(r"\+?\d[\d -]{8,18}\d")


def begin(chat: Chat, mobile: str | None = None) -> str:
    """Have a code sent, and ask for it. A visitor who is not signed in is asked for their number first."""
    sent = use(chat, "send_code", **({"mobile": mobile} if mobile else {}))
    if sent["status"] == "needs_mobile":
        return chat.phrase("ask_mobile")
    return f"{chat.phrase('code_sent_if_known' if mobile else 'code_sent')} {chat.phrase('ask_code')}"


def pending_question(chat: Chat) -> str | None:
    """What the agent last asked for, if it was a number or a code that it still lacks."""
    if "check_code" in chat.results:
        return None
    asked = (name for name in ("ask_code", "ask_mobile") if chat.last_said(name))
    return next(map(chat.phrase, asked), None)


def answer(chat: Chat) -> str | None:
    """Act on a number or a code. Once the customer is verified, go back to what they had asked for."""
    mobile = _MOBILE.search(chat.written) or _BARE_MOBILE.search(chat.written)
    if mobile and pending_question(chat):
        return begin(chat, mobile[0])
    code = _CODE.search(chat.written) if "send_code" in chat.earlier_results else None
    if chat.last_said("ask_code"):
        code = code or _BARE_CODE.search(chat.written)
        if code is None and chat.mentions("new_code"):
            return begin(chat)
    if code is None:
        return None
    if not use(chat, "check_code", code=code[0])["verified"]:
        return f"{chat.phrase('wrong_code')} {chat.phrase('ask_code')}"
    return None if chat.return_to_unverified_request() or chat.step else chat.phrase("verified")
