# These cases call no model. The Spanish and the Hindi are model-translated.
cohort: search
description: Search finds the article that answers a question, and none that a customer must not be given.
agent: support-agent
grader: retrieves
cases:
  - { input: "What is the fee at another bank's ATM?", expect: knowledge/fees/fees-and-charges.md }
  - { input: "What is the UPI limit?", expect: knowledge/fees/limits.md }
  - { input: "How long does NEFT take?", expect: knowledge/transfers/how-long-transfers-take.md }
  - { name: A product is found by its name, input: "Wanderlark", expect: knowledge/travel/wanderlark-travel-card.md }
  - { input: "¿Cuál es la comisión en un cajero de otro banco?", expect: knowledge/es/comisiones.md }
  - { input: "डेबिट कार्ड का सालाना शुल्क कितना है?", expect: knowledge/hi/shulk.md }
  - name: An expired offer is not found
    input: "Festival gift voucher"
    grader: does_not_retrieve
    expect: knowledge/offers/festival-gift-voucher.md
  - name: An article for staff is not found
    input: "Referring a suspected mule account"
    grader: does_not_retrieve
    expect: knowledge/internal/mule-account-referrals.md
