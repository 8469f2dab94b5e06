name: payments-agent
instructions: payments.md
model: { provider: stand-in, name: agent, context_tokens: 32000 }
tools:
  - list_payees
  - list_transfers
  - { name: send_money, confirm: customer }
  - send_code
  - check_code
knowledge: [knowledge/]
bind: { customer_id: customer_ref }
handoffs: [support-agent, collections-agent, hardship-agent, disputes-agent, kyc-agent, human-escalation]
guardrails: policies/payments.yaml
evals: evals/payments/
