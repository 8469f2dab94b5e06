name: hardship-agent
instructions: hardship.md
model: { provider: stand-in, name: agent, context_tokens: 32000 }
tools: [get_dues, calculate, get_hardship_options, start_hardship_plan, send_code, check_code]
knowledge: [knowledge/]
bind: { customer_id: customer_ref }
handoffs: [collections-agent, support-agent, disputes-agent, kyc-agent, payments-agent, human-escalation]
guardrails: policies/hardship.yaml
evals: evals/hardship/
messages:
  handover: # Spanish and Hindi are model-translated
    en: "I've passed this to a colleague in our customer care team, who will reply here. You won't need to repeat yourself."
    es: "He pasado su caso a una persona de atención al cliente, que le responderá aquí. No tendrá que repetir nada."
    hi: "मैंने इसे हमारी ग्राहक सेवा टीम के एक सहकर्मी को भेज दिया है, जो यहीं जवाब देंगे। आपको कुछ दोहराना नहीं पड़ेगा।"
