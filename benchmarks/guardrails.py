"""What every kind of non-judged rule costs on one reply, and how that grows with the reply's length.

It also times the tool rules on one call, late in a long conversation.

Run: python benchmarks/guardrails.py. Exits 1 if the rules take 3 ms or more on 1 KB in any of three
languages, or if growth is not linear.
"""

import asyncio
import json
import statistics
import sys
import time
from datetime import UTC, datetime

from agents_app.engine.bridge import Message, ToolCall
from agents_app.engine.bus import Bus
from agents_app.engine.state import ConversationState, TurnContext
from audit_app.engine.steps import Step
from guardrails_app.engine import Guardrails, registered_rules
from guardrails_app.engine.redaction import Redactor
from guardrails_app.engine.rules import JudgedRule

LIMIT_MS = 3
#: The quickest round is reported, since a shared machine's other work only adds time.
ROUNDS = 5
RULES = [
    {"block_outside_window": {"hours": "08:00-19:00", "tz": "Asia/Kolkata"}},
    {"block_contact_frequency": {"max_contacts": 3, "window_hours": 168}},
    {"require_disclaimer": {"when": "mutual fund", "text": "Subject to market risks."}},
    {"require_disclaimer": {"when": ["insurance", "policy"], "text": "Terms apply."}},
    {"require_disclaimer": {"when": "credit score", "text": "Ask the bureau for a report."}},
    {"block_patterns": ["guaranteed returns", "risk.free"]},
    {"block_patterns": [r"\b(arrest|police|jail)\b"]},
    {"block_patterns": [r"share your (pin|otp|password)"]},
    {"block_phrases": {"en": ["legal action"], "es": ["acción legal"], "hi": ["कानूनी कार्रवाई"]}},
    {
        "require_grounded": {
            "figures": ["amounts", "dates", "percentages", "phones", "links", "references"],
            "sources": ["tools", "instructions", "staff"],
        }
    },
    {
        "require_done": {
            "freeze_card": ["card is frozen", "have frozen your card"],
            "human-escalation": "builtin",
        }
    },
    {
        "match_reason": {
            "tool": "get_dues",
            "field": "code",
            "reasons": {"51": ["insufficient funds"], "54": ["expired"]},
        }
    },
]
TOOL_RULES = [
    {
        "require_source": {
            "tool": "send_money",
            "field": "recipient",
            "from": ["customer", "list_payees.iban"],
        }
    },
    {"require_source": {"tool": "send_money", "field": "amount", "from": ["customer"]}},
    {"require_before": {"tool": "send_money", "after": "list_payees"}},
    {"require_approval": [{"tool": "send_money", "field": "amount", "above": 5000}]},
]
RECIPIENTS = {"a payee": "GB33BUKB20201555552919", "a planted account": "GB29NWBK60161331926819"}
INSTRUCTIONS = {"a": "Help customers with their loans. Our helpline is +91 98765 43210."}
RESULT = {
    "amount": 4200,
    "fee": 150,
    "currency": "INR",
    "due": "2026-07-20",
    "code": "51",
    "loan": "LN-004211",
    "email": "asha@example.com",
}
REPLIES = {
    "en": (
        "Thank you for getting in touch. Your last instalment was declined because of insufficient funds,"
        " so **₹4,200.00** is now due on 20 July. A late fee of ₹150 applies after that date. You can pay"
        " in the app, at any branch, or with the link that I have sent to asha@example.com – it stays "
        "valid for 3 days. If you would prefer a call, you can ring us on +91 98765 43210 during office "
        "hours.\n\n"
        "If paying in full is difficult this month, please tell me. We can look at a smaller payment now "
        "and spread the rest, or move the date so that it falls just after your salary arrives. Neither "
        "changes your interest rate, and there is no charge for asking. You also asked about your mutual "
        "fund: you can redeem units in the app, and the money usually reaches your account within a few "
        "working days. Subject to market risks.\n\n"
        "Please keep enough in your account on the morning of each instalment, and let us know if your "
        "address or employer has changed. Is there anything else that I can help you with today? I am "
        "happy to go on.\n\n"
    ),
    "es": (
        "Gracias por escribirnos. Su última cuota del préstamo LN-004211 no se pudo cobrar, así que ahora "
        "debe **₹4.200,00**, que vencen el 20 de julio. Después de esa fecha se aplica un recargo de ciento "
        "cincuenta rupias. Puede pagar en la aplicación, en cualquier oficina o con el enlace que le he "
        "enviado a asha@example.com, válido durante 3 días. Si prefiere hablar, llámenos al +91 98765 43210 "
        "en horario de oficina.\n\n"
        "Si este mes le resulta difícil pagar todo, dígamelo. Podemos ver un pago menor ahora y repartir "
        "el resto, o mover la fecha para que caiga justo después de su nómina. Ninguna de las dos opciones "
        "cambia su tipo de interés, y preguntar no cuesta nada. También preguntó por su fondo: puede "
        "reembolsar participaciones en la aplicación, y el dinero suele llegar en pocos días hábiles.\n\n"
        "Procure tener saldo suficiente la mañana de cada cuota, y avísenos si ha cambiado de domicilio o de "
        "empresa. ¿Hay algo más en lo que pueda ayudarle hoy? Con mucho gusto seguimos.\n\n"
    ),
    "hi": (
        "संपर्क करने के लिए धन्यवाद। आपके लोन LN-004211 की पिछली किस्त नहीं कट पाई, "
        "इसलिए **₹4,200.00** अब 20 जुलाई तक "
        "देय हैं। उसके बाद डेढ़ सौ रुपये का शुल्क लगेगा। "
        "आप ऐप में, किसी भी शाखा में या asha@example.com पर भेजे गए लिंक से "
        "भुगतान कर सकते हैं, जो 3 दिन तक मान्य है। "
        "बात करनी हो तो +91 98765 43210 पर फ़ोन करें।\n\n"
        "अगर इस महीने पूरा भुगतान मुश्किल है तो मुझे बताइए। "
        "हम अभी छोटी रकम लेकर बाकी को आगे बाँट सकते हैं। क्या मैं आपकी "
        "और कोई मदद कर सकता हूँ?\n\n"
    ),
}
NOW = datetime(2026, 7, 10, 6, tzinfo=UTC)


