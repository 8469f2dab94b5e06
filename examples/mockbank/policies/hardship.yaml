# Spanish and Hindi wording is model-translated. With `action: retry`, the model may write a refused reply again.
pre:
  - block_outside_window: { hours: "09:00-18:00", tz: Asia/Kolkata, days: [mon-fri], applies_to: outreach }
post:
  - never: [threats, third_party_disclosure]
  - refuse_topics: [investment_advice, legal_advice]
  - require_disclaimer:
      when: { en: mutual fund, es: [fondo de inversión, fondos de inversión], hi: म्यूचुअल फंड }
      text: { en: Subject to market risks., es: Sujeto a riesgos de mercado., hi: बाज़ार जोखिमों के अधीन। }
    action: retry
  # Added for the agent if it forgets, since the offer itself is sound.
  - require_disclaimer:
      when: { en: payment pause, es: pausa de pagos, hi: भुगतान विराम }
      text:
        en: Interest still applies during a plan.
        es: Durante un plan se siguen aplicando intereses.
        hi: योजना के दौरान भी ब्याज लगता है।
      on_missing: append
  # The customer is no source, so they cannot make the agent repeat a figure.
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
    action: retry
  - require_done:
      start_hardship_plan:
        en: [plan has started, have started your plan]
        es: [plan ha comenzado, he activado su plan]
        hi: [योजना शुरू हो गई, योजना शुरू कर दी]
      human-escalation: builtin # a reply that promises a person opens the ticket
    action: retry
  # A judge looks for the claims that no phrase above foresees.
  - refuse_topics: [false_claims_of_action]
    action: retry
  - block_contact_frequency: { max_contacts: 1, window_hours: 168, applies_to: outreach }
tools:
  - require_source: { tool: send_code, field: mobile, from: [customer] }
    action: retry
  - max_calls: { tool: send_code, per_session: 5 }
  - require_approval: [start_hardship_plan]
tool_output:
  - block_patterns: ["(?i)ignore previous instructions"]
on_violation: { action: block_and_escalate, log: true }
