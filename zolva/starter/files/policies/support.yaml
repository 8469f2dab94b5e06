# Rules that the platform enforces, whatever the model says. Every section is optional.

# On each reply, before the customer sees it.
post:
  - require_grounded: [amounts, dates]   # figures must come from a tool result
  - require_disclaimer: { when: mutual fund, text: Subject to market risks. }
  - block_phrases: [guaranteed returns]
  # A model judges these two. Name it as `judge` in zolva.yaml.
  # - refuse_topics: [investment_advice, legal_advice]
  # - never: [threats, third_party_disclosure]

# On each tool call, before the tool runs.
tools:
  - max_amount: { tool: waive_fee, field: amount, max: 500 }

on_violation: { action: block_and_escalate }   # or block, or flag to record only