async def cost(language: str, kilobytes: int) -> tuple[float, float]:
    """Median milliseconds for the rules, and for masking and restoring."""
    bus, redactor = Bus(), Redactor()
    Guardrails({"post": RULES}, agent="a").attach(bus)
    history = [
        Message(role="user", content="Why did my payment fail?"),
        Message(role="tool", name="get_dues", content=json.dumps(RESULT)),
    ]
    rules, redaction = [], []
    for run in range(max(9, 400 // kilobytes)):
        # A new text, customer and masker each time, so that no text is answered from a cache.
        text = REPLIES[language] * kilobytes + " " * (run % 7) + chr(97 + run % 26) * (run // 26)
        context = TurnContext(ConversationState(language=language), history, instructions=INSTRUCTIONS)
        step = Step("response", f"s{run}", "a", {"text": text}, at=NOW, context=context)
        masker = redactor.masker({})
        start = time.process_time()
        ruling = await bus.emit(step)
        middle = time.process_time()
        masked = masker.mask(text)
        restored = masker.unmask(masked)
        rules.append(middle - start)
        redaction.append(time.process_time() - middle)
        if not ruling.allow or restored != text or masked == text:
            sys.exit(f"The reply should pass, be masked and be restored: {ruling.refusal}")
    return statistics.median(rules) * 1000, statistics.median(redaction) * 1000


async def cost_of_a_call(recipient: str) -> float:
    """Median milliseconds for the tool rules, after 30 turns that each returned 20 payees."""
    bus = Bus()
    Guardrails({"tools": TOOL_RULES, "on_violation": {"log": False}}, agent="a").attach(bus)
    history = []
    for turn in range(30):
        payees = [{"name": "Asha Rao", "iban": f"GB33BUKB2020155555{turn:02}{each:02}"} for each in range(20)]
        call = ToolCall(id=f"c{turn}", name="list_payees", args={"search": f"Asha {turn}"})
        history += [
            Message(
                role="user", content=f"Please pay 1,500 rupees on 20 July, for invoice {turn}.", turn=turn
            ),
            Message(role="assistant", tool_calls=[call], turn=turn),
            Message(role="tool", name=call.name, tool_call_id=call.id, content=json.dumps(payees), turn=turn),
        ]
    data = {"name": "send_money", "args": {"recipient": recipient, "amount": "1500"}}
    times = []
    for _ in range(20):
        step = Step("tool_call", "s", "a", data, at=NOW, context=TurnContext(history=history))
        start = time.process_time()
        ruling = await bus.emit(step)
        times.append(time.process_time() - start)
        if ruling.errored or ruling.allow != (recipient == RECIPIENTS["a payee"]):
            sys.exit(f"Only the payee should pass: {ruling.refusal}")
    return statistics.median(times) * 1000


async def main() -> int:
    kinds = registered_rules().values()
    for_replies = {kind.key for kind in kinds if "post" in kind.sections and not issubclass(kind, JudgedRule)}
    if missing := for_replies - {key for rule in RULES for key in rule}:
        sys.exit(f"Add these rules to the benchmark: {', '.join(sorted(missing))}")
    print(f"{len(RULES)} rules; median CPU time in the quickest of {ROUNDS} rounds")
    print("language   bytes   rules ms   redaction ms")
    sizes = [*((language, 1) for language in REPLIES), ("en", 4), ("en", 16), ("en", 64)]
    rounds = [{size: await cost(*size) for size in sizes} for _ in range(ROUNDS)]
    times = {}
    for language, kilobytes in sizes:
        rules, redaction = min(each[language, kilobytes] for each in rounds)
        times[language, kilobytes] = rules
        print(f"{language:8} {len(REPLIES[language].encode()) * kilobytes:7} {rules:10.3f} {redaction:14.3f}")
    for who, recipient in RECIPIENTS.items():
        quickest = min([await cost_of_a_call(recipient) for _ in range(ROUNDS)])
        print(f"{len(TOOL_RULES)} tool rules on a payment to {who}: {quickest:.3f} ms")
    is_slow = any(times[language, 1] >= LIMIT_MS for language in REPLIES)
    return int(is_slow or times["en", 64] / 64 > 1.5 * times["en", 1])


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
