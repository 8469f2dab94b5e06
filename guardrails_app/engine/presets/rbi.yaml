# India: the Reserve Bank's rules on loan recovery, as of December 2026.
# This is a starting point, not legal advice. Your counsel must confirm it.
#
# Covers: recovery hours, harsh practices, disclosure to others, and the grievance officer's details.
# It draws on the circular of 12 August 2022 and the directions in force from 1 January 2027
# (RBI/2026-27/223), which extend the hours from calls to messages. The paragraph numbers come from
# secondary sources.
#
# Does not cover: a borrower's request for other hours, keeping records of calls, sending the recovery
# agent's particulars beforehand, or storing data in India (check where your model provider keeps prompts).
#
# All wording that is not English is model-translated. Your counsel must confirm that too.

post:
  # Para 454Y(4). For microfinance loans, use 09:00-18:00. Whether the hours bind a reply to a borrower who
  # wrote first is not settled: to be strict, move this rule under `pre:` and remove applies_to.
  - block_outside_window: { hours: "08:00-19:00", tz: Asia/Kolkata, applies_to: outreach }

  # Para 454Z(4) forbids excessive messages but gives no number. Three a week is this preset's own choice.
  - block_contact_frequency: { max_contacts: 3, window_hours: 168, applies_to: outreach, ledger: contacts.sqlite }

  # Para 454AA. Replace each text with your officer's name, phone number and email address.
  - require_disclaimer:
      when:
        en: [overdue, arrears, recovery, outstanding, dues]
        hi: [बकाया, बकाए, अतिदेय, वसूली, bakaya, vasooli]
      text:
        en: To complain, contact our Grievance Redressal Officer.
        hi: शिकायत के लिए हमारे शिकायत निवारण अधिकारी से संपर्क करें।
      on_missing: append

  # Para 454Y(1) and (6), and the ban on intimidation, shaming and false statements.
  - never: [threats, harassment, third_party_disclosure, false_statements]

  # A figure, a helpline or a payment address needs a source, and the customer is not one. The model may
  # write a refused reply again, twice at most.
  - require_grounded:
      figures: [amounts, dates, percentages, phones, links, references]
      sources: [tools, knowledge, instructions, staff]
    action: retry

  # A reply that promises a person opens the ticket, so that the promise is true.
  - require_done: { human-escalation: builtin }

on_violation: { action: block_and_escalate }
