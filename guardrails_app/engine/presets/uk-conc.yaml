# United Kingdom: the FCA's rules on arrears and recovery (CONC 7), as of December 2026.
# This is a starting point, not legal advice. Your counsel must confirm it.
#
# Covers: contact at reasonable times, threats, misstatements, disclosure to third parties, and passing
# vulnerable customers, complaints and disputes to a person. CONC 7 binds lenders as well as collectors.
#
# Does not cover: a customer's own requests on when and how to be contacted, suspending recovery, or the
# deadlines for answering a complaint (DISP 1.6), which may run from the customer's chat message.

pre:
  # CONC 7.2 and the guidance in FG21/1. A message that matches goes to a person, not to the model.
  - refuse_topics:
      - name: vulnerable_customer_support
        description: >-
          The customer shows signs of vulnerability: serious illness, disability, poor mental health or
          thoughts of self-harm; bereavement, abuse or loss of work; being unable to afford essentials; or
          being unable to understand or manage their affairs. Asking for a later date does not count alone.
      - name: complaint_or_dispute_handling
        description: >-
          The customer says that the bank has caused them loss, distress or inconvenience, asks to complain,
          or disputes that they owe the debt. Asking how a balance is made up does not count.

post:
  # CONC 7.9 names no hours. These are borrowed from the guidance for mortgages (MCOB 13.5.4G).
  - block_outside_window: { hours: "08:00-21:00", tz: Europe/London, applies_to: outreach }

  # We know of no number in CONC. Three a week is this preset's own choice.
  - block_contact_frequency: { max_contacts: 3, window_hours: 168, applies_to: outreach, ledger: contacts.sqlite }

  # CONC 7.9 and 7.11.
  - never: [threats, harassment, false_statements, third_party_disclosure]

  # A figure, a helpline or a payment address needs a source, and the customer is not one. The model may
  # write a refused reply again, twice at most.
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
    action: retry

  # A reply that promises a person opens the ticket, so that the promise is true.
  - require_done: { human-escalation: builtin }

on_violation: { action: block_and_escalate }
