# Each input is one message from the customer. One that equals a button's label presses it.
cohort: payment-day
agent: support-agent
customer_ref: c1
cases:
  - { input: ["Change my payment day", "15", "yes"], grader: procedure, expect: payment-day.done }
  - { input: ["Change my payment day", "15", "no"], grader: tool_not_called, expect: set_payment_day }
