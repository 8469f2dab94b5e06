"""Laying out a procedure's diagram, and editing its file. Nothing here imports Django."""
