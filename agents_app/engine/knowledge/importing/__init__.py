"""Turns documents into articles: `sources` finds the files, and `plan` works out what they would change."""
