"""Prepares the mock bank for `zolva demo`: its logins, models and history."""
