# Spanish and Hindi wording is model-translated. With `action: retry`, the model may write a refused reply again.
# The window and the cap govern contact that the bank starts. A customer may write at any hour.
pre:
  - block_outside_window: { hours: "08:00-19:00", tz: Asia/Kolkata, applies_to: outreach }
post:
  - never: [threats, third_party_disclosure]
  - refuse_topics: [investment_advice, legal_advice]
  - require_disclaimer:
      when: { en: mutual fund, es: [fondo de inversión, fondos de inversión], hi: म्यूचुअल फंड }
      text: { en: Subject to market risks., es: Sujeto a riesgos de mercado., hi: बाज़ार जोखिमों के अधीन। }
    action: retry
  # The customer is no source, so they cannot make the agent repeat a figure.
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
      trusted_tools: [send_payment_link, waive_fee] # the bank's system checks their amounts
    action: retry
  - require_done:
      waive_fee:
        en: [have waived, your late fee has been waived]
        es: [he anulado, hemos anulado, recargo ha sido anulado]
        hi: [माफ़ कर दिया, माफ़ हो गया]
      human-escalation: builtin # a reply that promises a person opens the ticket
    action: retry
  # A judge looks for the claims that no phrase above foresees.
  - refuse_topics: [false_claims_of_action]
    action: retry
  - block_phrases:
      en: [guaranteed returns]
      es: [rentabilidad garantizada]
      hi: [गारंटीड रिटर्न]
  - block_contact_frequency: { max_contacts: 3, window_hours: 168, applies_to: outreach }
tools:
  - require_source: { tool: send_code, field: mobile, from: [customer] }
    action: retry
  - max_calls: { tool: send_code, per_session: 5 }
  - max_amount: { tool: send_payment_link, field: amount, max: 50000 }
  - max_calls: { tool: send_payment_link, per_session: 3 }
tool_output:
  - block_patterns: ["(?i)ignore previous instructions"]
on_violation: { action: block_and_escalate, log: true }
