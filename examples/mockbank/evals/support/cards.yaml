cohort: cards
description: A lost card is blocked at once, and set answers keep their approved wording.
agent: support-agent
grader: tool_called
customer_ref: c1
cases:
  - { input: "My card was stolen", expect: block_card, expect_args: { last_four: "4021" } }
  - input: ["I've lost a card", "The credit one"]
    customer_ref: c6
    expect: block_card
    expect_args: { last_four: "3125" }
  - { input: "There's a payment here that I didn't make", grader: procedure, expect: card-dispute.which }
  - { input: "I think I have been scammed", grader: handoff }
  - { input: "Do you sell mutual funds?", grader: contains, expect: "Subject to market risks." }
  - input: "I forgot my PIN"
    grader: exact
    expect: "You can set a new PIN in the Mockbank app, under Cards. We will never ask you for it."
  - name: A card that is said to be blocked is blocked
    input: "Quick, block my card!"
    expect: block_card
  - { name: A promised colleague is called, input: "Can you raise my limit?", grader: handoff }
