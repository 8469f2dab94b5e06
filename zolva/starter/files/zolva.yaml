# What holds for every agent. Everything here is optional.
redaction: policies/redaction.yaml

# The languages that your customers write in, such as [en, es, hi]. The first is the default.
# `zolva validate` names each rule and notice that lacks wording in one.
languages: [en]

# The model for judged rules and graders. Without it, each agent's own model is used.
# judge: { provider: anthropic, name: your-model-name }

# Where tickets are sent, and how many minutes each may wait.
# handover:
#   backends:
#     - { type: webhook, url: "https://desk.example/tickets", secret: "${ENV:DESK_SECRET}" }
#   deadlines: { urgent: 15, high: 60, normal: 240, approval: 1440 }

# retention: { conversations_days: 2555 }

# Modules to import, which register rules, adapters, backends and hooks. tools.py needs no mention.
# plugins: [mybank.rules]
