name: disputes-agent
instructions: disputes.md
model: { provider: stand-in, name: agent, context_tokens: 32000 }
tools: [send_code, check_code] # only the procedure can file a dispute or give a credit
procedures: [procedures/card-dispute.yaml]
knowledge: [knowledge/]
bind: { customer_id: customer_ref }
handoffs: [support-agent, collections-agent, hardship-agent, kyc-agent, payments-agent, human-escalation]
guardrails: policies/disputes.yaml
evals: evals/disputes/
messages:
  awaiting_approval: # only a large credit needs approval. Spanish and Hindi are model-translated
    en: "Before we put this much back into your account, a colleague must approve it. I'll tell you once they have decided."
    es: "Antes de abonar este importe en su cuenta, una persona del equipo debe aprobarlo. Le avisaré cuando lo decida."
    hi: "इतनी रकम आपके खाते में वापस डालने से पहले एक सहकर्मी की मंज़ूरी ज़रूरी है। फ़ैसला होते ही आपको बता दिया जाएगा।"
