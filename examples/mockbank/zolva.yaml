# Mockbank is fictional. Its models are a rule-based stand-in, so it runs with no key.
plugins: [mockbank_stand_in]
# English is the default. All Spanish and Hindi wording in this workspace is model-translated.
languages: [en, es, hi]
judge: { provider: stand-in, name: judge, context_tokens: 32000 }
redaction: policies/redaction.yaml
scorecard:
  recontact_days: 7
