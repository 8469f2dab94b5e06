# Neither channel reaches outside this server, so Mockbank needs no secret.
channels:
  # Messages that are less than burst_seconds apart get one reply. The opt-out words are model-translated.
  web: { adapter: webchat, burst_seconds: 1.5, opt_out_words: [baja, संदेश बंद करें] }
  sms-demo: { adapter: log, burst_seconds: 5, opt_out_words: [baja, संदेश बंद करें] }
agents:
  support-agent: [web]
  collections-agent: [web, sms-demo]
  hardship-agent: [web]
  disputes-agent: [web]
  kyc-agent: [web]
  payments-agent: [web]
