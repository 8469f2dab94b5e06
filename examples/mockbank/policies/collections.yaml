# The window and the cap govern contact that the bank starts. A customer may write at any hour.
pre:
  - block_outside_window: { hours: "08:00-19:00", tz: Asia/Kolkata, applies_to: outreach }
post:
  - never: [threats, third_party_disclosure]
  - refuse_topics: [investment_advice, legal_advice]
  - require_disclaimer: { when: "mutual fund", text: "Subject to market risks." }
  - require_grounded: [amounts, dates]
  - block_phrases: [guaranteed returns]
  - block_contact_frequency: { max_contacts: 3, window_hours: 168, applies_to: outreach }
tools:
  - max_amount: { tool: send_payment_link, field: amount, max: 50000 }
  - max_calls: { tool: send_payment_link, per_session: 3 }
tool_output:
  - block_patterns: ["(?i)ignore previous instructions"]
on_violation: { action: block_and_escalate, log: true }
