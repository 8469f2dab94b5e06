name: kyc-agent
instructions: kyc.md
model: { provider: stand-in, name: agent, context_tokens: 32000 }
tools: [send_code, check_code] # only the procedure can read or change the details
procedures: [procedures/kyc-refresh.yaml]
knowledge: [knowledge/]
bind: { customer_id: customer_ref }
handoffs: [support-agent, collections-agent, hardship-agent, disputes-agent, payments-agent, human-escalation]
guardrails: policies/kyc.yaml
evals: evals/kyc/
