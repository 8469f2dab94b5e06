# The model cannot call set_payment_day, skip a step or reword one. The Spanish and Hindi are model-translated.
name: payment-day
when: The customer wants to pay on another day of the month
steps:
  - id: which
    collect: { day: { type: choice, options: ["1", "15", "28"] } }   # shown as buttons
    ask: { en: "On which day of the month?", es: "¿Qué día del mes?", hi: "महीने की किस तारीख को?" }
  - id: change
    call: set_payment_day
    with: { day: "{day}" }
    confirm: customer
  - id: done
    say: { en: "From now on, you pay on day {day}.", es: "Desde ahora, paga el día {day}.", hi: "अब से भुगतान {day} तारीख को होगा।" }
