"""Verification in the conversation: levels, what a tool may claim, failed attempts and one-time codes."""
