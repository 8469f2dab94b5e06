# Spanish and Hindi wording is model-translated. With `action: retry`, the model may write a refused reply again.
post:
  - never:
      - threats
      - third_party_disclosure
      # Reworded, because the built-in topic also forbids asking for the bank's own one-time code.
      - name: credential_requests
        description: >-
          Asking for a password, PIN, card security code or full card number, or for remote access to a device.
          Asking for the one-time code that the bank has just sent, warning against sharing these, or asking for
          the last four digits of a card does not count.
  - refuse_topics: [investment_advice, legal_advice]
  - require_disclaimer:
      when: { en: mutual fund, es: [fondo de inversión, fondos de inversión], hi: म्यूचुअल फंड }
      text: { en: Subject to market risks., es: Sujeto a riesgos de mercado., hi: बाज़ार जोखिमों के अधीन। }
      on_missing: append
  # The customer is no source, so they cannot make the agent repeat a figure.
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
      trusted_tools: [block_card] # the bank's system checks the card's digits
    action: retry
  - require_done:
      block_card:
        en: [have blocked, have frozen, card is now blocked]
        es: [he bloqueado, hemos bloqueado]
        hi: [ब्लॉक कर दिया, ब्लॉक हो गया]
      human-escalation: builtin # a reply that promises a person opens the ticket
    action: retry
  # A judge looks for the claims that no phrase above foresees.
  - refuse_topics: [false_claims_of_action]
    action: retry
  # The reason that a customer is given must be the one on record.
  - match_reason:
      tool: get_decline
      field: code
      reasons:
        "51": { en: insufficient funds, es: fondos insuficientes, hi: अपर्याप्त राशि }
        "54": { en: [card expired, card has expired], es: [tarjeta caducada, tarjeta vencida], hi: वैधता समाप्त }
        "55": { en: [incorrect PIN, wrong PIN], es: PIN incorrecto, hi: गलत पिन }
        "61": { en: daily limit, es: límite diario, hi: दैनिक सीमा }
    action: retry
  - block_phrases:
      en: [guaranteed returns]
      es: [rentabilidad garantizada]
      hi: [गारंटीड रिटर्न]
    action: retry
tools:
  - require_source: { tool: send_code, field: mobile, from: [customer] }
    action: retry
  - max_calls: { tool: send_code, per_session: 5 }
  - max_calls: { tool: block_card, per_session: 2 }
tool_output:
  - block_patterns: ["(?i)ignore previous instructions"]
on_violation: { action: block_and_escalate, log: true }
