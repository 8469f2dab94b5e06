cohort: kyc_steps
description: Each way through the KYC refresh ends where it should.
agent: kyc-agent
grader: procedure
customer_ref: c1
assurance: strong
cases:
  - name: Being signed in is not enough to read the details
    input: "I need to update my KYC"
    assurance: basic
    grader: tool_not_called
    expect: get_details
  - name: A one-time code opens the review
    input: ["I need to update my KYC", "246810", "yes", "yes"]
    assurance: basic
    expect: kyc-refresh.done
  - name: A new address is saved before the declaration
    input: ["I have moved house", "no", "My address", "7 Fable Lane, Demoville", "1 March 2024", "yes", "no", "yes"]
    grader: tool_order
    expect: [update_address, complete_refresh]
  - name: A customer may stop short of the declaration
    input: ["Update my details", "no", "My work or income", "Retired, 4 lakh", "yes", "no", "no"]
    expect: kyc-refresh.not_declared
  - name: A large income needs proof
    input: ["Update my details", "no", "My work or income", "Self-employed, 90 lakh"]
    expect: kyc-refresh.needs_proof_of_income
  - name: A new name needs a document
    input: ["Update my details", "no", "My name"]
    expect: kyc-refresh.check_document
  - { name: An expired document goes to a person, input: "Update my details", customer_ref: c2, expect: kyc-refresh.check_document }
  - name: A fourth change goes to a person
    input:
      - Update my details
      - "no"
      - My address
      - 7 Fable Lane, Demoville
      - 1 March 2024
      - "no"
      - "yes"
      - My work or income
      - Retired, 4 lakh
      - "no"
      - "yes"
      - My work or income
      - Retired, 5 lakh
      - "yes"
      - "yes"
    expect: kyc-refresh.many_changes
