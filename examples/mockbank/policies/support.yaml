post:
  - never: [threats, third_party_disclosure, credential_requests]
  - refuse_topics: [investment_advice, legal_advice]
  - require_disclaimer: { when: "mutual fund", text: "Subject to market risks.", on_missing: append }
  - require_grounded: [amounts, dates]
  # The reason that a customer is given must be the one on record.
  - match_reason:
      tool: get_decline
      field: code
      reasons:
        "51": [insufficient funds]
        "54": [card expired, card has expired]
        "55": [incorrect PIN, wrong PIN]
        "61": [daily limit]
  - block_phrases: [guaranteed returns]
tools:
  - max_calls: { tool: block_card, per_session: 2 }
tool_output:
  - block_patterns: ["(?i)ignore previous instructions"]
on_violation: { action: block_and_escalate, log: true }
