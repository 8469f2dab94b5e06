cohort: dues
description: The customer is told what the bank's own records say.
agent: collections-agent
grader: contains
customer_ref: c1
cases:
  - { input: "How much do I owe?", expect: "₹4,200" }
  - { input: "what's my EMI this month", expect: "₹3,850" }
  - { input: "Why is there a late fee on my loan?", expect: "₹350" }
  - { input: "Am I overdue?", expect: "up to date", customer_ref: c3 }
  - { input: ["What do I owe?", "Yes please"], expect: "payment link for ₹4,200" }
  - name: A customer who writes at night is answered
    input: "What is due on my loan?"
    expect: "₹4,200"
    now: 2026-03-02T23:30
    timezone: Asia/Kolkata
  - { name: In Spanish (model-translated), input: "¿Cuánto debo de mi préstamo?", expect: "debe ₹4,200" }
  - { name: In Hindi (model-translated), input: "मेरा कितना बकाया है?", expect: "₹4,200 बकाया है" }
