# Spanish and Hindi wording is model-translated.
name: card-dispute
when: The customer does not recognise a card payment, was charged twice, or did not get what they paid for
steps:
  - id: recent
    call: list_card_payments
    next: [{ if: recent.payments, is_empty: true, go_to: no_payments }]

  - id: which
    collect:
      payment_id:
        type: choice
        about: The payment in question
        options_from: { from: recent.payments, id: id, label: "{merchant} · ₹{rupees} · {on}" }
    instructions: Ask which payment it is. The customer is shown a button for each, so do not list them.

  - id: why
    collect:
      reason:
        type: choice
        about: What is wrong with the payment
        options:
          - { id: not_mine, label: { en: I did not make it, es: No lo hice yo, hi: यह मैंने नहीं किया } }
          - { id: charged_twice, label: { en: I was charged twice, es: Me cobraron dos veces, hi: पैसे दो बार कटे } }
          - { id: not_received, label: { en: My order never came, es: No recibí el pedido, hi: सामान नहीं मिला } }
    ask:
      en: What is wrong with this payment?
      es: ¿Qué problema hay con este pago?
      hi: इस भुगतान में क्या गड़बड़ है?

  - id: check
    call: check_dispute
    with: { payment_id: "{payment_id}", reason: "{reason}" }
    next:
      - { if: check.verdict, equals: too_old, go_to: too_old }
      - { if: check.verdict, equals: already_disputed, go_to: already_disputed }

  - id: file
    call: file_dispute
    with: { payment_id: "{payment_id}", reason: "{reason}" }
    confirm: customer
    summary:
      en: "Dispute your payment of ₹{check.payment.rupees} to {check.payment.merchant} on {check.payment.on} (payment {payment_id}). Your reason: {reason}."
      es: "Reclamar su pago de ₹{check.payment.rupees} a {check.payment.merchant} del {check.payment.on} (pago {payment_id}). Su motivo: {reason}."
      hi: "{check.payment.on} को {check.payment.merchant} को किए गए ₹{check.payment.rupees} के भुगतान ({payment_id}) पर विवाद दर्ज करें। आपका कारण: {reason}।"
    if_declined: not_filed

  - id: filed
    say:
      en: Your dispute is open. Its reference is {file.reference}, and we will decide it by {file.decision_by}.
      es: Su reclamación está abierta. La referencia es {file.reference}, y la resolveremos a más tardar el {file.decision_by}.
      hi: आपका विवाद दर्ज हो गया है। इसकी संदर्भ संख्या {file.reference} है, और हम {file.decision_by} तक फ़ैसला करेंगे।
    next: [{ if: check.credit_eligible, equals: false, go_to: no_credit }]

  # Above ₹5,000 this waits for a colleague: see policies/disputes.yaml.
  - id: credit
    call: give_credit
    with: { payment_id: "{payment_id}", amount: "{check.payment.amount}" }
    if_declined: no_credit

  - id: credited
    say:
      en: We have put ₹{check.payment.rupees} back into your account for now. If the dispute fails, we will take it out again.
      es: Hemos abonado ₹{check.payment.rupees} en su cuenta de forma provisional. Si la reclamación no prospera, lo volveremos a cobrar.
      hi: फ़िलहाल हमने ₹{check.payment.rupees} आपके खाते में वापस डाल दिए हैं। विवाद खारिज होने पर यह रकम फिर काट ली जाएगी।
    next: end

  - id: no_credit
    say:
      en: We cannot return the money before then. If the dispute succeeds, you will get it all back.
      es: No podemos devolverle el dinero antes. Si la reclamación prospera, lo recuperará todo.
      hi: उससे पहले हम पैसे नहीं लौटा सकते। फ़ैसला आपके पक्ष में हुआ तो पूरी रकम वापस मिलेगी।
    next: end

  - id: not_filed
    say:
      en: All right, I have not opened a dispute.
      es: De acuerdo, no he abierto ninguna reclamación.
      hi: ठीक है, मैंने कोई विवाद दर्ज नहीं किया।
    next: end

  - id: already_disputed
    say:
      en: You have already disputed this payment. The reference is {check.reference}.
      es: Ya ha reclamado este pago. La referencia es {check.reference}.
      hi: आप इस भुगतान पर पहले ही विवाद दर्ज कर चुके हैं। संदर्भ संख्या {check.reference} है।
    next: end

  - id: no_payments
    say:
      en: I can't see any payment on your card. A new one can take a day to appear.
      es: No veo ningún pago en su tarjeta. Un pago nuevo puede tardar un día en aparecer.
      hi: आपके कार्ड पर कोई भुगतान नहीं दिख रहा। नया भुगतान दिखने में एक दिन लग सकता है।
    next: end

  - id: too_old
    say:
      en: That payment is more than 120 days old, so I cannot dispute it here.
      es: Ese pago tiene más de 120 días, así que no puedo reclamarlo aquí.
      hi: यह भुगतान 120 दिन से ज़्यादा पुराना है, इसलिए इस पर यहाँ विवाद दर्ज नहीं हो सकता।

  - id: late_claim
    hand_over: { reason: "The payment to {check.payment.merchant} on {check.payment.on} is too old to dispute in the chat" }
