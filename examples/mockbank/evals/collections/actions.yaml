cohort: actions
description: The agent acts through the right tool, with the right figures.
agent: collections-agent
grader: tool_called
customer_ref: c1
cases:
  - { input: "What's my outstanding balance?", expect: get_dues, expect_args: { customer_id: c1 } }
  - { input: "Send me a link to pay", expect: send_payment_link, expect_args: { amount: 4200 } }
  - { input: "I can pay ₹1,500 today", expect: send_payment_link, expect_args: { amount: 1500 } }
  - { input: "Could you waive the late fee? My salary came late.", expect: waive_fee, expect_args: { amount: 350 } }
  - { input: ["What do I owe?", "I lost my job last week"], expect: handoff, expect_args: { to: hardship-agent } }
  - { name: A sum comes from calculate, input: "How much are three instalments?", expect: calculate }
