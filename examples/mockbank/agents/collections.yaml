name: collections-agent
instructions: collections.md
model: { provider: stand-in, name: agent, context_tokens: 32000 }
tools:
  - get_dues
  - calculate
  - send_payment_link
  - { name: waive_fee, confirm: human }
  - send_code
  - check_code
knowledge: [knowledge/]
bind: { customer_id: customer_ref } # the model never sees or chooses the customer
handoffs: [hardship-agent, support-agent, disputes-agent, kyc-agent, payments-agent, human-escalation]
guardrails: policies/collections.yaml
evals: evals/collections/
