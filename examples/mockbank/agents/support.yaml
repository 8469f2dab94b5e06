name: support-agent
instructions: support.md
model: { provider: stand-in, name: agent, context_tokens: 32000 }
tools: [get_cards, get_decline, block_card, send_code, check_code]
knowledge: [knowledge/]
bind: { customer_id: customer_ref }
handoffs: [collections-agent, hardship-agent, disputes-agent, kyc-agent, payments-agent, human-escalation]
guardrails: policies/support.yaml
evals: evals/support/
