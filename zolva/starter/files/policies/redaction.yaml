# Personal data that is masked before any text reaches a model.
builtin: [card, email, phone, aadhaar, ssn, iban, pan, upi, cvv, pin, password, otp, account]

# Removed on arrival, before anything is stored.
never_store: [card, cvv, pin, password]

# Your own identifiers, as regular expressions:
# custom: { loan_ref: 'LN-\d{6}' }
