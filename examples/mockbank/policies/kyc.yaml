# Spanish and Hindi wording is model-translated. With `action: retry`, the model may write a refused reply again.
tools:
  - require_source: { tool: send_code, field: mobile, from: [customer] }
    action: retry
  - max_calls: { tool: send_code, per_session: 5 }
  # Being signed in is not enough: the customer must also have typed a one-time code.
  - require_identity: { tools: [get_details, update_address, update_work, complete_refresh], level: strong }
post:
  - never: [threats, third_party_disclosure]
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
    action: retry
  - require_done:
      update_address:
        en: [have changed your address]
        es: [he cambiado su dirección]
        hi: [पता बदल दिया]
      human-escalation: builtin # a reply that promises a person opens the ticket
    action: retry
on_violation: { action: block_and_escalate, log: true }
