"""Fits a conversation into a model's context window. Only what the model is shown is shortened.

`tokens` estimates sizes, `cutting` shortens one text, and `fitting` decides what gives way. `agent_view`
applies that to an agent's history. `window` holds the budget, and lowers it when a provider refuses.
"""
