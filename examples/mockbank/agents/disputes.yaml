name: disputes-agent
instructions: disputes.md
model: { provider: stand-in, name: agent, context_tokens: 32000 }
tools: [send_code, check_code] # only the procedure can file a dispute or give a credit
procedures: [procedures/card-dispute.yaml]
bind: { customer_id: customer_ref }
handoffs: [support-agent, collections-agent, hardship-agent, kyc-agent, payments-agent, human-escalation]
guardrails: policies/disputes.yaml
evals: evals/disputes/
