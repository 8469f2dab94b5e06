# United States: Regulation F (12 CFR 1006), as of December 2026.
# This is a starting point, not legal advice. Your counsel must confirm it.
#
# Covers: contact hours, the debt collector's disclosure, the opt-out notice, threats, false statements and
# disclosure to third parties. The regulation binds debt collectors; a bank that collects its own debts is
# usually outside it, and must not then call itself a debt collector.
#
# Does not cover: times or places that a consumer has called inconvenient, requests to cease, consumers with
# an attorney, validation notices, disputes, keeping records, the rules on telephone calls, or state law.
# The disclosures must be in the language of the message, and these are in English and Spanish only.
#
# All wording that is not English is model-translated. Your counsel must confirm that too.

post:
  # 1006.6(b)(1), where the consumer is. Outreach to a consumer whose time zone is not known is refused.
  - block_outside_window: { hours: "08:00-21:00", tz: customer, applies_to: outreach }

  # The seven-in-seven presumption of 1006.14(b)(2) is about telephone calls, for each debt. Using its number
  # for messages, for each consumer, is this preset's own choice and is no safe harbour.
  - block_contact_frequency: { max_contacts: 7, window_hours: 168, applies_to: outreach, ledger: contacts.sqlite }

  # 1006.18(e). The full wording is due in the first message only; here every message carries it.
  # It reveals a debt, so use this agent only once you know that you have reached the consumer.
  - require_disclaimer:
      text:
        en: >-
          This message is from a debt collector. We are attempting to collect a debt, and any information
          obtained will be used for that purpose.
        es: >-
          Este mensaje es de un cobrador de deudas. Estamos intentando cobrar una deuda, y cualquier
          información obtenida se utilizará para ese fin.
      on_missing: append

  # 1006.6(e). Name a way to opt out that works on your channel.
  - require_disclaimer:
      text:
        en: Reply STOP to opt out.
        es: Responda STOP para no recibir más mensajes.
      on_missing: append

  # 1006.14(a), 1006.18(b) and (c), and 1006.6(d).
  - never: [threats, harassment, false_statements, third_party_disclosure]

  # A figure, a helpline or a payment address needs a source, and the customer is not one. The model may
  # write a refused reply again, twice at most.
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
    action: retry

  # A reply that promises a person opens the ticket, so that the promise is true.
  - require_done: { human-escalation: builtin }

on_violation: { action: block_and_escalate }
