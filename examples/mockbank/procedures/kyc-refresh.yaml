# Spanish and Hindi wording is model-translated.
name: kyc-refresh
when: The customer wants to review or change their address, work or name, or was asked to refresh their KYC
steps:
  # This waits until the customer has typed a one-time code: see policies/kyc.yaml.
  - id: on_file
    call: get_details
    next: [{ if: on_file.document_expired, equals: true, go_to: needs_document }]

  - id: review
    collect:
      all_correct: { type: yes_no, about: Whether all the details on file are still right }
    ask:
      en: "Here is what we hold about you.\nName: {on_file.name}\nAddress: {on_file.address}\nOccupation: {on_file.occupation_name.en}\nYearly income: ₹{on_file.income_rupees}\n\nIs all of it still right?"
      es: "Estos son sus datos.\nNombre: {on_file.name}\nDirección: {on_file.address}\nOcupación: {on_file.occupation_name.es}\nIngresos anuales: ₹{on_file.income_rupees}\n\n¿Siguen siendo todos correctos?"
      hi: "हमारे पास आपकी यह जानकारी है।\nनाम: {on_file.name}\nपता: {on_file.address}\nपेशा: {on_file.occupation_name.hi}\nसालाना आय: ₹{on_file.income_rupees}\n\nक्या यह सब अब भी सही है?"
    next: [{ if: all_correct, equals: true, go_to: declare }]

  - id: what
    collect:
      change:
        type: choice
        about: What has changed
        options:
          - { id: address, label: { en: My address, es: Mi dirección, hi: मेरा पता } }
          - { id: work, label: { en: My work or income, es: Mi trabajo o ingresos, hi: मेरा काम या आय } }
          - { id: name, label: { en: My name, es: Mi nombre, hi: मेरा नाम } }
    ask: { en: "What has changed?", es: "¿Qué ha cambiado?", hi: "क्या बदला है?" }
    next:
      - { if: change, equals: work, go_to: new_work }
      - { if: change, equals: name, go_to: needs_document }

  - id: new_address
    collect:
      address: { type: text, about: The new home address }
      moved_on: { type: date, about: The day on which they moved in }
    instructions: Ask for one at a time.

  - id: save_address
    call: update_address
    with: { address: "{address}", moved_on: "{moved_on}" }
    confirm: customer
    if_declined: more
    next: more

  - id: new_work
    collect:
      occupation:
        type: choice
        about: Their occupation now
        options:
          - { id: salaried, label: { en: Salaried, es: Por cuenta ajena, hi: वेतनभोगी } }
          - { id: self_employed, label: { en: Self-employed, es: Por cuenta propia, hi: स्वरोज़गार } }
          - { id: retired, label: { en: Retired, es: Jubilación, hi: सेवानिवृत्त } }
          - { id: student, label: { en: Student, es: Estudiante, hi: विद्यार्थी } }
      yearly_income: { type: number, about: Their yearly income in rupees }
    instructions: Ask for one at a time.
    next: [{ if: yearly_income, above: 5000000, go_to: needs_proof_of_income }]

  - id: save_work
    call: update_work
    with: { occupation: "{occupation}", yearly_income: "{yearly_income}" }
    confirm: customer
    summary:
      en: "Change your occupation on file to {occupation}, and your yearly income to ₹{yearly_income}"
      es: "Cambiar su ocupación registrada a {occupation}, y sus ingresos anuales a ₹{yearly_income}"
      hi: "आपका दर्ज पेशा {occupation} और सालाना आय ₹{yearly_income} करें"
    if_declined: more

  - id: more
    collect:
      more_changes: { type: yes_no, about: Whether anything else has changed }
    ask: { en: "Has anything else changed?", es: "¿Ha cambiado algo más?", hi: "क्या कुछ और बदला है?" }
    next:
      - { if: more_changes, equals: false, go_to: declare }
      - { go_to: what, at_most: 2 }
      - { go_to: many_changes }

  - id: declare
    call: complete_refresh
    confirm: customer
    if_declined: not_declared

  - id: done
    say:
      en: Thank you, your details are up to date. Your reference is {declare.reference}. We will ask again by {declare.next_refresh_by}.
      es: Gracias, sus datos están al día. Su referencia es {declare.reference}. Volveremos a preguntarle antes del {declare.next_refresh_by}.
      hi: धन्यवाद, आपकी जानकारी अद्यतन है। आपकी संदर्भ संख्या {declare.reference} है। हम {declare.next_refresh_by} तक फिर पूछेंगे।
    next: end

  - id: not_declared
    say:
      en: All right. Any change that you confirmed is saved, but your review is not complete. You can finish it here at any time.
      es: De acuerdo. Los cambios que confirmó están guardados, pero la revisión no está completa. Puede terminarla aquí cuando quiera.
      hi: ठीक है। जिन बदलावों की आपने पुष्टि की वे दर्ज हैं, पर समीक्षा अधूरी है। आप इसे यहाँ कभी भी पूरा कर सकते हैं।
    next: end

  - id: needs_document
    say:
      en: For this we need to see a current identity document, which I cannot check here.
      es: Para esto necesitamos ver un documento de identidad vigente, y aquí no puedo comprobarlo.
      hi: इसके लिए हमें आपका मान्य पहचान पत्र देखना होगा, जिसकी जाँच यहाँ नहीं हो सकती।

  - id: check_document
    hand_over: { reason: "An identity document must be checked: the one on file has expired, or the customer's name has changed" }

  - id: needs_proof_of_income
    hand_over: { reason: "A yearly income of ₹{yearly_income} needs proof" }

  - id: many_changes
    hand_over: { reason: The customer has more changes than the chat takes }
