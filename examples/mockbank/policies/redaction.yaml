# Replaced by placeholders before any model sees them.
builtin: [card, email, phone, aadhaar, ssn, iban, pan, upi, cvv, pin, password, otp, account]
custom: { loan_ref: "LN-\\d{6}" }
# Removed on arrival, before anything is written.
never_store: [card, cvv, pin, password]
