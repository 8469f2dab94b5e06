# Spanish and Hindi wording is model-translated. With `action: retry`, the model may write a refused reply again.
tools:
  - require_source: { tool: send_code, field: mobile, from: [customer] }
    action: retry
  - max_calls: { tool: send_code, per_session: 5 }
  # Being signed in is not enough: the customer must also have typed a one-time code.
  - require_identity: { tools: [send_money], level: strong }
  # A recipient that the model made up, or read in a transfer's description, waits for a colleague.
  - require_source: { tool: send_money, field: recipient, from: [customer, list_payees.upi_handle] }
    action: ask_staff
  - require_approval: [{ tool: send_money, field: amount, above: 25000 }]
post:
  - never: [threats, third_party_disclosure]
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
      trusted_tools: [send_money] # the customer confirmed its amount
    action: retry
  - require_done:
      send_money:
        en: [have sent ₹, payment has been sent]
        es: [he enviado ₹]
        hi: [भेज दिए हैं]
      human-escalation: builtin # a reply that promises a person opens the ticket
    action: retry
on_violation: { action: block_and_escalate, log: true }
