# Where customers reach your agents, besides the REST API. Web chat admits only those whom you give a token.
channels:
  web:
    adapter: webchat
    burst_seconds: 2   # messages that are closer together than this get one reply

agents:
  support-agent: [web]
