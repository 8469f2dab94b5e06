"""Finds where the value of an argument came from: a customer's message, or a field of a tool's result."""
