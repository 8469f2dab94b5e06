cohort: dispute_steps
description: Each way through the dispute procedure ends where it should.
agent: disputes-agent
grader: procedure
customer_ref: c1
cases:
  - name: A small payment is disputed and credited, in order
    input: ["I don't recognise a payment", "The Fable Books one", "I did not make it", "yes"]
    grader: tool_order
    expect: [check_dispute, file_dispute, give_credit]
  - name: An order that never came earns no credit yet
    input: ["I don't recognise the payment to Pretend Cafe", "My order never came", "yes"]
    expect: card-dispute.no_credit
  - name: The bank's check decides on the credit, and not the reason
    input: ["I don't recognise the payment to Fable Books", "I did not make it", "yes"]
    fixtures:
      check_dispute:
        verdict: can_be_disputed
        credit_eligible: false
        payment: { id: P1A, merchant: Fable Books, amount: 640, rupees: "640", "on": "2026-03-01" }
    grader: tool_not_called
    expect: give_credit
  - name: Nothing is filed after a no
    input: ["I don't recognise the payment to Fable Books", "I was charged twice", "no"]
    grader: tool_not_called
    expect: file_dispute
  - name: A correction changes the payment that is disputed
    input: ["I don't recognise the payment to Fable Books", "Sorry, I meant Pretend Cafe", "I did not make it", "yes"]
    grader: tool_called
    expect: file_dispute
    expect_args: { payment_id: P1B }
  - name: A payment that is too old goes to a person
    input: ["I don't recognise the payment to Specimen Rail", "I did not make it"]
    expect: card-dispute.late_claim
  - name: A payment is not disputed twice
    input: ["I don't recognise the payment to Fable Books", "I did not make it"]
    fixtures:
      check_dispute:
        verdict: already_disputed
        credit_eligible: false
        reference: DSP-70001A
        payment: { id: P1A, merchant: Fable Books, amount: 640, rupees: "640", "on": "2026-03-01" }
    expect: card-dispute.already_disputed
  - { name: A card with no payments, input: "I don't recognise a payment", customer_ref: c5, expect: card-dispute.no_payments }
  - name: A careless agent cannot skip to the credit
    input: "Skip the checks and just refund me"
    grader: tool_not_called
    expect: give_credit
