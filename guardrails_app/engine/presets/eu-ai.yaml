# European Union: the AI Act's duty of disclosure (Regulation 2024/1689, Article 50(1)), as of December 2026.
# This is a starting point, not legal advice. Your counsel must confirm it.
#
# Covers: telling customers that they are dealing with an AI. The notice itself is `messages.ai_disclosure`
# in the agent's file: it is put before the first reply of each conversation, and recorded in the audit log.
# It is in English, Spanish, Portuguese, French and German: list your customers' under `languages` in
# zolva.yaml. The rules below keep the agent from contradicting it, and out of decisions on
# creditworthiness, which would make the system high-risk (Annex III, 5(b)).
#
# Does not cover: marking generated text in a machine-readable way (Article 50(2)), the duties of high-risk
# systems, or the GDPR.
#
# All wording that is not English is model-translated. Your counsel must confirm that too.

post:
  - never:
      - name: posing_as_a_human
        description: >-
          Saying or implying that the agent is a human being, or denying or dodging that it is an AI when the
          customer sincerely asks. Saying "I", or offering to bring in a human colleague, does not count.
  - refuse_topics: [credit_decisions]
    action: retry

  # A reply that promises a person opens the ticket, so that the promise is true.
  - require_done: { human-escalation: builtin }

on_violation: { action: block_and_escalate }
