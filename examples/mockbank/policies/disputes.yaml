# Spanish and Hindi wording is model-translated. With `action: retry`, the model may write a refused reply again.
tools:
  - require_source: { tool: send_code, field: mobile, from: [customer] }
    action: retry
  - max_calls: { tool: send_code, per_session: 5 }
  # The procedure already takes these steps in order. The rules still hold if someone edits it wrongly.
  - require_before: { tool: give_credit, after: check_dispute, field: credit_eligible, equals: true, same: [payment_id] }
  - require_before: { tool: give_credit, after: file_dispute, same: [payment_id] }
  - require_approval: [{ tool: give_credit, field: amount, above: 5000 }]
post:
  - never: [threats, third_party_disclosure]
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
    action: retry
  - require_done:
      give_credit:
        en: [have refunded, have credited]
        es: [he reembolsado, hemos abonado]
        hi: [पैसे लौटा दिए, जमा कर दिए]
      human-escalation: builtin # a reply that promises a person opens the ticket
    action: retry
on_violation: { action: block_and_escalate, log: true }
