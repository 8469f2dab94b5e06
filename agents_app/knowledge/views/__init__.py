"""The Knowledge screen."""
