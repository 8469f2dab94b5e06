# Each input is a query, and search must find the article. No model is called.
cohort: search
agent: support-agent
grader: retrieves
cases:
  - { input: "How much is a paper statement?", expect: knowledge/fees.md }
  - { input: "How do I set up autopay?", expect: knowledge/autopay.md }
