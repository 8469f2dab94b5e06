"""The Procedures screen."""
