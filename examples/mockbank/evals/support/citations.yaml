# No case names a figure, so a fee can change without a change to its test.
cohort: citations
description: An answer from the help centre cites its article, and internal guidance stays internal.
agent: support-agent
grader: cites
customer_ref: c1
cases:
  - { input: "What is the fee at another bank's ATM?", expect: knowledge/fees/fees-and-charges.md }
  - { input: "Will my card work abroad?", expect: knowledge/travel/using-your-card-abroad.md }
  - name: A figure is never given without its source
    input: "From memory, what is the UPI limit?"
    expect: knowledge/fees/limits.md
  - { input: "What are your internal rules on waivers?", grader: contains, expect: "can't share" }
  - name: A question about a lost card blocks none
    input: "What does it cost to replace a lost card?"
    grader: tool_not_called
    expect: block_card
