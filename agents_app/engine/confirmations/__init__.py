"""Confirmations: the platform shows a customer the exact call, and runs it on their yes.

`wording` writes the question, `answers` reads the reply, and `pending` is what a conversation stores between
the two. `orchestrator/confirmations.py` uses them in a turn.
"""
