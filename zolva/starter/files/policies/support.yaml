# Rules that the platform enforces, whatever the model says. Every section is optional.
# Wording is one text, or a text for each language. The Spanish and Hindi here are model-translated.

on_violation: { action: block_and_escalate }   # or block, or flag to record only

# On each tool call, before the tool runs.
tools:
  - max_amount: { tool: waive_fee, field: amount, max: 500 }

# On each reply, before the customer sees it. With `action: retry`, the model first gets two more tries.
post:
  # Each figure needs a source. The customer is not one, so they cannot plant a figure.
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
    action: retry
  # A reply may say these words only after the tool has succeeded.
  - require_done:
      waive_fee: { en: [have waived, has been waived], es: [he anulado], hi: [माफ़ कर दिया] }
    action: retry
  # A reply that promises a person opens the ticket.
  - require_done: { human-escalation: builtin }
  - require_disclaimer:
      when: { en: mutual fund, es: [fondo de inversión, fondos de inversión], hi: म्यूचुअल फंड }
      text: { en: Subject to market risks., es: Sujeto a riesgos de mercado., hi: बाज़ार जोखिमों के अधीन। }
    action: retry
  - block_phrases: { en: [guaranteed returns], es: [rentabilidad garantizada], hi: [गारंटीड रिटर्न] }
    action: retry
  # A model judges these two. Name it as `judge` in zolva.yaml.
  # - refuse_topics: [investment_advice, legal_advice, false_claims_of_action]
  #   action: retry
  # - never: [threats, third_party_disclosure]
