# One file for each agent. Only name, instructions and model are required.
# A path is looked up beside this file, then from the workspace's root.
name: support-agent
instructions: support.md

model:
  provider: openai         # or anthropic, or an adapter that a plugin registers
  name: your-model-name    # as the provider spells it
  # context_tokens: 128000   # the model's context window, which long conversations are shortened to fit
  # The key is read from OPENAI_API_KEY or ANTHROPIC_API_KEY. To use a gateway instead:
  # base_url: https://gateway.example/v1
  # api_key: "${ENV:GATEWAY_KEY}"

# The only tools that this agent may call. Your own are defined in tools.py.
tools:
  - get_dues
  - calculate                                   # built in: exact arithmetic on amounts and dates
  - { name: waive_fee, confirm: human }         # a person approves each call
  - { name: stop_autopay, confirm: customer }   # the customer confirms each call

# Jobs with fixed steps. The model talks, and Zolva makes the calls.
procedures:
  - procedures/payment-day.yaml

# Folders of approved articles, in Markdown. The agent searches them, and cites the ones that it uses.
knowledge: [knowledge/]

# Filled in from the identity that your systems verified. The model never sees these parameters.
bind: { customer_id: customer_ref }

# Other agents by name, and human-escalation for a person.
handoffs: [human-escalation]

guardrails: policies/support.yaml
evals: evals/support/
